package dev.gemmgrid.runtime;

import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.runtime.axis.ShuffledIds;
import dev.gemmgrid.runtime.rank.Application;
import dev.gemmgrid.runtime.rank.ComputeStage;
import dev.gemmgrid.runtime.rank.Job;
import dev.gemmgrid.runtime.store.Stored;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/** A product. It keeps its operands' slabs until it has been computed. */
final class ProductNode extends Node {
  /** How often a product is planned anew because an executor of its ranks was lost. */
  private static final int MOST_REPLANS = 3;

  /** What was computed, and how. */
  record Outcome(Planning planning, Stored stored) {}

  private final Expression left;
  private final Expression right;
  private final Options options;
  private final Queue<Lease> operands = new ConcurrentLinkedQueue<>();
  private volatile @Nullable Pairing pairing;
  private @Nullable Frame frame;
  private volatile @Nullable Outcome outcome;

  ProductNode(Expression left, Expression right, Options options) {
    super(options.session());
    this.left = left;
    this.right = right;
    this.options = options;
  }

  @Override
  void collectSources(String name, Map<SourceNode, String> sources) {
    if (pairing == null) {
      left.node().collectSources("the left operand", sources);
      right.node().collectSources("the right operand", sources);
    }
  }

  private synchronized Pairing pairing() {
    if (pairing == null) {
      Boolean allowUnmatched = options.get(Settings.UNMATCHED).map("zero"::equals).orElse(null);
      pairing = new Pairing(left.frame(), right.frame(), allowUnmatched);
    }
    return pairing;
  }

  @Override
  synchronized Frame frame() {
    if (frame == null) {
      frame = pairing().result(options.get(Settings.RESULT_TYPE).orElse(pairing().operandType()));
    }
    return frame;
  }

  @Override
  Stored stored() {
    return outcome().stored;
  }

  synchronized Outcome outcome() {
    if (outcome == null) {
      outcome = compute();
      // Ids that stayed in an operand's shuffle are the result's ids too.
      if (!(frame().rows().labels() instanceof ShuffledIds)) {
        releaseOperands();
      }
    }
    return Objects.requireNonNull(outcome);
  }

  private Outcome compute() {
    ElementType resultType = frame().type();
    new Capacity(session, "The product").require(pairing().m(), pairing().n(), resultType);
    Application application = Application.of(session.sparkContext());
    Planning planning = Planning.of(pairing(), options);
    Stored a = left.node().stored();
    Stored b = right.node().stored();
    for (int replans = 0; ; replans++) {
      application.announce(planning.lineup());
      var job =
          new Job(
              pairing().leftFactor(a.store()),
              pairing().rightFactor(b.store()),
              planning.decision().plan(),
              planning.product().type(),
              resultType,
              options.get(Settings.SHARE_GPU),
              options.get(Settings.TIMEOUT),
              options.get(Settings.SLAB_BYTES));
      try {
        return new Outcome(
            planning, ComputeStage.run(application, job, planning.lineup(), a.shards()));
      } catch (Exception failure) { // Scala throws checked exceptions undeclared.
        if (replans == MOST_REPLANS
            || session.sparkContext().isStopped()
            || !application.cluster().hasLostAny(planning.lineup().seats())) {
          throw failure;
        }
        planning = Planning.of(pairing(), options);
      }
    }
  }

  @Override
  Node withOption(String key, String value) {
    return new ProductNode(left, right, options.with(key, value));
  }

  @Override
  boolean hasPlan() {
    return true;
  }

  @Override
  List<String> explain() {
    Outcome done = outcome;
    List<String> lines =
        new ArrayList<>((done != null ? done.planning : Planning.of(pairing(), options)).explain());
    explainOperand("  left:      ", left, lines);
    explainOperand("  right:     ", right, lines);
    return lines;
  }

  private static void explainOperand(String label, Expression operand, List<String> lines) {
    boolean computed = operand.node() instanceof ProductNode product && product.outcome != null;
    List<String> own =
        computed ? List.of("a product that has been computed") : operand.node().explain();
    lines.add(label + own.get(0) + (operand.isTransposed() ? ", transposed" : ""));
    own.stream().skip(1).forEach(line -> lines.add("    " + line));
  }

  @Override
  void onRetained() {
    if (outcome == null) {
      operands.addAll(List.of(left.lease(), right.lease()));
    }
  }

  @Override
  void onReleased() {
    releaseOperands();
    Outcome done = outcome;
    if (done != null) {
      done.stored.store().evict();
    }
  }

  private void releaseOperands() {
    for (Lease lease = operands.poll(); lease != null; lease = operands.poll()) {
      lease.close();
    }
  }
}
