package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.ElementType;
import java.util.ArrayList;
import java.util.List;

/** Buffers that are used in turn. Its depth is how far a producer may run ahead of its consumer. */
final class Ring {
  private final String name;
  private final ElementType type;
  private final int depth;
  private final List<Buffer> buffers = new ArrayList<>();
  private int turn = -1;

  Ring(String name, ElementType type, int depth) {
    this.name = name;
    this.type = type;
    this.depth = depth;
  }

  Buffer next() {
    turn = (turn + 1) % depth;
    if (turn == buffers.size()) {
      buffers.add(new Buffer(name + turn, type));
    }
    return buffers.get(turn);
  }
}
