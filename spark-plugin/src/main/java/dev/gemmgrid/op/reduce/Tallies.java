package dev.gemmgrid.op.reduce;

import dev.gemmgrid.kernel.reduce.ReduceStep;
import dev.gemmgrid.plan.JobMatrix;
import dev.gemmgrid.plan.Reduction;
import dev.gemmgrid.plan.builder.BufferRing;
import dev.gemmgrid.plan.builder.Loop;
import dev.gemmgrid.plan.builder.ProgramBuilder;
import dev.gemmgrid.plan.builder.ResultSink;
import dev.gemmgrid.plan.builder.Tile;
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
public final class Tallies {
  private final ProgramBuilder builder;
  private final Reduction reduction;
  private final ScalarTree tree;
  private final Indices fields;
  private final ResultSink sink;
  private final BufferRing ofStrips;
  private final Map<Indices, View> ofRows = new HashMap<>();
  private final Map<Indices, View> ofColumns = new LinkedHashMap<>();

  /** Tallies of which those of {@code depth} strips may be unfinished at once. */
  public Tallies(Loop loop, Reduction reduction, ScalarTree tree, JobMatrix result, int depth) {
    this.builder = loop.builder;
    this.reduction = reduction;
    this.tree = tree;
    this.fields = Indices.range(0, reduction.tally().fields(tree.outputs().size()));
    // A strip that is tallied by its GEMM may overtake earlier ones that are not.
    this.ofStrips = builder.ring("tallies of rows", ElementType.FP64, 2 * depth);
    this.sink =
        reduction.eachRow()
            ? new ResultSink(builder, result, loop::storedRows, /* clears= */ false)
            : new ResultSink(builder, result, rank -> parts(rank, result), /* clears= */ true);
  }

  /** The step that adds a tile that is not empty, and has no padding. */
  public ReduceStep adding(Lane lane, List<View> inputs, Tile tile) {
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

  public void endStrip(Indices rows) {
    if (reduction.eachRow()) {
      sink.take(ofRows(rows), new Tile(rows, fields));
      ofRows.remove(rows);
    }
  }

  public void end() {
    ofColumns.forEach((cols, tallies) -> sink.take(tallies, new Tile(part(builder.rank), cols)));
  }

  private View ofRows(Indices rows) {
    return ofRows.computeIfAbsent(
        rows, key -> builder.zero(new Tile(rows, fields).viewIn(ofStrips.next())));
  }

  private View ofColumns(Indices cols) {
    Buffer own = builder.buffer("tallies of columns " + ofColumns.size(), ElementType.FP64);
    return ofColumns.computeIfAbsent(cols, key -> builder.zero(new Tile(fields, cols).viewIn(own)));
  }

  private Indices part(int rank) {
    return Indices.range(rank * fields.size(), (rank + 1) * fields.size());
  }

  /** With fewer ranks than there are parts, the first has the others too, which stay empty. */
  private List<Indices> parts(int rank, JobMatrix result) {
    Indices unused = Indices.range(builder.ranks * fields.size(), result.rows());
    return rank == 0 && !unused.isEmpty() ? List.of(part(0), unused) : List.of(part(rank));
  }
}
