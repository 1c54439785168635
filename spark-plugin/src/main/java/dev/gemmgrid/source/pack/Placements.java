package dev.gemmgrid.source.pack;

import dev.gemmgrid.layout.Sizes;
import java.io.Serializable;
import java.util.HashMap;
import java.util.Map;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.util.CollectionAccumulator;

/** Tells the driver how much of a matrix its pack tasks have left on the devices. */
public final class Placements implements Serializable {
  private static final long serialVersionUID = 1L;

  private record Placement(int partition, long onDevice, long onHost) implements Serializable {}

  private final CollectionAccumulator<Placement> reported;

  public Placements(SparkContext context) {
    this.reported = context.collectionAccumulator();
  }

  /** The bytes of this task's partition. */
  void add(long onDevice, long onHost) {
    reported.add(new Placement(TaskContext.getPartitionId(), onDevice, onHost));
  }

  public String describe() {
    Map<Integer, Placement> latest = new HashMap<>();
    reported.value().forEach(placement -> latest.put(placement.partition, placement));
    double onDevice = latest.values().stream().mapToDouble(Placement::onDevice).sum();
    double onHost = latest.values().stream().mapToDouble(Placement::onHost).sum();
    return Sizes.bytes(onDevice)
        + " on the devices"
        + (onHost == 0 ? "" : ", " + Sizes.bytes(onHost) + " overflowed to the host");
  }
}
