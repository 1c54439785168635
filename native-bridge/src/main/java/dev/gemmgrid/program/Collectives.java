package dev.gemmgrid.program;

import java.util.List;

/**
 * One rank's end of a communicator, which outlives jobs. The network lane's thread starts its
 * operations, on that lane of a workspace of the matching device. Every wait polls the watch.
 */
public interface Collectives {
  /**
   * Sets up those subgroups that are new, and the workspace's windows. All ranks call it with
   * groups of the same shapes.
   */
  void prepare(List<Group> groups, Workspace workspace, Watch watch);

  void start(Op.Communication op, Workspace workspace, Watch watch);

  /** Throws if the communicator has failed in the background. Any thread may call it. */
  void check();

  /** Ends what is in flight and frees everything, without the peers. Any thread may call it. */
  void abort();
}
