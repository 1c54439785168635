package dev.gemmgrid.plan.builder;

import dev.gemmgrid.layout.Sizes;
import dev.gemmgrid.plan.Plan;
import dev.gemmgrid.program.Indices;
import java.util.List;
import java.util.stream.IntStream;

/** Records one rank's part of one operation, as a sequential loop over strips of its result. */
public abstract class Loop {
  public final ProgramBuilder builder;
  public final Plan plan;
  public final int rank;

  public Loop(ProgramBuilder builder, Plan plan) {
    this.builder = builder;
    this.plan = plan;
    this.rank = builder.rank;
  }

  /** How many strips there are; the same on all ranks. */
  public abstract int strips();

  /** The rows of a strip that a rank has in the end, whole. */
  public abstract Indices storedRows(int holder, int strip);

  public abstract void record();

  public final List<Indices> storedRows(int holder) {
    return IntStream.range(0, strips())
        .mapToObj(strip -> storedRows(holder, strip))
        .filter(rows -> !rows.isEmpty())
        .toList();
  }

  /** Piece number {@code index} of an axis that is cut into pieces of a length. */
  public static Indices piece(long size, int index, long length) {
    return Indices.range(index * length, Math.min(size, (index + 1L) * length));
  }

  public static int pieces(long size, long length) {
    return Math.toIntExact(Sizes.ceilDiv(size, length));
  }
}
