package dev.gemmgrid.algorithm;

import dev.gemmgrid.kernel.reduce.ReduceStep;
import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.scalar.ScalarTree;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** One rank's running tallies of a reduction, which take tiles as they come. */
final class Tallies {
  private final Studio studio;
  private final Reduction reduction;
  private final ScalarTree tree;
  private final Indices fields;
  private final Sink sink;
  private final Ring ofStrips;
  private final Map<Indices, View> ofRows = new HashMap<>();
  private final Map<Indices, View> ofColumns = new LinkedHashMap<>();

  /** Tallies of which those of {@code depth} strips may be unfinished at once. */
  Tallies(Loop loop, Reduction reduction, ScalarTree tree, Matrix result, int depth) {
    this.studio = loop.studio;
    this.reduction = reduction;
    this.tree = tree;
    this.fields = Indices.range(0, reduction.tally().fields(tree.outputs().size()));
    // A strip that is tallied by its GEMM may overtake earlier ones that are not.
    this.ofStrips = studio.ring("tallies of rows", ElementType.FP64, 2 * depth);
    this.sink =
        reduction.eachRow()
            ? new Sink(studio, result, loop::storedRows, /* clears= */ false)
            : new Sink(studio, result, rank -> parts(rank, result), /* clears= */ true);
  }

  /** The step that adds a tile that is not empty, and has no padding. */
  ReduceStep adding(Lane lane, List<View> inputs, Tile tile) {
    View tallies = reduction.eachRow() ? ofRows(tile.rows()) : ofColumns(tile.cols());
    return new ReduceStep(
        lane,
        tree,
        inputs,
        tile.rows().size(),
        tile.cols().size(),
        reduction.tally(),
        reduction.eachRow(),
        tallies);
  }

  void endStrip(Indices rows) {
    if (reduction.eachRow()) {
      sink.take(ofRows(rows), new Tile(rows, fields));
      ofRows.remove(rows);
    }
  }

  void end() {
    ofColumns.forEach((cols, tallies) -> sink.take(tallies, new Tile(part(studio.rank), cols)));
  }

  private View ofRows(Indices rows) {
    return ofRows.computeIfAbsent(
        rows, key -> studio.zero(new Tile(rows, fields).viewIn(ofStrips.next())));
  }

  private View ofColumns(Indices cols) {
    Buffer own = studio.buffer("tallies of columns " + ofColumns.size(), ElementType.FP64);
    return ofColumns.computeIfAbsent(cols, key -> studio.zero(new Tile(fields, cols).viewIn(own)));
  }

  private Indices part(int rank) {
    return Indices.range(rank * fields.size(), (rank + 1) * fields.size());
  }

  /** With fewer ranks than there are parts, the first has the others too, which stay empty. */
  private List<Indices> parts(int rank, Matrix result) {
    Indices unused = Indices.range(studio.ranks * fields.size(), result.rows());
    return rank == 0 && !unused.isEmpty() ? List.of(part(0), unused) : List.of(part(rank));
  }
}
