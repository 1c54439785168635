package dev.gemmgrid.integration;

import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;

/** Counts what Spark is asked to run, by members that Spark hides from Scala but not from Java. */
public final class Scheduler {
  private Scheduler() {}

  public static int jobsStartedBy(SparkContext context, Runnable work) {
    int before = context.dagScheduler().numTotalJobs();
    work.run();
    return context.dagScheduler().numTotalJobs() - before;
  }

  public static int barrierStagesStartedBy(SparkContext context, Runnable work)
      throws TimeoutException {
    AtomicInteger stages = new AtomicInteger();
    SparkListener counter =
        new SparkListener() {
          @Override
          public void onStageSubmitted(SparkListenerStageSubmitted event) {
            if (event.stageInfo().rddInfos().exists(rdd -> rdd.isBarrier())) {
              stages.incrementAndGet();
            }
          }
        };
    context.listenerBus().waitUntilEmpty();
    context.addSparkListener(counter);
    try {
      work.run();
      context.listenerBus().waitUntilEmpty();
    } finally {
      context.removeSparkListener(counter);
    }
    return stages.get();
  }
}
