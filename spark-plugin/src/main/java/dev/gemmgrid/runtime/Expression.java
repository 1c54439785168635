package dev.gemmgrid.runtime;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.algorithm.Sizes;
import dev.gemmgrid.runtime.rank.Application;
import dev.gemmgrid.runtime.rank.RankStats;
import dev.gemmgrid.runtime.store.Stored;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/** A lazy matrix: what an operation makes, perhaps transposed, perhaps with a declared shape. */
public final class Expression {
  /** In terms of the node's own rows and columns. */
  private record Shape(long rows, long cols) {}

  /** What ran for a product. */
  public record Run(Planning planning, List<RankStats> ranks, long bootstraps) {}

  private final Node node;
  private final boolean transposed;
  private final @Nullable Shape declared;
  private volatile @Nullable Frame frame;

  Expression(Node node) {
    this(node, false, null);
  }

  private Expression(Node node, boolean transposed, @Nullable Shape declared) {
    this.node = node;
    this.transposed = transposed;
    this.declared = declared;
  }

  Node node() {
    return node;
  }

  boolean isTransposed() {
    return transposed;
  }

  public SparkSession session() {
    return node.session;
  }

  public Lease lease() {
    return new Lease(node);
  }

  public Expression transpose() {
    return new Expression(node, !transposed, declared);
  }

  public Expression withShape(long rows, long cols) {
    requireShape(rows, cols);
    return new Expression(
        node,
        transposed,
        transposed ? new Shape(/* rows= */ cols, /* cols= */ rows) : new Shape(rows, cols));
  }

  static void requireShape(long rows, long cols) {
    if (rows < 0 || cols < 0) {
      throw new GemmGridException("A matrix cannot be " + Sizes.shape(rows, cols) + ".");
    }
  }

  public Expression withOption(String key, String value) {
    return new Expression(node.withOption(key, value), transposed, declared);
  }

  public Expression multiply(Expression right) {
    if (session().sparkContext() != right.session().sparkContext()) {
      throw new GemmGridException("The operands belong to different Spark applications.");
    }
    return new Expression(new ProductNode(this, right, new Options(session())));
  }

  /** Packs the sources, once. It never multiplies. */
  public Frame frame() {
    Frame known = frame;
    if (known == null) {
      Map<SourceNode, String> sources = new LinkedHashMap<>();
      node.collectSources("the matrix", sources);
      SourceNode.packAll(sources);
      known =
          declared == null ? node.frame() : node.frame().withShape(declared.rows, declared.cols);
      known = transposed ? known.transpose() : known;
      frame = known;
    }
    return known;
  }

  /** Computes, once. */
  Stored stored() {
    frame();
    return node.stored();
  }

  public String explain() {
    if (node.hasPlan()) {
      frame();
    }
    return String.join("\n", node.explain());
  }

  /** Computes, once. */
  public Run run() {
    if (!(node instanceof ProductNode product)) {
      throw new GemmGridException(
          "Only a product has a report, and this matrix is " + explain() + ".");
    }
    List<RankStats> ranks =
        stored().shards().stream()
            .map(shard -> (RankStats) shard.details())
            .sorted(Comparator.comparingInt(RankStats::rank))
            .toList();
    long bootstraps = Application.of(session().sparkContext()).bootstraps();
    return new Run(product.outcome().planning(), ranks, bootstraps);
  }
}
