package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Epilogue;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Scale;
import dev.gemmgrid.program.View;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Brings the tiles that an operation's formula needs to the ranks that finish its result. */
final class Epilogues {
  private final Studio studio;
  private final Plan plan;
  private final Operation operation;
  private final ElementType type;
  private final int depth;
  private final double alpha;
  private final List<View> peaks;
  private final Map<String, Fetcher> fetchers = new HashMap<>();
  private final Map<String, Ring> rings = new HashMap<>();

  /**
   * Epilogues that also undo the scaling of 8-bit operands.
   *
   * @param depth how many strips may be unfinished at once
   */
  Epilogues(Loop loop, int depth, List<Scale> scales) {
    this.studio = loop.studio;
    this.plan = loop.plan;
    this.operation = loop.operation;
    this.type = operation.sums();
    this.depth = depth;
    this.alpha =
        scales.stream()
            .mapToDouble(Scale::factor)
            .reduce(operation.formula().alpha(), (x, by) -> x / by);
    this.peaks = scales.stream().flatMap(scale -> Stream.ofNullable(scale.peak())).toList();
  }

  /** The epilogue for this rank's tile, or null if it changes nothing. All ranks must call it. */
  @Nullable Epilogue load(int band, IntFunction<Tile> finished) {
    Formula formula = operation.formula();
    if (alpha == 1 && peaks.isEmpty() && formula.isLinear() && formula.keepsZeros()) {
      return null;
    }
    Formula.Term addend = formula.addend();
    Formula.Term bias = formula.bias();
    IntFunction<Tile> firstRow = rank -> new Tile(Indices.of(0), finished.apply(rank).cols());
    View preActivation = null;
    if (formula.preActivation() != null) {
      preActivation = fetch("z", band, formula.preActivation(), 1, finished);
    } else if (operation.preActivation() != null) {
      preActivation = finished.apply(studio.rank).viewIn(ring("z", band).next());
    }
    return new Epilogue(
        alpha,
        peaks,
        addend == null ? null : fetch("addend", band, addend.operand(), 1, finished),
        addend == null ? 0 : addend.factor(),
        bias == null ? null : fetch("bias", band, bias.operand(), bias.factor(), firstRow),
        formula.activation(),
        preActivation);
  }

  private View fetch(
      String role, int band, Operand operand, double factor, IntFunction<Tile> tiles) {
    return fetchers
        .computeIfAbsent(
            role, key -> new Fetcher(studio, plan, role, operand, type, new Scale(factor, null)))
        .fetchUpright(tiles, ring(role, band).next());
  }

  private Ring ring(String role, int band) {
    return rings.computeIfAbsent(role + band, name -> studio.ring(name, type, depth));
  }
}
