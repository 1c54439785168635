package dev.gemmgrid.program;

import java.util.concurrent.atomic.AtomicLong;

/**
 * Where the ranks of one process wait for each other. To allocate, free or load code on one GPU can
 * take a lock of the whole process and wait for an NCCL kernel on another, while that kernel waits
 * for a rank that needs the lock. So these ranks meet before and after their collectives.
 */
public final class Meeting {
  /** For a rank that has its process to itself, or does not communicate. */
  public static final Meeting ALONE = new Meeting(1);

  private final int ranks;
  private final AtomicLong arrivals = new AtomicLong();

  public Meeting(int ranks) {
    this.ranks = ranks;
  }

  boolean hasCompany() {
    return ranks > 1;
  }

  /**
   * Returns once all ranks have come as often as this one. One that has failed does not come, so
   * the others start no collective, and wait until their own watches end them.
   */
  void attend(String purpose, Watch watch) {
    watch.check();
    long complete = (arrivals.getAndIncrement() / ranks + 1) * ranks;
    watch.await("the other ranks of this executor to " + purpose, () -> arrivals.get() >= complete);
  }
}
