package dev.gemmgrid.exec;

import dev.gemmgrid.cluster.RankStage;
import dev.gemmgrid.expr.Expression;
import dev.gemmgrid.expr.MatrixSchema;
import dev.gemmgrid.expr.Resolved;
import dev.gemmgrid.expr.axis.ShuffledIds;
import dev.gemmgrid.source.LiteralSource;
import dev.gemmgrid.store.Literal;
import dev.gemmgrid.store.Stored;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The state of a matrix that is computed from others. */
final class OperationNode extends Node {
  /** What a job has made of it: slabs, or else cells on the driver, which are a source in turn. */
  record Outcome(
      @Nullable Stored stored, @Nullable SourceNode onDriver, FinishedJob run, int depth) {
    Stored slabs() {
      return stored != null ? stored : Objects.requireNonNull(onDriver).slabs();
    }

    @Nullable Literal cells() {
      return onDriver == null ? null : onDriver.literal();
    }

    private void evict() {
      if (stored != null) {
        stored.store().evict();
      } else if (onDriver != null) {
        onDriver.evict();
      }
    }
  }

  private volatile @Nullable Resolved resolved;
  private volatile boolean isRewritten;
  private volatile @Nullable Outcome outcome;
  private volatile boolean travels;

  OperationNode(Expression expression) {
    super(expression);
  }

  /** Takes the first way to compute it, unless another thread was quicker. */
  synchronized void resolve(Resolved found) {
    if (resolved == null) {
      resolved = found;
      expression.remember(found.schema());
    }
  }

  Resolved resolved() {
    return Objects.requireNonNull(resolved);
  }

  void rewrite(Resolved other) {
    resolved = other;
    isRewritten = true;
  }

  boolean isRewritten() {
    return isRewritten;
  }

  /** Whether it is small enough to travel with the jobs that read it. */
  boolean isSmall() {
    MatrixSchema schema = expression.schema();
    return LiteralSource.suits(
        expression.session(), schema.storedRows(), schema.storedCols(), schema.type());
  }

  @Override
  boolean isStored() {
    return outcome != null;
  }

  @Override
  Stored slabs() {
    return Objects.requireNonNull(outcome).slabs();
  }

  @Nullable Outcome outcome() {
    return outcome;
  }

  @Override
  @Nullable Literal literal() {
    Outcome done = outcome;
    return done == null || !travels ? null : done.cells();
  }

  @Override
  @Nullable FinishedJob run() {
    Outcome done = outcome;
    return done == null ? null : done.run;
  }

  @Override
  int depth() {
    Outcome done = outcome;
    return done == null ? 0 : done.depth;
  }

  /** Ids that stayed in an operand's shuffle are the result's ids too. */
  @Override
  boolean needsInputs() {
    return outcome == null || expression.schema().rows().labels() instanceof ShuffledIds;
  }

  /** Takes what a job made for it, unless another thread's job was first. */
  synchronized void complete(Outcome made) {
    if (outcome != null) {
      made.evict();
    } else {
      travels = isSmall();
      outcome = made;
    }
  }

  /** Forgets a result that Spark could not make again on the executors that are left. */
  synchronized boolean forgetIfStranded() {
    Outcome done = outcome;
    if (done == null
        || done.stored == null
        || !RankStage.isStranded(done.stored.store().handles())) {
      return false;
    }
    outcome = null;
    done.evict();
    return true;
  }

  @Override
  void evict() {
    Outcome done = outcome;
    if (done != null) {
      done.evict();
    }
  }
}
