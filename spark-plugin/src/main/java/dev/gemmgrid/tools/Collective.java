package dev.gemmgrid.tools;

import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.Group;
import dev.gemmgrid.program.Op;
import java.util.Locale;

/** The collectives that are measured. A size is always that of the whole array. */
enum Collective {
  ALL_REDUCE,
  ALL_GATHER,
  REDUCE_SCATTER,
  BROADCAST;

  /** What turns size over time into the speed of one rank's link, as in nccl-tests. */
  double busFactor(int ranks) {
    double others = (ranks - 1.0) / ranks;
    return switch (this) {
      case ALL_REDUCE -> 2 * others;
      case ALL_GATHER, REDUCE_SCATTER -> others;
      case BROADCAST -> 1;
    };
  }

  /** The most cells, up to a count, that it can work on. */
  long fitting(long cells, int ranks) {
    return this == ALL_GATHER || this == REDUCE_SCATTER ? cells - cells % ranks : cells;
  }

  Op.Collective op(Group group, int self, View data) {
    return switch (this) {
      case ALL_REDUCE -> new Op.AllReduce(group, data);
      case ALL_GATHER -> new Op.AllGather(group, self, data);
      case REDUCE_SCATTER -> new Op.ReduceScatter(group, self, data);
      case BROADCAST -> new Op.Broadcast(group, self, 0, data);
    };
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
