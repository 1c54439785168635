package dev.gemmgrid.integration;

import java.util.List;
import org.apache.spark.ExecutorAllocationClient;
import org.apache.spark.SparkContext;

/** The executors that have not been told to go, which Spark knows seconds before they are gone. */
public final class ActiveExecutors {
  private ActiveExecutors() {}

  public static List<String> of(SparkContext context) {
    var scheduler = (ExecutorAllocationClient) context.schedulerBackend();
    return Scheduler.executorIds(context).stream().filter(scheduler::isExecutorActive).toList();
  }
}
