package dev.gemmgrid.spark;

import java.util.function.Supplier;
import org.apache.spark.SparkContext;
import org.apache.spark.util.CallSite;

/**
 * Names jobs and stages in Spark's UI through their call site, so the job group and description
 * stay the user's. A job takes the name when it starts, and a shuffle's stage when it is defined.
 */
public final class JobNames {
  private static final String PREFIX = "gemmgrid ";

  private JobNames() {}

  /** Names what this thread does in {@code work}. Within another name of ours, it adds to that. */
  public static <T> T during(SparkContext context, String name, Supplier<T> work) {
    String key = CallSite.SHORT_FORM();
    String outer = context.getLocalProperty(key);
    context.setLocalProperty(
        key, (outer != null && outer.startsWith(PREFIX) ? outer + ": " : PREFIX) + name);
    try {
      return work.get();
    } finally {
      context.setLocalProperty(key, outer);
    }
  }
}
