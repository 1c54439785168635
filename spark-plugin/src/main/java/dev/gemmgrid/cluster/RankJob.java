package dev.gemmgrid.cluster;

import dev.gemmgrid.spark.RecordShuffle.Entry;
import java.io.Serializable;
import java.util.List;

/** What each rank does. What it returns goes to the driver, and to the stages that follow. */
public interface RankJob extends Serializable {
  List<Entry> run(Rank rank);
}
