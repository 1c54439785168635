package dev.gemmgrid.runtime;

import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.runtime.axis.Axis;
import dev.gemmgrid.runtime.axis.ShuffledIds;
import dev.gemmgrid.runtime.rank.RankStage;
import dev.gemmgrid.runtime.store.Stored;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/** A matrix that is computed from others. It keeps their slabs until it has been. */
abstract class OperationNode extends Node {
  private record Outcome(Stored stored, Expression.Run run) {}

  final List<Expression> operands;
  final Options options;
  private final Queue<Lease> leases = new ConcurrentLinkedQueue<>();
  private final List<String> padding = new CopyOnWriteArrayList<>();
  private volatile @Nullable Frame frame;
  private volatile @Nullable Outcome outcome;

  OperationNode(List<Expression> operands, Options options) {
    super(options.session());
    this.operands = operands;
    this.options = options;
  }

  /** Matches the operands' axes, and gives the result's. Called once. */
  abstract Frame match(ElementType resultType);

  /** Keeps for {@code explain} where matching has filled gaps with zeros. */
  final void notePadding(List<String> lines) {
    padding.addAll(lines);
  }

  final List<String> padding() {
    return padding;
  }

  /** The widest of the operands' types; floats if they are different narrow ones. */
  final ElementType operandType() {
    List<ElementType> types =
        operands.stream().map(operand -> operand.frame().type()).distinct().toList();
    if (types.size() == 1) {
      return types.get(0);
    }
    return types.contains(ElementType.FP64) ? ElementType.FP64 : ElementType.FP32;
  }

  static Frame resultFrame(Axis rows, Axis cols, ElementType type) {
    return new Frame(rows, cols, type, false, null);
  }

  @Override
  final void collectSources(String name, Map<Node, String> seen) {
    if (frame == null && seen.putIfAbsent(this, name) == null) {
      for (int number = 0; number < operands.size(); number++) {
        String role = operands.size() == 1 ? name : number == 0 ? LEFT : RIGHT;
        operands.get(number).node().collectSources(role, seen);
      }
    }
  }

  @Override
  final synchronized Frame frame() {
    if (frame == null) {
      frame = match(options.get(Settings.RESULT_TYPE).orElse(operandType()));
    }
    return Objects.requireNonNull(frame);
  }

  @Override
  final boolean isStored() {
    return outcome != null;
  }

  @Override
  final Stored stored() {
    return outcome().stored;
  }

  final Expression.Run run() {
    return outcome().run;
  }

  private Outcome outcome() {
    Outcome done = outcome;
    while (done == null) {
      Evaluation.compute(List.of(this));
      done = outcome;
    }
    return done;
  }

  @Override
  final List<Node> inputs() {
    return operands.stream().map(Expression::node).toList();
  }

  @Override
  final synchronized void forgetIfStranded() {
    Outcome done = outcome;
    if (done != null && RankStage.isStranded(done.stored.store().handles())) {
      outcome = null;
      done.stored.store().evict();
      retainOperands();
    }
  }

  /** Takes what a job made for it, unless another thread's job was first. */
  final synchronized void complete(Stored stored, Expression.Run run) {
    if (outcome != null) {
      stored.store().evict();
      return;
    }
    outcome = new Outcome(stored, run);
    // Ids that stayed in an operand's shuffle are the result's ids too.
    if (!(frame().rows().labels() instanceof ShuffledIds)) {
      releaseOperands();
    }
  }

  @Override
  final List<String> explain() {
    Outcome done = outcome;
    return (done != null
            ? done.run.planning()
            : Planning.of(List.of(this), new Options(session), Double.MAX_VALUE))
        .explain();
  }

  @Override
  final void onRetained() {
    if (outcome == null) {
      operands.forEach(operand -> leases.add(operand.lease()));
    }
  }

  @Override
  final void onReleased() {
    releaseOperands();
    Outcome done = outcome;
    if (done != null) {
      done.stored.store().evict();
    }
  }

  private void releaseOperands() {
    for (Lease lease = leases.poll(); lease != null; lease = leases.poll()) {
      lease.close();
    }
  }
}
