package dev.gemmgrid.cli;

import java.io.PrintWriter;
import java.util.Locale;
import java.util.Timer;
import java.util.TimerTask;
import java.util.function.Supplier;
import org.apache.spark.SparkStageInfo;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.JavaSparkStatusTracker;
import org.apache.spark.sql.SparkSession;

/** One line on a terminal that says what is going on and how far its tasks are, then vanishes. */
final class Progress {
  private static final String CLEAR_LINE = "\r\033[K";
  private static final int BAR_WIDTH = 24;
  private static final long PERIOD_MILLIS = 200;

  private final JavaSparkStatusTracker status;
  private final PrintWriter out;
  private final boolean shown;

  Progress(SparkSession session, PrintWriter out, boolean shown) {
    this.status = JavaSparkContext.fromSparkContext(session.sparkContext()).statusTracker();
    this.out = out;
    this.shown = shown;
  }

  /** Java can tell only whether all streams are terminals, so bin/gemmgrid tells it of stderr. */
  static boolean onTerminal() {
    String told = System.getProperty("gemmgrid.terminal");
    return told == null ? hasConsole() : Boolean.parseBoolean(told);
  }

  static String line(String activity, int done, int tasks, double seconds) {
    int filled = tasks == 0 ? 0 : (int) ((long) BAR_WIDTH * Math.min(done, tasks) / tasks);
    String bar = "=".repeat(filled) + " ".repeat(BAR_WIDTH - filled);
    return activity
        + (tasks == 0 ? "" : " [" + bar + "] " + done + "/" + tasks + " tasks")
        + String.format(Locale.ROOT, " %.0f s", seconds);
  }

  <T> T during(String activity, Supplier<T> work) {
    if (!shown) {
      return work.get();
    }
    Timer timer = new Timer("gemmgrid-progress", true);
    Painter painter = new Painter(activity);
    timer.schedule(painter, PERIOD_MILLIS, PERIOD_MILLIS);
    try {
      return work.get();
    } finally {
      timer.cancel();
      painter.erase();
    }
  }

  void during(String activity, Runnable work) {
    during(
        activity,
        () -> {
          work.run();
          return activity;
        });
  }

  /** Java 22 to 24 give a console even where there is no terminal. */
  @SuppressWarnings("SystemConsoleNull")
  private static boolean hasConsole() {
    int java = Runtime.version().feature();
    return (java < 22 || java > 24) && System.console() != null;
  }

  private final class Painter extends TimerTask {
    private final String activity;
    private final long start = System.nanoTime();
    private boolean erased;

    Painter(String activity) {
      this.activity = activity;
    }

    @Override
    public synchronized void run() {
      if (erased) {
        return;
      }
      int done = 0;
      int tasks = 0;
      for (int id : status.getActiveStageIds()) {
        SparkStageInfo stage = status.getStageInfo(id);
        if (stage != null) {
          done += stage.numCompletedTasks();
          tasks += stage.numTasks();
        }
      }
      out.print(CLEAR_LINE + line(activity, done, tasks, (System.nanoTime() - start) / 1e9));
      out.flush();
    }

    synchronized void erase() {
      erased = true;
      out.print(CLEAR_LINE);
      out.flush();
    }
  }
}
