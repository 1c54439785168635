package dev.gemmgrid.runtime;

import dev.gemmgrid.algorithm.Arithmetic;
import dev.gemmgrid.algorithm.BestRows;
import dev.gemmgrid.algorithm.Factor;
import dev.gemmgrid.algorithm.Finish;
import dev.gemmgrid.algorithm.Formula;
import dev.gemmgrid.algorithm.Matrix;
import dev.gemmgrid.algorithm.MatrixProduct;
import dev.gemmgrid.algorithm.Merger;
import dev.gemmgrid.algorithm.Occupancy;
import dev.gemmgrid.algorithm.Operand;
import dev.gemmgrid.algorithm.Operation;
import dev.gemmgrid.algorithm.Pass;
import dev.gemmgrid.algorithm.Precision;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.runtime.rank.Seat;
import dev.gemmgrid.scalar.ScalarTree;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Turns drafts into operations: it numbers their matrices, and says where each is kept. */
final class Compiler {
  /** An operation, and the options that it is planned with. */
  record Step(Operation operation, Options options) {}

  final List<Step> steps = new ArrayList<>();

  /** The expression behind each of the job's matrices, by id. One that is loaded first has two. */
  final List<Expression> expressions = new ArrayList<>();

  /** The ids of the inputs, and what errors call them. */
  final Map<Integer, String> inputs = new LinkedHashMap<>();

  private final Graph graph;
  private final Inventory inventory;
  private final List<Seat> seats;
  private final boolean keeps;
  private final Map<Expression, Integer> readers = new HashMap<>();
  private final Map<Expression, Matrix> matrices = new HashMap<>();

  /**
   * Compiles a graph's drafts for some seats.
   *
   * @param keeps whether there is room to keep persisted matrices, and inputs that are used again
   */
  Compiler(Graph graph, List<Draft> drafts, Inventory inventory, List<Seat> seats, boolean keeps) {
    this.graph = graph;
    this.inventory = inventory;
    this.seats = seats;
    this.keeps = keeps;
    // X'X reads X once as it is, so it is steps that count.
    drafts.forEach(
        draft ->
            draft
                .reads()
                .map(Reference::owner)
                .distinct()
                .forEach(read -> readers.merge(read, 1, Integer::sum)));
    drafts.forEach(draft -> steps.add(new Step(operation(draft), draft.options())));
    graph.roots.forEach(root -> matrix(root, Reference.ONLY));
  }

  private Operation operation(Draft draft) {
    Expression result = draft.results().get(0);
    Map<Expression, Matrix> computed = new HashMap<>();
    if (draft.work() instanceof Work.Product product) {
      return product(draft, product, computed);
    } else if (draft.work() instanceof Work.Searched search) {
      Factor queries = factor(draft, search.queries(), null, computed);
      Factor corpus = factor(draft, search.corpus(), null, computed);
      return new BestRows(
          queries, corpus, search.precision(), search.ranking(), result(result, ElementType.FP64));
    } else if (draft.work() instanceof Work.Merged merged) {
      return new Merger(operand(merged.parts()), merged.tally(), result(result, ElementType.FP64));
    }
    Formula formula = formula(Objects.requireNonNull(draft.fused()));
    if (draft.work() instanceof Work.Tallied tallied) {
      return new Pass(tallied.rows(), tallied.cols(), finish(draft, formula, ElementType.FP64));
    }
    Frame schema = result.schema();
    return new Pass(
        schema.storedRows(), schema.storedCols(), finish(draft, formula, formula.outputType(0)));
  }

  private MatrixProduct product(
      Draft draft, Work.Product product, Map<Expression, Matrix> computed) {
    Arithmetic arithmetic = product.arithmetic();
    Factor a = factor(draft, product.left(), product.leftPeak(), computed);
    Factor b = factor(draft, product.right(), product.rightPeak(), computed);
    boolean scaled = arithmetic.precision().isScaled();
    // A scale is found from an operand's range, and zeros are skipped only against finite values.
    boolean measuresA =
        (scaled && arithmetic.leftScale() == null) || b.operand().matrix().occupancy() != null;
    boolean measuresB =
        (scaled && arithmetic.rightScale() == null) || a.operand().matrix().occupancy() != null;
    Formula formula = draft.fused() == null ? Formula.IDENTITY : formula(draft.fused());
    return new MatrixProduct(
        measuresA ? measured(product.left(), a) : a,
        measuresB ? measured(product.right(), b) : b,
        arithmetic,
        finish(
            draft,
            formula,
            draft.reduction() == null ? arithmetic.precision().sums() : ElementType.FP64));
  }

  private Factor measured(Reference reference, Factor factor) {
    Expression owner = reference.owner();
    return inventory.isStored(owner) && factor.formula() == null
        ? Factor.of(
            operand(
                reference, factor.operand().matrix().with(inventory.range(owner, graph.options()))))
        : factor;
  }

  private Factor factor(
      Draft draft,
      Reference reference,
      @Nullable Reference peak,
      Map<Expression, Matrix> computed) {
    Operand cell = peak == null ? null : operand(peak);
    Fusion.Fused fused = draft.computed().get(reference.owner());
    if (fused == null) {
      return new Factor(operand(reference), null, cell);
    }
    Formula formula = formula(fused);
    Matrix nowhere =
        computed.computeIfAbsent(
            reference.owner(),
            owner -> number(owner, formula.outputType(0), false, formula.isOnDevices(), false));
    return new Factor(operand(reference, nowhere), formula, cell);
  }

  private Formula formula(Fusion.Fused fused) {
    List<Formula.Leaf> leaves = new ArrayList<>();
    for (Fusion.Leaf leaf : fused.leaves()) {
      Reference read = leaf.reference();
      leaves.add(
          new Formula.Leaf(
              operand(read),
              Formula.typeOf(leaf.type()),
              read.meetsAllRows(),
              read.meetsAllCols()));
    }
    return new Formula(fused.tree(), leaves);
  }

  private Finish finish(Draft draft, Formula formula, ElementType computed) {
    return new Finish(
        formula,
        draft.reduction(),
        draft.results().stream().map(result -> result(result, computed)).toList());
  }

  private Matrix result(Expression matrix, ElementType computed) {
    boolean root = graph.roots.contains(matrix);
    ElementType type = matrix.schema().type();
    // What never leaves the devices need be no wider than it was computed.
    boolean narrower = !root && computed.bytes() < type.bytes();
    boolean stays = readers.containsKey(matrix) || (root && keeps && inventory.isPersisted(matrix));
    return register(matrix, narrower ? computed : type, root, stays, false);
  }

  private Operand operand(Reference reference) {
    return operand(reference, matrix(reference.owner(), reference.name()));
  }

  private static Operand operand(Reference reference, Matrix matrix) {
    return reference.transposed()
        ? new Operand(matrix, reference.across(), reference.down(), true, reference.name())
        : new Operand(matrix, reference.down(), reference.across(), false, reference.name());
  }

  /** An earlier step's result, or else an input, which a step loads first if it is to stay. */
  private Matrix matrix(Expression matrix, String name) {
    Matrix known = matrices.get(matrix);
    if (known != null) {
      return known;
    }
    boolean persisted = keeps && inventory.isPersisted(matrix);
    boolean laidOut = persisted && inventory.isLaidOut(matrix, seats);
    boolean isLiteral = inventory.isLiteral(matrix);
    ElementType type = matrix.schema().type();
    Matrix input = register(matrix, type, true, laidOut, isLiteral);
    inputs.put(input.id(), name);
    boolean usedAgain = readers.getOrDefault(matrix, 0) > 1 && !isLiteral;
    if (!keeps || laidOut || !(persisted || usedAgain)) {
      return input;
    }
    Matrix loaded = register(matrix, type, false, true, false);
    var whole =
        new Formula.Leaf(
            Operand.whole(input, false, name), Precision.of(type).sums(), false, false);
    var copy = new Finish(new Formula(ScalarTree.IDENTITY, List.of(whole)), null, List.of(loaded));
    steps.add(new Step(new Pass(input.rows(), input.cols(), copy), new Options(matrix.session())));
    return loaded;
  }

  private Matrix register(
      Expression matrix, ElementType type, boolean onHost, boolean onDevices, boolean isLiteral) {
    Matrix numbered = number(matrix, type, onHost, onDevices, isLiteral);
    matrices.put(matrix, numbered);
    return numbered;
  }

  private Matrix number(
      Expression matrix, ElementType type, boolean onHost, boolean onDevices, boolean isLiteral) {
    Frame schema = matrix.schema();
    Occupancy occupancy = graph.member(matrix) == null ? inventory.occupancy(matrix) : null;
    expressions.add(matrix);
    return new Matrix(
        expressions.size() - 1,
        type,
        schema.storedRows(),
        schema.storedCols(),
        onHost,
        onDevices,
        isLiteral,
        occupancy,
        null);
  }
}
