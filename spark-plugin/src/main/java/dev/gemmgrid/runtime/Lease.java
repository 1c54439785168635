package dev.gemmgrid.runtime;

import java.lang.ref.Cleaner;

/** A reference to a matrix's slabs, until it is closed or becomes unreachable. */
public final class Lease implements AutoCloseable {
  private static final Cleaner CLEANER = Cleaner.create();

  private final Cleaner.Cleanable release;

  Lease(Node node) {
    node.retain();
    release = CLEANER.register(this, node::release);
  }

  @Override
  public void close() {
    release.clean();
  }
}
