package dev.gemmgrid.kernel.gemm;

import dev.gemmgrid.kernel.map.MapStep;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.scalar.Real;
import dev.gemmgrid.scalar.ScalarFunction;
import dev.gemmgrid.scalar.ScalarTree;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * An epilogue that is activation(alpha C + beta addend + bias), as those of cuBLASLt are.
 *
 * @param activation RELU, GELU, or null for none
 */
record EpiloguePattern(
    @Nullable ScalarFunction activation,
    double alpha,
    @Nullable View addend,
    double beta,
    @Nullable View bias) {

  /** Empty unless that is all that it does, since any rest would still take a full pass. */
  static Optional<EpiloguePattern> of(MapStep epilogue) {
    ScalarTree tree = epilogue.tree();
    View c = epilogue.outputs().get(0);
    List<Map<View, Double>> sums = new ArrayList<>();
    for (ScalarTree.Node node : tree.nodes()) {
      if (node instanceof ScalarTree.Input input) {
        View view = epilogue.inputs().get(input.number());
        sums.add(view.type() == c.type() ? Map.of(view, 1.0) : Map.of());
      } else if (node instanceof ScalarTree.Call call) {
        if (call.type() == Real.FLOAT && c.type() == ElementType.FP64) {
          return Optional.empty();
        }
        sums.add(termsOf(call, tree, sums));
      } else {
        sums.add(Map.of());
      }
    }
    int last = tree.outputs().get(0);
    if (epilogue.outputs().size() > 1) {
      return Optional.empty();
    } else if (tree.nodes().get(last) instanceof ScalarTree.Call call
        && (call.function() == ScalarFunction.RELU || call.function() == ScalarFunction.GELU)) {
      return match(call.function(), sums.get(call.arguments().get(0)), c);
    }
    return match(null, sums.get(last), c);
  }

  /** The weight of each view, or none if the call is no sum of multiples of different views. */
  private static Map<View, Double> termsOf(
      ScalarTree.Call call, ScalarTree tree, List<Map<View, Double>> sums) {
    int first = call.arguments().get(0);
    int last = call.arguments().get(call.arguments().size() - 1);
    return switch (call.function()) {
      case CAST -> sums.get(first);
      case ADD -> plus(sums.get(first), sums.get(last));
      case SUBTRACT -> plus(sums.get(first), times(sums.get(last), -1));
      case TIMES -> {
        if (tree.nodes().get(first) instanceof ScalarTree.Constant factor) {
          yield times(sums.get(last), factor.value());
        }
        yield tree.nodes().get(last) instanceof ScalarTree.Constant factor
            ? times(sums.get(first), factor.value())
            : Map.of();
      }
      default -> Map.of();
    };
  }

  private static Map<View, Double> plus(Map<View, Double> some, Map<View, Double> more) {
    if (some.isEmpty() || more.isEmpty() || !Collections.disjoint(some.keySet(), more.keySet())) {
      return Map.of();
    }
    Map<View, Double> terms = new LinkedHashMap<>(some);
    terms.putAll(more);
    return terms;
  }

  private static Map<View, Double> times(Map<View, Double> terms, double factor) {
    Map<View, Double> scaled = new LinkedHashMap<>(terms);
    scaled.replaceAll((view, weight) -> weight * factor);
    return scaled;
  }

  private static Optional<EpiloguePattern> match(
      @Nullable ScalarFunction activation, Map<View, Double> terms, View c) {
    View addend = null;
    View bias = null;
    double beta = 0;
    for (Map.Entry<View, Double> term : terms.entrySet()) {
      View view = term.getKey();
      if (view.equals(c)) {
        continue;
      }
      if (bias == null && view.rows() == 1 && view.cols() == c.cols() && term.getValue() == 1) {
        bias = view;
      } else if (addend == null && view.cells() == c.cells()) {
        addend = view;
        beta = term.getValue();
      } else {
        return Optional.empty();
      }
    }
    Double alpha = terms.get(c);
    return alpha == null
        ? Optional.empty()
        : Optional.of(new EpiloguePattern(activation, alpha, addend, beta, bias));
  }
}
