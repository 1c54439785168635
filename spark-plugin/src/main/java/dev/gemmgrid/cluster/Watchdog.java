package dev.gemmgrid.cluster;

import dev.gemmgrid.program.Watch;
import dev.gemmgrid.spark.Blocks;
import dev.gemmgrid.spark.ThisJvm;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskKilledException;
import org.slf4j.LoggerFactory;

/**
 * Looks after a rank from another thread, for what the rank's own polling cannot see: the progress
 * of other ranks, and calls that do not return. A rank that will not stop is interrupted, and in
 * the end given up with its executor.
 */
final class Watchdog implements AutoCloseable {
  private static final ScheduledExecutorService TIMER = ThisJvm.daemonTimer("gemmgrid-watchdog");
  private static final long TICK_MILLIS = 250;
  private static final int PULSES_A_TIMEOUT = 4;

  /** A rank that polls comes first, since it can say what it waits for. */
  private static final Duration MARGIN = Duration.ofSeconds(5);

  private static final Duration BEFORE_INTERRUPT = Duration.ofSeconds(2);

  /** Kernels cannot be cancelled, so a rank gets its timeout to stop, within these bounds. */
  private static final Duration LEAST_GRACE = Duration.ofSeconds(10);

  private static final Duration MOST_GRACE = Duration.ofMinutes(2);

  private enum Phase {
    RUNNING,
    STOPPING,
    INTERRUPTED,
    GIVEN_UP
  }

  private final Watch watch;
  private final StageTerms terms;
  private final TaskContext task;
  private final Thread thread = Thread.currentThread();
  private final Future<?> ticks;
  private boolean closed;
  private boolean hasInterrupted;
  private Phase phase = Phase.RUNNING;

  /** Of the last pulse while the rank runs, and then of the order to stop. */
  private long since = System.nanoTime();

  /** On the task's thread, which must also close it. */
  Watchdog(Watch watch, StageTerms terms, TaskContext task) {
    this.watch = watch;
    this.terms = terms;
    this.task = task;
    this.ticks =
        TIMER.scheduleWithFixedDelay(this::tick, TICK_MILLIS, TICK_MILLIS, TimeUnit.MILLISECONDS);
  }

  private void tick() {
    try {
      if (phase == Phase.RUNNING) {
        lookForProgress();
      } else if (phase == Phase.STOPPING && hasPassed(BEFORE_INTERRUPT)) {
        phase = Phase.INTERRUPTED;
        interrupt();
      } else if (phase == Phase.INTERRUPTED && hasPassed(LEAST_GRACE)) {
        giveUpIfLate();
      }
    } catch (Exception unreachable) { // Scala throws checked exceptions undeclared.
      LoggerFactory.getLogger(Watchdog.class).warn("Could not reach the driver", unreachable);
    }
  }

  private void lookForProgress() {
    if (task.isInterrupted()) {
      watch.fail(new TaskKilledException());
    } else if (watch.isOverdue(MARGIN)) {
      StackTraceElement[] calls = thread.getStackTrace();
      watch.fail(
          new Watch.StalledException(
              "No progress for %d s in a call of %s"
                  .formatted(terms.timeout().toSeconds(), innermost(calls))));
    }
    if (watch.failure() != null) {
      phase = Phase.STOPPING;
      since = System.nanoTime();
    } else if (terms.barrier() && hasPassed(terms.timeout().dividedBy(PULSES_A_TIMEOUT))) {
      since = System.nanoTime();
      var own = new Protocol.Pulse(Protocol.GangId.of(task), watch.idleTime());
      watch.peersProgressed(((Protocol.Pulse) new Protocol().ask(own)).idleTime());
    }
  }

  /** The JDK's and Scala's frames say only that a thread waits. */
  private static String innermost(StackTraceElement[] calls) {
    return Arrays.stream(calls)
        .map(call -> call.getClassName() + "." + call.getMethodName())
        .filter(name -> !name.matches("(java|jdk|sun|scala)\\..*"))
        .findFirst()
        .orElse("the JVM");
  }

  private void giveUpIfLate() {
    if (hasPassed(terms.timeout()) || hasPassed(MOST_GRACE)) {
      var stuck =
          new Protocol.Stuck(
              Protocol.GangId.of(task), task.taskAttemptId(), Blocks.here().executorId());
      new Protocol().ask(stuck);
      phase = Phase.GIVEN_UP;
    }
  }

  private boolean hasPassed(Duration time) {
    return System.nanoTime() - since > time.toNanos();
  }

  private synchronized void interrupt() {
    if (!closed) {
      hasInterrupted = true;
      watch.interruptWorkers();
      thread.interrupt();
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    ticks.cancel(/* mayInterruptIfRunning= */ false);
    if (hasInterrupted) {
      // The task still has to check out.
      var unused = Thread.interrupted();
    }
  }
}
