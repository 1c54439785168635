package dev.gemmgrid.plan.builder;

import dev.gemmgrid.program.Buffer;
import java.util.function.IntFunction;

/** Buffers that are used in turn. Its depth is how far a producer may run ahead of its consumer. */
public final class BufferRing {
  private final IntFunction<Buffer> slots;
  private final int depth;
  private int turn = -1;

  BufferRing(IntFunction<Buffer> slots, int depth) {
    this.slots = slots;
    this.depth = depth;
  }

  public Buffer next() {
    turn = (turn + 1) % depth;
    return slots.apply(turn);
  }
}
