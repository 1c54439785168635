package dev.gemmgrid.runtime.store;

import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Host;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Program;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Turns a program's downloads into slabs. A slab is stored, and can spill, once it is full. */
public final class ResultWriter {
  private final ShardWriter writer;
  private final ElementType type;
  private final int cols;
  private final int slabRows;
  private final Map<Indices, Integer> firstSlabOfRows = new HashMap<>();
  private final List<Slab> slabs = new ArrayList<>();
  private final Indices.Builder positions = new Indices.Builder();
  private final Indices.Builder slabEnds = new Indices.Builder();

  /** A writer for a program whose downloads name the same rows or none in common. */
  public ResultWriter(Program program, ShardWriter writer, ElementType type, int cols) {
    this.writer = writer;
    this.type = type;
    this.cols = cols;
    this.slabRows = writer.slabRows(cols * type.bytes());
    program.ops(Op.Download.class).map(Op.Download::rows).distinct().forEach(this::addSlabs);
  }

  private void addSlabs(Indices rows) {
    firstSlabOfRows.put(rows, slabs.size());
    for (long first = 0; first < rows.size(); first += slabRows) {
      Indices part = rows.slice(first, first + slabRows);
      slabs.add(new Slab(slabs.size(), part.size() * cols));
      slabEnds.add(positions.addAll(part).size());
    }
  }

  public Host.Writer writer(Op.Download op) {
    int firstSlab = Objects.requireNonNull(firstSlabOfRows.get(op.rows()));
    ElementType computed = op.source().type();
    var cells = new Cells(computed, type, "the result");
    return (firstCell, chunk) -> {
      ByteBuffer source = Cells.nativeOrder(chunk);
      RowSpans.forEach(
          op.cols(),
          firstCell,
          chunk.limit() / computed.bytes(),
          (firstRow, rows, part, cell) -> {
            for (long row = firstRow; row < firstRow + rows; ) {
              long count = Math.min(firstRow + rows - row, slabRows - row % slabRows);
              Slab slab = slabs.get(firstSlab + (int) (row / slabRows));
              long from = cell + (row - firstRow) * part.size();
              slab.write(row % slabRows, count, part, cells, source, from);
              row += count;
            }
          });
    };
  }

  /** The handle of what was written. */
  public Shard finish(Serializable details) {
    if (!slabs.stream().allMatch(Slab::isStored)) {
      throw new IllegalStateException("The program left cells of its result unwritten");
    }
    return new Shard(writer.origin(), positions.build(), slabEnds.build(), false, 0, details);
  }

  private final class Slab {
    private final int number;
    private final long size;
    private long filled;
    private byte @Nullable [] bytes;

    Slab(int number, long size) {
      this.number = number;
      this.size = size;
    }

    void write(long firstRow, long rows, Indices part, Cells cells, ByteBuffer source, long from) {
      byte[] array = open();
      ByteBuffer target = Cells.wrap(array);
      long written = 0;
      if (RowSpans.areAll(part, cols)) {
        written = rows * cols;
        cells.copy(source, from, target, firstRow * cols, written);
      } else {
        for (long row = 0; row < rows; row++) {
          for (int run = 0; run < part.runs(); run++) {
            if (part.first(run) != Indices.NONE) {
              long cell = from + row * part.size() + part.offset(run);
              long to = (firstRow + row) * cols + part.first(run);
              cells.copy(source, cell, target, to, part.length(run));
              written += part.length(run);
            }
          }
        }
      }
      if (written > 0 && fill(written)) {
        writer.putSlab(number, array);
      }
    }

    private synchronized byte[] open() {
      if (isStored()) {
        return new byte[0]; // Only padding can come this late.
      }
      if (bytes == null) {
        bytes = new byte[(int) size * type.bytes()];
      }
      return bytes;
    }

    /** Counts written cells, and says whether they were the last. */
    private synchronized boolean fill(long cells) {
      filled += cells;
      if (isStored()) {
        bytes = null;
      }
      return isStored();
    }

    synchronized boolean isStored() {
      return filled == size;
    }
  }
}
