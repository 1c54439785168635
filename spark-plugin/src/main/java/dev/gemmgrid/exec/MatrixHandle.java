package dev.gemmgrid.exec;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.expr.Expression;
import dev.gemmgrid.spark.Failures;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What a user's matrix holds: an expression, and a lease on it until it is closed or collected. */
public final class MatrixHandle {
  private record Held(Expression expression, Lease lease) {}

  private @Nullable Held held;

  public MatrixHandle(Expression expression) {
    held = new Held(expression, new Lease(expression));
  }

  public synchronized Expression expression() {
    if (held == null) {
      throw new GemmGridException("This matrix has been closed.");
    }
    return held.expression;
  }

  /** With leases of its own, since the matrices may be closed or collected meanwhile. */
  public static <T> T read(List<MatrixHandle> handles, Function<List<Expression>, T> reader) {
    List<Held> all = new ArrayList<>();
    try {
      handles.forEach(handle -> all.add(handle.borrow()));
      return reader.apply(all.stream().map(Held::expression).toList());
    } finally {
      all.forEach(borrowed -> borrowed.lease.close());
    }
  }

  /** Runs an action that may start jobs, again if executors were lost. */
  public <T> T use(Function<Expression, T> action) {
    return act(List.of(this), one -> action.apply(one.get(0)));
  }

  public static void persist(List<MatrixHandle> handles) {
    act(
        handles,
        all -> {
          Actions.persist(all);
          return all;
        });
  }

  public synchronized void close() {
    if (held != null) {
      held.lease.close();
      held = null;
    }
  }

  private static <T> T act(List<MatrixHandle> handles, Function<List<Expression>, T> action) {
    return read(
        handles,
        all ->
            Failures.unwrapped(
                () -> {
                  T result = Recovery.run(all, () -> action.apply(all));
                  for (int number = 0; number < all.size(); number++) {
                    Expression old = all.get(number);
                    if (History.isLong(old)) {
                      handles
                          .get(number)
                          .replace(old, Recovery.run(all, () -> History.shorten(old)));
                    }
                  }
                  return result;
                }));
  }

  private synchronized Held borrow() {
    return new Held(expression(), new Lease(expression()));
  }

  private synchronized void replace(Expression old, Expression shorter) {
    Held before = held;
    if (!shorter.equals(old)) {
      var lease = new Lease(shorter);
      if (before != null && before.expression.equals(old)) {
        held = new Held(shorter, lease);
        lease = before.lease;
      }
      lease.close();
    }
  }
}
