package dev.gemmgrid.cpu;

import org.jspecify.annotations.Nullable;

/** Carries messages between ranks. Those from one rank to another arrive in the order sent. */
public interface Transport {
  /** Returns without waiting for the peer, and takes ownership of the array. */
  void send(int peer, byte[] message);

  /** The next message from a peer, or null if none has arrived. Does not block. */
  byte @Nullable [] poll(int peer);

  /** Drops what is undelivered. Another thread may be sending or polling meanwhile. */
  void close();
}
