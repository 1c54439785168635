package dev.gemmgrid.spark.compat;

import java.lang.reflect.Field;
import java.util.Timer;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.spark.BarrierCoordinator;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.TaskSchedulerImpl;
import org.slf4j.LoggerFactory;

/**
 * In early releases of Spark 3.5, the first {@code allGather} of a barrier stage starts a timer
 * whose thread is no daemon and is never stopped, so that the driver's JVM cannot exit.
 */
public final class BarrierTimer {
  private static final String TIMER = "org$apache$spark$BarrierCoordinator$$timer";

  private BarrierTimer() {}

  /** Puts a daemon in its place. Spark 4 has no such timer. */
  public static void makeDaemon(SparkContext context) {
    Field timer = FieldUtils.getField(BarrierCoordinator.class, TIMER, /* forceAccess= */ true);
    if (timer == null
        || timer.getType() != Timer.class
        || !(context.taskScheduler() instanceof TaskSchedulerImpl scheduler)) {
      return;
    }
    // Spark makes the coordinator under this lock, and the timer when it is first asked for.
    synchronized (scheduler) {
      try {
        MethodUtils.invokeMethod(scheduler, /* forceAccess= */ true, "maybeInitBarrierCoordinator");
        var old = (Timer) MethodUtils.invokeMethod(scheduler.barrierCoordinator(), TIMER);
        timer.set(scheduler.barrierCoordinator(), new Timer("barrier-timer", /* isDaemon= */ true));
        old.cancel();
      } catch (ReflectiveOperationException e) {
        LoggerFactory.getLogger(BarrierTimer.class).debug("This Spark keeps its own timer", e);
      }
    }
  }
}
