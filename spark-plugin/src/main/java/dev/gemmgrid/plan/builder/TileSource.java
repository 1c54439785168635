package dev.gemmgrid.plan.builder;

import dev.gemmgrid.kernel.copy.Placement;
import dev.gemmgrid.layout.RowOwners;
import dev.gemmgrid.plan.Operand;
import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Lane;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Brings tiles of one operand to the ranks that want them. All ranks must make the same calls, with
 * the same wishes.
 */
public abstract class TileSource {
  final ProgramBuilder builder;
  final Operand operand;
  private final Buffer sideways;

  /** A source whose buffers are named after the operand's {@code role}. */
  TileSource(ProgramBuilder builder, String role, Operand operand, ElementType type) {
    this.builder = builder;
    this.operand = operand;
    this.sideways = builder.buffer(role + " sideways", type);
  }

  /** Who holds the operand's stored rows, or null if any rank can have any. */
  abstract @Nullable RowOwners owners();

  /** Brings each rank its stored tile; this rank's goes to {@code target}. */
  public abstract void fetchInto(IntFunction<Tile> wanted, View target);

  /** Brings each rank its stored tile. This rank's is only to be read, and may not be in buffer. */
  public View fetch(IntFunction<Tile> wanted, Buffer buffer) {
    View target = wanted.apply(builder.rank).viewIn(buffer);
    fetchInto(wanted, target);
    return target;
  }

  /** Who holds the operand's rows, or null if it is stored by its columns. */
  public final @Nullable RowOwners rowOwners() {
    return operand.transposed() ? null : owners();
  }

  /** Who holds the operand's columns, or null if it is stored by its rows. */
  public final @Nullable RowOwners colHolders() {
    return operand.transposed() ? owners() : null;
  }

  /** As {@link #fetch}, for a tile of the operand after its transposition. */
  public final View fetchUpright(IntFunction<Tile> wanted, Buffer buffer) {
    if (!operand.transposed()) {
      return fetch(wanted, buffer);
    }
    View target = wanted.apply(builder.rank).viewIn(buffer);
    fetchUprightInto(wanted, target);
    return target;
  }

  public final void fetchUprightInto(IntFunction<Tile> wanted, View target) {
    if (operand.transposed()) {
      View stored = fetch(rank -> wanted.apply(rank).storedIn(operand), sideways);
      builder.copy(
          Lane.NETWORK,
          stored,
          Tile.all(stored),
          new Placement.Transposed(),
          target,
          operand.name());
    } else {
      fetchInto(wanted, target);
    }
  }
}
