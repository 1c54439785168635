package dev.gemmgrid.cli;

import dev.gemmgrid.tools.SimulatedProduct;
import java.util.Iterator;
import java.util.List;
import picocli.CommandLine.Option;

/** The flags that say how a product is computed, whether it runs or is only planned. */
final class ProductFlags extends PlannerFlags {
  static final class Precisions implements Iterable<String> {
    @Override
    public Iterator<String> iterator() {
      return SimulatedProduct.PRECISIONS.iterator();
    }
  }

  @Option(
      names = "--precision",
      paramLabel = "NAME",
      order = 10,
      completionCandidates = Precisions.class,
      description = "auto (that of the input; the default), ${COMPLETION-CANDIDATES}.")
  void precision(String value) {
    choose("precision", value, SimulatedProduct.PRECISIONS);
  }

  @Option(
      names = "--algorithm",
      paramLabel = "NAME",
      order = 11,
      description =
          "auto (the cheapest; the default), summa, all-gather, reduce-scatter, all-reduce or"
              + " broadcast.")
  void algorithm(String value) {
    choose(
        "algorithm",
        value,
        List.of("summa", "all-gather", "reduce-scatter", "all-reduce", "broadcast"));
  }

  @Option(
      names = "--block-size",
      paramLabel = "N",
      order = 12,
      description = "The side of the blocks that are dealt out to ranks.")
  void blockSize(String value) {
    count("block-size", value);
  }
}
