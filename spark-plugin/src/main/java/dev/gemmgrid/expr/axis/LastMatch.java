package dev.gemmgrid.expr.axis;

import java.io.Serializable;
import java.lang.ref.SoftReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** How some ids last met others. A loop asks the same at each step, and a match sorts or joins. */
public final class LastMatch implements Serializable {
  private static final long serialVersionUID = 1L;

  private record Known(Object question, Object answer) {}

  /** Soft, since it holds on to the other ids. */
  private transient volatile @Nullable SoftReference<Known> last;

  <T> T get(Object question, Class<T> type, Supplier<T> matcher) {
    SoftReference<Known> kept = last;
    Known known = kept == null ? null : kept.get();
    if (known == null || !type.isInstance(known.answer) || !known.question.equals(question)) {
      known = new Known(question, matcher.get());
      last = new SoftReference<>(known);
    }
    return type.cast(known.answer);
  }
}
