package dev.gemmgrid.plan.builder;

import dev.gemmgrid.kernel.copy.CopyStep;
import dev.gemmgrid.kernel.copy.Placement;
import dev.gemmgrid.kernel.map.MapStep;
import dev.gemmgrid.layout.RowOwners;
import dev.gemmgrid.plan.Factor;
import dev.gemmgrid.plan.Formula;
import dev.gemmgrid.plan.Operand;
import dev.gemmgrid.plan.Plan;
import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Scale;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** The tiles of an operand that is a formula. Each rank computes its own from the leaves'. */
public final class ComputedTiles extends TileSource {
  private final Formula formula;
  private final Scale scale;
  private final LeafTiles leaves;
  private final Buffer unconverted;

  private ComputedTiles(
      ProgramBuilder builder,
      Plan plan,
      String role,
      Operand operand,
      Formula formula,
      ElementType type,
      Scale scale) {
    super(builder, role, operand, type);
    this.formula = formula;
    this.scale = scale;
    this.leaves = new LeafTiles(builder, plan, role + " leaf", formula, plan.lookahead() + 1);
    this.unconverted = builder.buffer("computed", formula.outputType(0));
  }

  /** The tiles of any factor, as {@code type}. */
  public static TileSource of(
      ProgramBuilder builder,
      Plan plan,
      String role,
      Factor factor,
      ElementType type,
      Scale scale) {
    return factor.formula() == null
        ? new TileFetcher(builder, plan, role, factor.operand(), type, scale)
        : new ComputedTiles(builder, plan, role, factor.operand(), factor.formula(), type, scale);
  }

  @Override
  @Nullable RowOwners owners() {
    RowOwners all = leaves.rowOwners();
    return all == null ? null : all.select(operand.rows());
  }

  @Override
  public void fetchInto(IntFunction<Tile> wanted, View target) {
    // Padding must stay zero, whatever the formula makes of a zero.
    List<View> inputs = leaves.load(0, rank -> stored(wanted.apply(rank)).withoutPadding());
    Tile mine = stored(wanted.apply(builder.rank));
    Tile cells = mine.withoutPadding();
    if (cells.isEmpty()) {
      builder.zero(target);
      return;
    }
    boolean isDirect =
        cells.equals(mine)
            && scale.equals(Scale.NONE)
            && target.type().bytes() >= unconverted.type().bytes();
    View computed = isDirect ? target : cells.viewIn(unconverted);
    builder.recorder.add(new MapStep(Lane.NETWORK, formula.tree(), inputs, List.of(computed)));
    if (!isDirect) {
      Tile padded = mine.amongUnpadded();
      builder.recorder.add(
          new CopyStep(
              Lane.NETWORK,
              computed,
              padded.rows(),
              padded.cols(),
              scale,
              new Placement.Straight(),
              target,
              operand.name()));
    }
  }

  private Tile stored(Tile tile) {
    return new Tile(operand.rows().select(tile.rows()), operand.cols().select(tile.cols()));
  }
}
