package dev.gemmgrid.program;

/** A GPU or the CPU, as one rank sees it. It outlives jobs, and runs one program at a time. */
public interface Device extends AutoCloseable {
  /** What a user would call it, such as {@code NVIDIA H100 80GB HBM3}. */
  String name();

  /**
   * Allocates a program's buffers.
   *
   * @param watch what every wait of the workspace polls and reports progress to
   * @throws DeviceException with the bytes needed and free, if they do not fit
   */
  Workspace open(Program program, Watch watch);

  /** The memory that nothing has taken yet. */
  long freeBytes();

  /**
   * Allocates memory for {@link Buffer#over}, which may have no cells.
   *
   * @throws DeviceException with the bytes needed and free, if it does not fit
   */
  Retained retain(ElementType type, long cells);

  /** How many CUDA graphs it has replayed so far, under {@link Hints#replayGraphs}. */
  default long replays() {
    return 0;
  }

  /** The operations so far of the FP64 GEMMs that were emulated, under {@link Hints#emulation}. */
  default double emulatedFlops() {
    return 0;
  }

  @Override
  void close();
}
