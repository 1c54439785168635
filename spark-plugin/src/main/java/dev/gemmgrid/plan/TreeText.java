package dev.gemmgrid.plan;

import dev.gemmgrid.scalar.ScalarFunction;
import dev.gemmgrid.scalar.ScalarTree;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.Collectors;

/** Writes a scalar tree as people would. */
final class TreeText {
  /** Shared nodes are written out at each use, so the text of a deep tree must be cut short. */
  private static final int LONGEST = 120;

  private static final Map<ScalarFunction, String> SUMS =
      Map.of(ScalarFunction.ADD, " + ", ScalarFunction.SUBTRACT, " - ");
  private static final Map<ScalarFunction, String> PRODUCTS =
      Map.of(ScalarFunction.TIMES, " * ", ScalarFunction.DIVIDE, " / ");

  /** From the loosest to the tightest. */
  private enum Binding {
    SUM,
    PRODUCT,
    ATOM
  }

  private record Text(String text, Binding binding) {
    String within(Binding outer) {
      return binding.compareTo(outer) < 0 ? "(" + text + ")" : text;
    }
  }

  private TreeText() {}

  static String of(ScalarTree tree, IntFunction<String> names) {
    List<Text> texts = new ArrayList<>();
    for (ScalarTree.Node node : tree.nodes()) {
      Text text;
      if (node instanceof ScalarTree.Input input) {
        text = new Text(names.apply(input.number()), Binding.ATOM);
      } else if (node instanceof ScalarTree.Constant constant) {
        text = new Text(Double.toString(constant.value()).replaceFirst("\\.0$", ""), Binding.ATOM);
      } else {
        var call = (ScalarTree.Call) node;
        text = of(call.function(), call.arguments().stream().map(texts::get).toList());
      }
      texts.add(
          text.text.length() > LONGEST
              ? new Text(text.text.substring(0, LONGEST) + "...", text.binding)
              : text);
    }
    return tree.outputs().stream()
        .map(output -> texts.get(output).text)
        .distinct()
        .collect(Collectors.joining(" and "));
  }

  private static Text of(ScalarFunction function, List<Text> arguments) {
    Text first = arguments.get(0);
    if (SUMS.containsKey(function)) {
      return new Text(
          first.text + SUMS.get(function) + arguments.get(1).within(Binding.PRODUCT), Binding.SUM);
    } else if (PRODUCTS.containsKey(function)) {
      return new Text(
          first.within(Binding.PRODUCT)
              + PRODUCTS.get(function)
              + arguments.get(1).within(Binding.ATOM),
          Binding.PRODUCT);
    }
    return function == ScalarFunction.CAST
        ? first
        : new Text(
            arguments.stream()
                .map(Text::text)
                .collect(Collectors.joining(", ", function + "(", ")")),
            Binding.ATOM);
  }
}
