package dev.gemmgrid.cuda;

import dev.gemmgrid.program.Retained;

/** One block of device memory. Any thread may close it, and more than once. */
final class Allocation implements Retained {
  private final Context context;
  private final Handles handles = new Handles();
  private final long bytes;
  private final boolean fromNccl;
  private final long address;
  private volatile boolean closed;

  /** NCCL's own allocator gives the only memory that it can register on every transport. */
  Allocation(Context context, long bytes, boolean fromNccl) {
    this.context = context;
    this.bytes = bytes;
    this.fromNccl = fromNccl;
    if (bytes == 0) {
      address = 0;
    } else {
      address =
          fromNccl ? Nccl.allocate(context, bytes, handles) : context.allocate(bytes, handles);
    }
  }

  long address() {
    return address;
  }

  long bytes() {
    return bytes;
  }

  boolean isFromNccl() {
    return fromNccl;
  }

  boolean isClosed() {
    return closed;
  }

  @Override
  public void close() {
    closed = true;
    context.bindForCleanUp();
    handles.close();
  }
}
