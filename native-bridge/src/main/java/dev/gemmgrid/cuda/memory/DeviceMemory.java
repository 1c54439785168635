package dev.gemmgrid.cuda.memory;

import dev.gemmgrid.cuda.loader.Handles;
import dev.gemmgrid.cuda.loader.Nccl;
import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Group;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Program;
import dev.gemmgrid.program.Retained;
import dev.gemmgrid.program.Symmetry;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Where the buffers of one program are: side by side in one allocation, unless retained or windows.
 */
public final class DeviceMemory {
  /** What cudaMalloc gives, and the most that any cuBLASLt kernel asks for. */
  public static final int ALIGNMENT = 256;

  /** For compute-sanitizer, which sees an overrun only where it leaves an allocation. */
  private static final boolean SEPARATES = Boolean.getBoolean("gemmgrid.test.separate-buffers");

  private final Map<Buffer, Long> offsets = new HashMap<>();
  private final Map<Buffer, Allocation> apart = new HashMap<>();
  private final Map<Group, List<Buffer>> windows = new LinkedHashMap<>();
  private final View forEmulation;
  private final Allocation block;

  /** The {@code idle} buffers get an address but no memory. */
  public DeviceMemory(
      Program program, Buffer tables, Set<Buffer> idle, Allocator allocator, Handles owner) {
    forEmulation =
        new Buffer("emulation", ElementType.INT8)
            .view(0, 1, program.hints().emulation().deviceBytes());
    Stream<Buffer> ours = Stream.of(tables, forEmulation.buffer());
    for (Group group : program.hints().symmetricGroups()) {
      if (Nccl.offersWindows()) {
        windows.put(group, Symmetry.buffers(program, group));
      }
    }
    List<Buffer> inWindows = windows.values().stream().flatMap(List::stream).distinct().toList();
    Stream<Buffer> others =
        program.buffers().stream().filter(buffer -> !inWindows.contains(buffer));
    long bytes = 0;
    for (Buffer buffer : Stream.concat(others, ours).toList()) {
      if (buffer.retained() instanceof Allocation retained) {
        if (retained.isClosed()) {
          throw new IllegalStateException("The memory under buffer " + buffer + " has been freed");
        }
        Objects.checkFromIndexSize(0, buffer.bytes(), retained.bytes());
      } else if (SEPARATES && !program.hints().replayGraphs()) {
        apart.put(buffer, owner.own(allocator.retain(buffer.bytes()), Allocation::close));
      } else {
        long offset = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        offsets.put(buffer, offset);
        bytes = offset + (idle.contains(buffer) ? 0 : buffer.bytes());
      }
    }
    block = allocator.lend(bytes, program, owner);
    // After the block, which has freed any that an earlier program left.
    inWindows.forEach(buffer -> apart.put(buffer, allocator.lendWindow(buffer.bytes(), owner)));
  }

  /** Gives each window with its group, in the order in which all members come to them. */
  public void forEachWindow(BiConsumer<Group, Allocation> action) {
    windows.forEach(
        (group, buffers) ->
            buffers.forEach(
                buffer -> action.accept(group, Objects.requireNonNull(apart.get(buffer)))));
  }

  /** The allocations that some operations touch. */
  public List<Allocation> allocationsOf(List<Op> ops) {
    return ops.stream()
        .flatMap(op -> Stream.concat(op.reads().stream(), op.writes().stream()))
        .map(this::allocationOf)
        .distinct()
        .toList();
  }

  public long address(View view) {
    boolean isAlone = view.buffer().retained() != null || apart.containsKey(view.buffer());
    long offset = isAlone ? 0 : Objects.requireNonNull(offsets.get(view.buffer()));
    return allocationOf(view).address() + offset + view.byteOffset();
  }

  /** Of the memory that the program's hints set aside for emulated FP64. */
  public long emulationAddress() {
    return address(forEmulation);
  }

  public long addressOrZero(@Nullable View view) {
    return view == null ? 0 : address(view);
  }

  private Allocation allocationOf(View view) {
    Retained retained = view.buffer().retained();
    return retained == null ? apart.getOrDefault(view.buffer(), block) : (Allocation) retained;
  }
}
