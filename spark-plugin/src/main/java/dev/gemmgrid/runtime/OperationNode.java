package dev.gemmgrid.runtime;

import dev.gemmgrid.runtime.axis.ShuffledIds;
import dev.gemmgrid.runtime.rank.RankStage;
import dev.gemmgrid.runtime.store.Literal;
import dev.gemmgrid.runtime.store.Stored;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The state of a matrix that is computed from others. */
final class OperationNode extends Node {
  /** What a job has made of it. */
  record Outcome(Stored stored, @Nullable Literal literal, Run run, int depth) {}

  private volatile @Nullable Resolved resolved;
  private volatile boolean isRewritten;
  private volatile @Nullable Outcome outcome;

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

  @Override
  boolean isStored() {
    return outcome != null;
  }

  @Override
  Stored slabs() {
    return Objects.requireNonNull(outcome).stored;
  }

  @Nullable Outcome outcome() {
    return outcome;
  }

  @Override
  @Nullable Literal literal() {
    Outcome done = outcome;
    return done == null ? null : done.literal;
  }

  @Override
  @Nullable Run run() {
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
      made.stored.store().evict();
    } else {
      outcome = made;
    }
  }

  /** Forgets a result that Spark could not make again on the executors that are left. */
  synchronized boolean forgetIfStranded() {
    Outcome done = outcome;
    if (done == null || !RankStage.isStranded(done.stored.store().handles())) {
      return false;
    }
    outcome = null;
    done.stored.store().evict();
    return true;
  }

  @Override
  void evict() {
    Outcome done = outcome;
    if (done != null) {
      done.stored.store().evict();
    }
  }
}
