package dev.gemmgrid.program;

/**
 * The memory and lanes of one program on one device. Each lane is driven by one thread of its own.
 * A call may return before its operation ends, but a lane's operations take effect in order.
 */
public interface Workspace extends AutoCloseable {
  /** A point in a lane. Any thread may ask it. */
  interface Event {
    /** Whether all that its lane was given before it has ended. Does not block. */
    boolean reached();

    /** The device's time between two reached events, of any lanes. */
    double secondsSince(Event earlier);
  }

  /** Returns once {@code cells} has been read in full. */
  void upload(View target, Host.Reader cells);

  /** Returns once {@code cells} has been written in full. */
  void download(View source, Host.Writer cells);

  void gemm(Op.Gemm op);

  void zero(Op.Zero op);

  void copy(Op.Copy op);

  void finish(Op.Finish op);

  void peak(Op.Peak op);

  /** Once all steps have ended: throws the {@link OverflowException} of any copy that has not. */
  void checkOverflow();

  Event record(Lane lane);

  /** Holds back the later operations of a lane until an event is reached. */
  void await(Lane lane, Event event);

  /** Frees the memory. After a failure, the collectives have been aborted first. */
  @Override
  void close();
}
