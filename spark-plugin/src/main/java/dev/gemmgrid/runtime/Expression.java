package dev.gemmgrid.runtime;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.algorithm.Sizes;
import dev.gemmgrid.program.Activation;
import dev.gemmgrid.runtime.job.RankStats;
import dev.gemmgrid.runtime.rank.Application;
import dev.gemmgrid.runtime.store.Stored;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/** A lazy matrix: what an operation makes, perhaps transposed, perhaps with a declared shape. */
public final class Expression {
  /** In terms of the node's own rows and columns. */
  private record Shape(long rows, long cols) {}

  /** What ran in a job. */
  public record Run(Planning planning, List<RankStats> ranks) {}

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

  /** Whether it is its node's matrix as it is. */
  boolean isPlain() {
    return !transposed && declared == null;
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
    return new Expression(new ProductNode(this, sameApplication(right), new Options(session())));
  }

  public Expression scale(double factor) {
    return cellwise(List.of(this), List.of(factor), Activation.NONE);
  }

  /** This plus a multiple of another. */
  public Expression add(double factor, Expression other) {
    return cellwise(List.of(this, sameApplication(other)), List.of(1.0, factor), Activation.NONE);
  }

  public Expression activate(Activation forward) {
    return cellwise(List.of(this), List.of(1.0), forward);
  }

  public Expression activate(Activation backward, Expression preActivation) {
    return cellwise(List.of(this, sameApplication(preActivation)), List.of(1.0, 1.0), backward);
  }

  /** One row. Whatever the session's precision, nothing is rounded before it is summed. */
  public Expression columnSums() {
    Options exact =
        new Options(session()).with(Settings.PRECISION, "auto").with(Settings.REDUCE_TYPE, "auto");
    return new Expression(new ProductNode(new Expression(new OnesNode(this)), this, exact));
  }

  private Expression cellwise(
      List<Expression> operands, List<Double> factors, Activation activation) {
    return new Expression(new CellwiseNode(operands, factors, activation, new Options(session())));
  }

  Expression sameApplication(Expression other) {
    if (session().sparkContext() != other.session().sparkContext()) {
      throw new GemmGridException("The operands belong to different Spark applications.");
    }
    return other;
  }

  /** Computes them together, and lays them out on the devices. */
  public static void persist(List<Expression> matrices) {
    matrices.forEach(matrix -> matrices.get(0).sameApplication(matrix).frame());
    List<Node> nodes = matrices.stream().map(Expression::node).toList();
    nodes.forEach(Node::persist);
    Evaluation.compute(nodes);
  }

  public void unpersist() {
    node.unpersist();
  }

  /** The Frobenius norm. */
  public double norm() {
    stored();
    return node.magnitudes().norm();
  }

  /** Packs the sources of several matrices side by side. Errors call each by its name. */
  static void packAll(List<Expression> matrices, List<String> names) {
    Map<Node, String> sources = new LinkedHashMap<>();
    for (int number = 0; number < matrices.size(); number++) {
      matrices.get(number).node.collectSources(names.get(number), sources);
    }
    SourceNode.packAll(sources);
  }

  /** Packs the sources, once. It never multiplies. */
  public Frame frame() {
    Frame known = frame;
    if (known == null) {
      packAll(List.of(this), List.of("the matrix"));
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
    if (node instanceof OperationNode) {
      frame();
    }
    return String.join("\n", node.explain());
  }

  /** Computes, once. */
  public Run run() {
    if (!(node instanceof OperationNode operation)) {
      throw new GemmGridException(
          "Only a computed matrix has a report, and this one is " + explain() + ".");
    }
    frame();
    return operation.run();
  }

  public long bootstraps() {
    return Application.of(session().sparkContext()).bootstraps();
  }
}
