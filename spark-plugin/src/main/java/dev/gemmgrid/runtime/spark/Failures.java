package dev.gemmgrid.runtime.spark;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.OverflowException;
import java.util.function.Supplier;
import org.apache.commons.lang3.exception.ExceptionUtils;

/** Brings our errors out of the exceptions that Spark wraps them in. */
public final class Failures {
  private Failures() {}

  /** Runs work that starts Spark jobs. A failure that is not ours passes unchanged. */
  public static <T> T unwrapped(Supplier<T> work) {
    try {
      return work.get();
    } catch (GemmGridException ours) {
      throw ours;
    } catch (Exception failure) { // Scala throws checked exceptions undeclared.
      for (Throwable cause : ExceptionUtils.getThrowableList(failure)) {
        if (cause instanceof GemmGridException
            || cause instanceof DeviceException
            || cause instanceof OverflowException) {
          throw new GemmGridException(String.valueOf(cause.getMessage()), failure);
        }
      }
      throw failure;
    }
  }

  /** Throws a checked exception where Java declares none, as Scala does. */
  @SuppressWarnings("unchecked")
  public static <E extends Throwable> RuntimeException undeclared(Throwable failure) throws E {
    throw (E) failure;
  }
}
