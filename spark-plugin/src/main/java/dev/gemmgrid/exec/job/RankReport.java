package dev.gemmgrid.exec.job;

import dev.gemmgrid.program.Indices;
import dev.gemmgrid.spark.Serial;
import java.io.Serializable;
import java.util.Map;

/** What a rank tells the driver: how it went, and its rows of each result that is not stored. */
record RankReport(RankStats stats, Map<Integer, Rows> results) implements Serial.Bulky {
  @SuppressWarnings("ArrayRecordComponent")
  record Rows(Indices positions, byte[] cells) implements Serializable {}
}
