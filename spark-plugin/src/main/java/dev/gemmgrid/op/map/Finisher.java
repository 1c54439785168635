package dev.gemmgrid.op.map;

import dev.gemmgrid.kernel.map.MapStep;
import dev.gemmgrid.kernel.reduce.ReduceStep;
import dev.gemmgrid.op.reduce.Tallies;
import dev.gemmgrid.plan.Finish;
import dev.gemmgrid.plan.Formula;
import dev.gemmgrid.plan.Plan;
import dev.gemmgrid.plan.Reduction;
import dev.gemmgrid.plan.builder.BufferRing;
import dev.gemmgrid.plan.builder.Loop;
import dev.gemmgrid.plan.builder.ProgramBuilder;
import dev.gemmgrid.plan.builder.ResultSink;
import dev.gemmgrid.plan.builder.Tile;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.scalar.ScalarTree;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Applies a step's formula to one rank's tiles, and stores or adds up what comes out. */
public final class Finisher {
  private final ProgramBuilder builder;
  private final ScalarTree tree;
  private final List<ResultSink> sinks;
  private final @Nullable Tallies tallies;
  private final int depth;
  private final Map<String, BufferRing> rings = new HashMap<>();

  /**
   * Opens the step's results.
   *
   * @param tree the formula's, or one that first undoes a product's scales
   * @param depth how many strips may be unfinished at once
   */
  public Finisher(Loop loop, Finish finish, ScalarTree tree, int depth) {
    this.builder = loop.builder;
    this.tree = tree;
    this.depth = depth;
    boolean clears = loop.plan.shortcut() == Plan.Shortcut.ZERO_TILES;
    this.sinks =
        finish.fullResults().stream()
            .map(result -> new ResultSink(builder, result, loop::storedRows, clears))
            .toList();
    Reduction reduction = finish.reduction();
    this.tallies =
        reduction == null
            ? null
            : new Tallies(loop, reduction, tree, finish.results().get(0), depth);
  }

  public boolean reduces() {
    return tallies != null;
  }

  /** The place on the device of a tile of the first result, if it can be computed there. */
  public @Nullable View placeOf(Tile tile, ElementType type) {
    return sinks.isEmpty() ? null : sinks.get(0).placeOf(tile, type);
  }

  /** Finishes a tile without a product. Returns one view a result, or none for a reduction. */
  public List<View> finish(Lane lane, List<View> inputs, Tile tile) {
    if (tile.isEmpty()) {
      return List.of();
    } else if (tallies != null) {
      builder.recorder.add(tallying(lane, inputs, tile));
      return List.of();
    } else if (tree.equals(ScalarTree.IDENTITY)) {
      return List.of(inputs.get(0));
    }
    List<View> outputs = new ArrayList<>();
    for (ResultSink sink : sinks) {
      ElementType type = typeOf(outputs.size(), inputs);
      View place = sink.placeOf(tile, type);
      outputs.add(place != null ? place : spare(outputs.size(), 0, type, tile));
    }
    builder.recorder.add(new MapStep(lane, tree, inputs, outputs));
    return outputs;
  }

  /** The step of a reduction for a tile that is not empty, and has no padding. It must be run. */
  public ReduceStep tallying(Lane lane, List<View> inputs, Tile tile) {
    return Objects.requireNonNull(tallies).adding(lane, inputs, tile);
  }

  /**
   * The step that finishes a product's tile where it lies, or null if there is nothing to do.
   *
   * @param inputs the product first
   */
  public @Nullable MapStep inPlace(Lane lane, List<View> inputs, int band) {
    View product = inputs.get(0);
    if (tree.equals(ScalarTree.IDENTITY) || product.isEmpty()) {
      return null;
    }
    List<View> outputs = new ArrayList<>(List.of(product));
    while (outputs.size() < sinks.size()) {
      outputs.add(spare(outputs.size(), band, typeOf(outputs.size(), inputs), Tile.all(product)));
    }
    return new MapStep(lane, tree, inputs, outputs);
  }

  /** Hands each finished view to the sink of its result. */
  public void deliver(List<View> outputs, BiConsumer<ResultSink, View> delivery) {
    for (int output = 0; output < outputs.size(); output++) {
      delivery.accept(sinks.get(output), outputs.get(output));
    }
  }

  /** After all tiles of these rows. */
  public void endStrip(Indices rows) {
    if (tallies != null) {
      tallies.endStrip(rows);
    }
  }

  public void end() {
    if (tallies != null) {
      tallies.end();
    }
  }

  private ElementType typeOf(int output, List<View> inputs) {
    return Formula.outputType(tree, output, input -> inputs.get(input).type());
  }

  private View spare(int output, int band, ElementType type, Tile tile) {
    return tile.viewIn(
        rings
            .computeIfAbsent(
                "output" + output + "," + band, name -> builder.ring(name, type, depth))
            .next());
  }
}
