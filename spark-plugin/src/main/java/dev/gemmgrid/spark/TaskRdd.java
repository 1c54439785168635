package dev.gemmgrid.spark;

import dev.gemmgrid.spark.compat.SeqOverrides;
import dev.gemmgrid.spark.compat.SparkCompat;
import java.io.Serializable;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.Dependency;
import org.apache.spark.OneToOneDependency;
import org.apache.spark.Partition;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.scheduler.ExecutorCacheTaskLocation;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.Seq;
import scala.runtime.AbstractFunction2;

/**
 * An RDD with one task for each input, placed where that input wishes. Every task may read any part
 * of the shuffles that the RDD depends on.
 */
public final class TaskRdd<I extends Serializable, T> extends RDD<T> implements SeqOverrides {
  private static final long serialVersionUID = 1L;

  /** What a task does. */
  public interface Work<I, T> extends Serializable {
    Iterator<T> run(I input, TaskContext context);
  }

  /** A task's input, and the location that it prefers, as from {@link #onExecutor}. */
  public record Task<I extends Serializable>(I input, @Nullable String location) {}

  private record Slot(int index, Serializable input) implements Partition {}

  private final transient List<Task<I>> tasks;
  private final transient List<Dependency<?>> parents;
  private final Work<I, T> work;

  public TaskRdd(
      SparkContext context,
      String name,
      List<Task<I>> tasks,
      List<RecordShuffle> shuffles,
      Class<T> type,
      Work<I, T> work) {
    // The other constructor takes a Seq. This parent is dropped by getDependencies.
    super(context.emptyRDD(SparkCompat.classTag(type)), SparkCompat.classTag(type));
    this.tasks = tasks;
    List<RecordShuffle> distinct = shuffles.stream().distinct().toList();
    this.parents =
        distinct.size() == 1
            ? List.of(distinct.get(0).dependency())
            : distinct.stream()
                .<Dependency<?>>map(shuffle -> via(context, shuffle, tasks.size()))
                .toList();
    this.work = work;
    setName("gemmgrid " + name);
  }

  /** Spark refuses an RDD with two barrier parents, even behind shuffles, but not two of these. */
  private static Dependency<?> via(SparkContext context, RecordShuffle shuffle, int tasks) {
    Work<Integer, Object> nothing = (number, task) -> Collections.emptyIterator();
    return new OneToOneDependency<>(
        new TaskRdd<>(
            context, "handles", numbered(tasks), List.of(shuffle), Object.class, nothing));
  }

  public static String onExecutor(String host, String executorId) {
    return new ExecutorCacheTaskLocation(host, executorId).toString();
  }

  /** Runs tasks that each answer once, and returns their answers in order. */
  public static <I extends Serializable, T extends Serializable> List<T> ask(
      SparkContext context,
      String name,
      List<Task<I>> tasks,
      List<RecordShuffle> shuffles,
      Class<T> type,
      Question<I, T> question) {
    Work<I, byte[]> work =
        (input, task) -> List.of(Serial.write(question.answer(input, task))).iterator();
    var answers = new TaskRdd<>(context, name, tasks, shuffles, byte[].class, work);
    Object all =
        JobNames.during(
            context,
            name,
            () -> context.runJob(answers, new OnlyAnswer(), SparkCompat.classTag(byte[].class)));
    return Stream.of((byte[][]) all).map(bytes -> Serial.read(bytes, type)).toList();
  }

  /** A class, since Spark takes milliseconds to inspect the bytecode of a lambda. */
  private static final class OnlyAnswer
      extends AbstractFunction2<TaskContext, scala.collection.Iterator<byte[]>, byte[]>
      implements Serializable {
    private static final long serialVersionUID = 1L;

    @Override
    public byte[] apply(TaskContext context, scala.collection.Iterator<byte[]> answers) {
      return answers.next();
    }
  }

  /** What a task of {@link #ask} does. */
  public interface Question<I, T> extends Serializable {
    T answer(I input, TaskContext context);
  }

  /** Tasks numbered from 0 that may run anywhere. */
  public static List<Task<Integer>> numbered(int count) {
    return IntStream.range(0, count).mapToObj(number -> new Task<>(number, null)).toList();
  }

  @Override
  public Partition[] getPartitions() {
    return IntStream.range(0, tasks.size())
        .mapToObj(index -> new Slot(index, tasks.get(index).input()))
        .toArray(Partition[]::new);
  }

  @Override
  public Seq<Dependency<?>> getDependencies() {
    return SparkCompat.seq(parents);
  }

  @Override
  public Seq<String> getPreferredLocations(Partition partition) {
    String location = tasks.get(partition.index()).location();
    return SparkCompat.seq(location == null ? List.of() : List.of(location));
  }

  @Override
  @SuppressWarnings("unchecked")
  public scala.collection.Iterator<T> compute(Partition partition, TaskContext context) {
    return SparkCompat.toScala(work.run((I) ((Slot) partition).input(), context));
  }
}
