package dev.gemmgrid.kernel.copy;

import dev.gemmgrid.cuda.memory.DeviceMemory;
import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Host;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.OverflowException;
import dev.gemmgrid.program.Program;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * What the copy kernels of one program keep beside its buffers: the first overflow, and a table for
 * each list of indices that is more than a range. copy.cu describes both.
 */
public final class CopyTables {
  private static final int OVERFLOW_WORDS = 2;

  private final List<CopyStep> copies;
  private final IdentityHashMap<CopyStep, Integer> tags = new IdentityHashMap<>();
  private final Map<Indices, Integer> firstWords = new HashMap<>();
  private final View view;

  public CopyTables(Program program) {
    copies = program.ops(CopyStep.class).filter(copy -> !PlainCopy.suits(copy)).toList();
    int words = copies.isEmpty() ? 0 : OVERFLOW_WORDS;
    int tag = 0;
    for (CopyStep copy : copies) {
      tags.put(copy, ++tag);
      for (Indices indices : List.of(copy.rows(), copy.cols(), PlainCopy.places(copy))) {
        if (!isPaddedRange(indices) && firstWords.putIfAbsent(indices, words) == null) {
          words = Math.addExact(words, 2 * (indices.runs() + 1));
        }
      }
    }
    // FP64 stands for any word of 64 bits.
    view = new Buffer("copy tables", ElementType.FP64).view(0, 1, words);
  }

  /** The memory that they need, which is empty if no copy takes a kernel. */
  public View view() {
    return view;
  }

  public Host.Reader contents() {
    long[] words = new long[(int) view.cells()];
    firstWords.forEach(
        (indices, first) -> {
          for (int run = 0; run < indices.runs(); run++) {
            words[first + 2 * run] = indices.first(run);
            words[first + 2 * run + 1] = indices.offset(run);
          }
          words[first + 2 * indices.runs() + 1] = indices.size();
        });
    return (first, chunk) ->
        chunk.asLongBuffer().put(words, (int) first, chunk.limit() / Long.BYTES);
  }

  /** The fields of the kernel's struct Indices. */
  long[] fieldsOf(Indices indices, DeviceMemory memory) {
    if (isPaddedRange(indices)) {
      long first = indices.first(0);
      return new long[] {0, first, first == Indices.NONE ? 0 : indices.length(0)};
    }
    long word = Objects.requireNonNull(firstWords.get(indices));
    return new long[] {memory.address(view) + word * Long.BYTES, 0, indices.runs()};
  }

  int tagOf(CopyStep copy) {
    return Objects.requireNonNull(tags.get(copy));
  }

  public View overflow() {
    return new View(view.buffer(), 0, 1, Math.min(view.cells(), OVERFLOW_WORDS));
  }

  /** Throws if the bytes of {@link #overflow} tell of one. */
  public void checkOverflow(ByteBuffer bytes) {
    int tag = (int) bytes.getLong(0);
    if (tag != 0) {
      CopyStep copy = copies.get(tag - 1);
      throw new OverflowException(bytes.getDouble(Long.BYTES), copy.matrix(), copy.target().type());
    }
  }

  private static boolean isPaddedRange(Indices indices) {
    return indices.runs() == 1 || (indices.runs() == 2 && indices.first(1) == Indices.NONE);
  }
}
