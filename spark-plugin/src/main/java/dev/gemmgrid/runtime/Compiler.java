package dev.gemmgrid.runtime;

import dev.gemmgrid.algorithm.Arithmetic;
import dev.gemmgrid.algorithm.Formula;
import dev.gemmgrid.algorithm.Matrix;
import dev.gemmgrid.algorithm.Operand;
import dev.gemmgrid.algorithm.Operation;
import dev.gemmgrid.algorithm.Precision;
import dev.gemmgrid.program.Activation;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.runtime.CellwiseNode.Term;
import dev.gemmgrid.runtime.rank.Seat;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Turns a graph into operations, each a product or an operand with as much fused as will go. */
final class Compiler {
  /** An operation, and the options that it is planned with. */
  record Step(Operation operation, Options options) {}

  /** An operation that can still take more of a formula. */
  private record Draft(
      Operand a, @Nullable Operand b, Arithmetic arithmetic, Formula formula, Options options) {
    Draft with(Formula longer) {
      return new Draft(a, b, arithmetic, longer, options);
    }
  }

  final List<Step> steps = new ArrayList<>();

  /** The node behind each of the job's matrices, by id. A node that is loaded first has two. */
  final List<Node> nodes = new ArrayList<>();

  /** The ids of the inputs, and what errors call them. */
  final Map<Integer, String> inputs = new LinkedHashMap<>();

  private final Graph graph;
  private final List<Seat> seats;
  private final boolean keeps;
  private final Map<Node, Matrix> matrices = new HashMap<>();

  /**
   * Compiles a graph for some seats.
   *
   * @param keeps whether there is room to keep persisted matrices, and inputs that are used again
   */
  Compiler(Graph graph, List<Seat> seats, boolean keeps) {
    this.graph = graph;
    this.seats = seats;
    this.keeps = keeps;
    // Users before what they use, so that a pre-activation comes out of its activation's step.
    graph.roots.stream()
        .sorted(Comparator.comparingLong((Node root) -> root.number).reversed())
        .forEach(root -> matrix(root, "the matrix"));
  }

  private Matrix matrix(Node node, String name) {
    if (!matrices.containsKey(node)) {
      OperationNode member = graph.member(node);
      if (member == null) {
        addInput(node, name);
      } else {
        addOperation(node, member);
      }
    }
    return Objects.requireNonNull(matrices.get(node));
  }

  private void addInput(Node node, String name) {
    Persistence persistence = keeps ? node.persistence() : null;
    boolean laidOut = persistence != null && persistence.holdersOn(seats) != null;
    Matrix input = register(node, node.frame().type(), true, laidOut);
    inputs.put(input.id(), name);
    // X'X reads X once as it is, so two uses are not yet a reason.
    boolean usedAgain = graph.uses(node) > 2 || (graph.uses(node) == 2 && !graph.isSquared(node));
    if (keeps && !laidOut && (persistence != null || usedAgain)) {
      var load =
          new Operation(
              Operand.whole(input, false, name),
              null,
              Arithmetic.of(Precision.of(input.type())),
              Formula.IDENTITY,
              register(node, input.type(), false, true),
              null);
      steps.add(new Step(load, new Options(node.session)));
    }
  }

  private void addOperation(Node node, OperationNode member) {
    if (member instanceof SearchNode search) {
      addSearch(search);
      return;
    }
    Node second = null;
    Draft draft;
    if (member instanceof CellwiseNode cellwise && yieldsItsInput(cellwise)) {
      second = cellwise.terms().main().reference().node();
      draft = draft(Objects.requireNonNull(graph.member(second)));
      if (draft.formula.isLinear()) {
        draft = draft.with(draft.formula.then(cellwise.activation, null));
      } else {
        emit(second, draft, null);
        second = null;
        draft = draft(member);
      }
    } else {
      draft = draft(member);
    }
    emit(node, draft, second);
  }

  private void addSearch(SearchNode node) {
    var operation =
        new Operation(
            operand(node.queries),
            operand(node.corpus),
            Arithmetic.of(Precision.of(node.operandType())),
            Formula.IDENTITY,
            result(node, ElementType.FP64, 0),
            null,
            node.ranking);
    steps.add(new Step(operation, node.options));
  }

  /** Whether it is a forward activation whose input is wanted for more than that. */
  private boolean yieldsItsInput(CellwiseNode node) {
    Reference input = node.terms().main().reference();
    return node.activation != Activation.NONE
        && !node.activation.isBackward()
        && isOpen(input)
        && !isPrivate(input.node());
  }

  private void emit(Node node, Draft draft, @Nullable Node preActivation) {
    ElementType sums = draft.arithmetic.precision().sums();
    Matrix second = preActivation == null ? null : result(preActivation, sums, 1);
    var operation =
        new Operation(
            draft.a, draft.b, draft.arithmetic, draft.formula, result(node, sums, 0), second);
    steps.add(new Step(operation, draft.options));
  }

  private Matrix result(Node node, ElementType sums, int usesServed) {
    boolean root = graph.roots.contains(node);
    ElementType type = node.frame().type();
    // What never leaves the devices need be no wider than it was computed.
    boolean narrower = !root && sums.bytes() < type.bytes();
    boolean stays = graph.uses(node) > usesServed || (root && keeps && node.persistence() != null);
    return register(node, narrower ? sums : type, root, stays);
  }

  private Matrix register(Node node, ElementType type, boolean onHost, boolean onDevices) {
    Frame frame = node.frame();
    var occupancy =
        graph.member(node) == null && node.isStored() ? node.forRanks().occupancy() : null;
    var matrix =
        new Matrix(
            nodes.size(),
            type,
            frame.storedRows(),
            frame.storedCols(),
            onHost,
            onDevices,
            occupancy,
            null);
    nodes.add(node);
    matrices.put(node, matrix);
    return matrix;
  }

  private Draft draft(OperationNode node) {
    return node instanceof ProductNode product
        ? draftProduct(product)
        : draftCellwise((CellwiseNode) node);
  }

  private Draft draftProduct(ProductNode node) {
    Arithmetic arithmetic = node.arithmetic();
    Reference left = node.pairing().left();
    Reference right = node.pairing().right();
    Operand a = operand(left);
    Operand b = operand(right);
    boolean scaled = arithmetic.precision().isScaled();
    // A scale is found from an operand's range, and zeros are skipped only against finite values.
    return new Draft(
        (scaled && arithmetic.leftScale() == null) || b.matrix().occupancy() != null
            ? measured(left, a)
            : a,
        (scaled && arithmetic.rightScale() == null) || a.matrix().occupancy() != null
            ? measured(right, b)
            : b,
        arithmetic,
        Formula.IDENTITY,
        node.options);
  }

  private Operand measured(Reference reference, Operand operand) {
    Node node = reference.node();
    return graph.member(node) == null && node.isStored()
        ? reference.in(operand.matrix().with(node.magnitudes().range()))
        : operand;
  }

  private Draft draftCellwise(CellwiseNode node) {
    CellwiseNode.Terms terms = node.terms();
    boolean adds = node.activation == Activation.NONE && terms.other() != null;
    Term main = adds ? unscaled(terms.main()) : terms.main();
    Term other = adds ? unscaled(Objects.requireNonNull(terms.other())) : terms.other();
    if (other != null
        && adds
        && !terms.broadcasts()
        && !fuses(main.reference())
        && fuses(other.reference())) {
      Term first = main;
      main = other;
      other = first;
    }
    Draft draft = start(node, main.reference());
    Formula formula = draft.formula.times(main.factor());
    if (node.activation != Activation.NONE) {
      return draft.with(
          formula.then(node.activation, other == null ? null : operand(other.reference())));
    } else if (other == null) {
      return draft.with(formula);
    }
    var term = new Formula.Term(other.factor(), operand(other.reference()));
    return draft.with(terms.broadcasts() ? formula.withBias(term) : formula.withAddend(term));
  }

  /** A term of a sum, with the multiples that only it uses taken into its factor. */
  private Term unscaled(Term term) {
    Reference outer = term.reference();
    if (graph.member(outer.node()) instanceof CellwiseNode multiple
        && multiple.isMultiple()
        && isPrivate(outer.node())
        && !outer.expression().frame().transposed()) {
      Term inner = multiple.terms().main();
      return unscaled(new Term(inner.reference().select(outer), inner.factor() * term.factor()));
    }
    return term;
  }

  /** The main operand's own draft, if the node fits on its end, and otherwise a new one. */
  private Draft start(CellwiseNode node, Reference main) {
    Precision own = Precision.of(node.operandType());
    if (fuses(main)) {
      Draft inner = draft(Objects.requireNonNull(graph.member(main.node())));
      boolean adds = node.activation == Activation.NONE && node.terms().other() != null;
      boolean taken =
          (node.terms().broadcasts() ? inner.formula.bias() : inner.formula.addend()) != null;
      boolean lowered = inner.b != null && inner.options.get(Settings.PRECISION).isPresent();
      boolean wideEnough =
          lowered || inner.arithmetic.precision().sums().bytes() >= own.sums().bytes();
      if (inner.formula.isLinear() && !(adds && taken) && wideEnough) {
        return inner;
      }
      emit(main.node(), inner, null);
    }
    return new Draft(operand(main), null, Arithmetic.of(own), Formula.IDENTITY, node.options);
  }

  private boolean fuses(Reference reference) {
    return isOpen(reference) && isPrivate(reference.node());
  }

  /** Whether it is a result of this job that has no step yet, and is taken as it comes. */
  private boolean isOpen(Reference reference) {
    return graph.member(reference.node()) != null
        && !matrices.containsKey(reference.node())
        && reference.isAsStored();
  }

  private boolean isPrivate(Node node) {
    return graph.uses(node) == 1 && !graph.roots.contains(node);
  }

  private Operand operand(Reference reference) {
    return reference.in(matrix(reference.node(), reference.name()));
  }
}
