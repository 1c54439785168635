package dev.gemmgrid.cuda;

import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.Program;
import dev.gemmgrid.program.View;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/** The buffers of one program, side by side in one allocation. */
final class DeviceMemory {
  /** What cudaMalloc gives, and the most that any cuBLASLt kernel asks for. */
  static final int ALIGNMENT = 256;

  private final Map<Buffer, Long> offsets = new HashMap<>();
  private final long base;

  DeviceMemory(Context context, Program program, Handles owner) {
    long bytes = 0;
    for (Buffer buffer : program.buffers()) {
      long offset = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
      offsets.put(buffer, offset);
      bytes = offset + buffer.bytes();
    }
    base = bytes == 0 ? 0 : context.allocate(bytes, owner);
  }

  long address(View view) {
    return base + Objects.requireNonNull(offsets.get(view.buffer())) + view.byteOffset();
  }
}
