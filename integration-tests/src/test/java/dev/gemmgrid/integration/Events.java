package dev.gemmgrid.integration;

import java.util.List;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeoutException;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkFirehoseListener;
import org.apache.spark.scheduler.SparkListenerEvent;

/** What Spark tells its listeners. */
public final class Events {
  private static final long PATIENCE_MILLIS = 60_000;

  private Events() {}

  /** In order. Every listener has heard them by the time that this returns. */
  public static List<SparkListenerEvent> during(SparkContext context, Runnable work)
      throws TimeoutException {
    var events = new ConcurrentLinkedQueue<SparkListenerEvent>();
    var recorder =
        new SparkFirehoseListener() {
          @Override
          public void onEvent(SparkListenerEvent event) {
            events.add(event);
          }
        };
    context.listenerBus().waitUntilEmpty(PATIENCE_MILLIS);
    context.addSparkListener(recorder);
    try {
      work.run();
      context.listenerBus().waitUntilEmpty(PATIENCE_MILLIS);
    } finally {
      context.removeSparkListener(recorder);
    }
    return List.copyOf(events);
  }
}
