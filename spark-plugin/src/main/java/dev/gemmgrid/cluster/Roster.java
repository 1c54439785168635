package dev.gemmgrid.cluster;

import dev.gemmgrid.cluster.Protocol.Verdict;
import dev.gemmgrid.program.Collectives;
import dev.gemmgrid.program.Watch;
import java.util.List;

/**
 * A device's list of its peers, which outlives a failed communicator and from which the next is
 * made. It starts empty. Newcomers join at the end, so a position in it need not be a rank.
 */
interface Roster {
  boolean canGrow();

  void bootstrap(List<Greeting> members, int position, Watch watch);

  void shrink(List<Integer> lost, Watch watch);

  /** What the first member puts into its greeting, for the roster to grow. */
  byte[] invitation();

  /** Members and newcomers call it alike. */
  void grow(List<Greeting> members, int position, Watch watch);

  Collectives split(Verdict verdict, Watch watch);

  void abort();
}
