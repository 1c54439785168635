package dev.gemmgrid.runtime;

import dev.gemmgrid.algorithm.Choices;
import dev.gemmgrid.algorithm.Grid;
import dev.gemmgrid.algorithm.Holders;
import dev.gemmgrid.algorithm.Planner;
import dev.gemmgrid.algorithm.Product;
import dev.gemmgrid.algorithm.Sizes;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.runtime.rank.Application;
import dev.gemmgrid.runtime.rank.Cluster;
import dev.gemmgrid.runtime.rank.Lineup;
import java.util.ArrayList;
import java.util.List;

/** A product's plan for the cluster as it is now. */
public record Planning(Product product, Lineup lineup, Planner.Decision decision) {
  static Planning of(Pairing pairing, Options options) {
    Grid grid = options.get(Settings.GRID).orElse(null);
    Integer ranks =
        options.get(Settings.RANKS).map(Long::intValue).orElse(grid == null ? null : grid.size());
    Lineup lineup =
        Application.of(options.session().sparkContext())
            .cluster()
            .lineup(
                new Cluster.Request(
                    options.get(Settings.BACKEND).orElse(null),
                    ranks,
                    options.get(Settings.SHARE_GPU),
                    options.get(Settings.TIMEOUT)));
    long m = pairing.m();
    long n = pairing.n();
    long k = pairing.k();
    int seats = lineup.seats().size();
    boolean transposeA = pairing.left.transposed();
    boolean transposeB = pairing.right.transposed();
    ElementType precision = options.get(Settings.PRECISION).orElse(pairing.operandType());
    var product =
        new Product(
            m,
            n,
            k,
            precision,
            new Product.Operand(0, transposeA, Holders.even(transposeA ? k : m, seats)),
            new Product.Operand(1, transposeB, Holders.even(transposeB ? n : k, seats)));
    var choices =
        new Choices(
            options.get(Settings.ALGORITHM).orElse(null),
            grid,
            options.get(Settings.BLOCK_SIZE).orElse(null),
            options.get(Settings.STRIP_SIZE).orElse(null),
            options.get(Settings.PANEL_SIZE).orElse(null),
            options.get(Settings.LOOKAHEAD).intValue());
    return new Planning(product, lineup, Planner.decide(product, lineup.machine(), choices));
  }

  List<String> explain() {
    List<String> lines = new ArrayList<>();
    int ranks = lineup.seats().size();
    lines.add(
        "multiply %s by %s in %s"
            .formatted(
                Sizes.shape(product.m(), product.k()),
                Sizes.shape(product.k(), product.n()),
                product.type()));
    lines.add(
        "  backend:   %s, %d %s on %s"
            .formatted(
                lineup.backend(), ranks, ranks == 1 ? "rank" : "ranks", lineup.deviceName()));
    if (lineup.fallbackReason() != null) {
      lines.add("  no GPU:    " + lineup.fallbackReason());
    }
    if (lineup.note() != null) {
      lines.add("  note:      " + lineup.note());
    }
    decision.explanation().forEach(line -> lines.add("  " + line));
    return lines;
  }
}
