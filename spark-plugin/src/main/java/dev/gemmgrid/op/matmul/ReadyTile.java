package dev.gemmgrid.op.matmul;

import dev.gemmgrid.kernel.sparse.CompressedView;
import dev.gemmgrid.program.Buffer.View;
import org.jspecify.annotations.Nullable;

/** A tile of an operand, as the step that multiplies it takes it. */
sealed interface ReadyTile {
  /** For a GEMM. */
  record Cells(View view) implements ReadyTile {}

  /**
   * A dense tile whose lines along the inner axis are scaled by powers of two.
   *
   * @param stored the tile as it came
   * @param undoing a factor for each line, in doubles; zero if its halves cannot hold it
   * @param high floats, or the high halves, with a row for each index of the inner axis; rows of
   *     halves are padded
   * @param low the low halves likewise; null for floats
   */
  record Scaled(View stored, View undoing, View high, @Nullable View low) implements ReadyTile {}

  /** A sparse operand's, in lines along the inner axis; null if the tile is empty. */
  record Lines(@Nullable CompressedView view) implements ReadyTile {}

  /**
   * The partner of such lines, with a row for each index of the inner axis.
   *
   * @param nonFinite as {@link SparseProductStep} has it
   */
  record LookedUp(View view, @Nullable View nonFinite) implements ReadyTile {}
}
