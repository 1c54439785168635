package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.Indices;
import java.util.List;
import java.util.stream.IntStream;

/** Records one rank's part of one operation, as a sequential loop over strips of its result. */
abstract class Loop {
  final Studio studio;
  final Plan plan;
  final int rank;

  Loop(Studio studio, Plan plan) {
    this.studio = studio;
    this.plan = plan;
    this.rank = studio.rank;
  }

  /** How many strips there are; the same on all ranks. */
  abstract int strips();

  /** The rows of a strip that a rank has in the end, whole. */
  abstract Indices storedRows(int holder, int strip);

  abstract void record();

  final List<Indices> storedRows(int holder) {
    return IntStream.range(0, strips())
        .mapToObj(strip -> storedRows(holder, strip))
        .filter(rows -> !rows.isEmpty())
        .toList();
  }

  /** Piece number {@code index} of an axis that is cut into pieces of a length. */
  static Indices piece(long size, int index, long length) {
    return Indices.range(index * length, Math.min(size, (index + 1L) * length));
  }

  static int pieces(long size, long length) {
    return Math.toIntExact(Sizes.ceilDiv(size, length));
  }
}
