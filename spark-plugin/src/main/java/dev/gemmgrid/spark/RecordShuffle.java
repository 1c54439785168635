package dev.gemmgrid.spark;

import dev.gemmgrid.spark.compat.SparkCompat;
import java.io.Serializable;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.apache.spark.Dependency;
import org.apache.spark.HashPartitioner;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.serializer.JavaSerializer;
import scala.Tuple2;

/**
 * A shuffle of small records about the data, not of the data. It is enough for Spark to track
 * lineage and rerun the stage, and it ends a barrier stage's hold on what follows.
 */
public final class RecordShuffle implements Serializable {
  private static final long serialVersionUID = 1L;

  /** The kinds of record, which are read separately. */
  public enum Channel {
    HANDLES,
    IDS,
    REPORTS
  }

  /** What a task of the writing stage emits. */
  public static final class Entry implements Serializable {
    private static final long serialVersionUID = 1L;

    private final Channel channel;
    private final byte[] bytes;

    public Entry(Channel channel, Serializable value) {
      this(Serial.write(value), channel);
    }

    private Entry(byte[] bytes, Channel channel) {
      this.channel = channel;
      this.bytes = bytes;
    }

    /** The values of those in a channel. */
    public static <T> List<T> valuesOf(List<Entry> entries, Channel channel, Class<T> type) {
      return entries.stream()
          .filter(entry -> entry.channel == channel)
          .map(entry -> Serial.read(entry.bytes, type))
          .toList();
    }

    /** The bytes that it takes in the shuffle. */
    public int size() {
      return bytes.length;
    }
  }

  private final ShuffleDependency<?, ?, ?> dependency;

  private final transient AtomicInteger stores;

  /** The shuffle of a stage that fills a number of stores. */
  public RecordShuffle(RDD<Entry> entries, int stores) {
    this(entries, stores, UnaryOperator.identity());
  }

  /** The same, with a last RDD of the caller's, by which Spark schedules the stage. */
  public RecordShuffle(
      RDD<Entry> entries, int stores, UnaryOperator<RDD<Tuple2<Integer, byte[]>>> last) {
    this.stores = new AtomicInteger(stores);
    var writers = new Writers(entries.context());
    var shuffled =
        new ShuffledRDD<Integer, byte[], byte[]>(
            last.apply(pairs(entries, writers)),
            new HashPartitioner(Channel.values().length),
            SparkCompat.classTag(Integer.class),
            SparkCompat.classTag(byte[].class),
            SparkCompat.classTag(byte[].class));
    shuffled.setSerializer(new JavaSerializer(SparkEnv.get().conf()));
    dependency = (ShuffleDependency<?, ?, ?>) SparkCompat.dependencies(shuffled).get(0);
    Departures.watch(dependency, writers);
  }

  @SuppressWarnings("unchecked")
  private static RDD<Tuple2<Integer, byte[]>> pairs(RDD<Entry> entries, Writers writers) {
    return new StepRdd<>(
        entries,
        (Class<Tuple2<Integer, byte[]>>) (Class<?>) Tuple2.class,
        (input, task) -> {
          List<Tuple2<Integer, byte[]>> pairs = new ArrayList<>();
          input.forEachRemaining(entry -> pairs.add(new Tuple2<>(key(entry.channel), entry.bytes)));
          writers.add(task);
          return pairs.iterator();
        });
  }

  @SuppressWarnings("EnumOrdinal") // Never stored beyond the application.
  private static int key(Channel channel) {
    return channel.ordinal();
  }

  ShuffleDependency<?, ?, ?> dependency() {
    return dependency;
  }

  public int id() {
    return dependency.shuffleId();
  }

  /** The records of all writing tasks, in any order. */
  public <T> List<T> read(Channel channel, Class<T> type, TaskContext context) {
    return read(channel, 0, Integer.MAX_VALUE, type, context);
  }

  /** The records of the writing tasks {@code from} up to {@code to}, in any order. */
  public <T> List<T> read(Channel channel, int from, int to, Class<T> type, TaskContext context) {
    return Entry.valuesOf(read(key(channel), key(channel) + 1, from, to, context), channel, type);
  }

  /** The entries of all writing tasks and channels, in any order. */
  public List<Entry> readAll(TaskContext context) {
    return read(0, Channel.values().length, 0, Integer.MAX_VALUE, context);
  }

  @SuppressWarnings("EnumOrdinal") // Never stored beyond the application.
  private List<Entry> read(int firstKey, int endKey, int from, int to, TaskContext context) {
    var records =
        SparkEnv.get()
            .shuffleManager()
            .<Integer, byte[]>getReader(
                dependency.shuffleHandle(),
                from,
                to,
                firstKey,
                endKey,
                context,
                context.taskMetrics().createTempShuffleReadMetrics())
            .read();
    List<Entry> entries = new ArrayList<>();
    while (records.hasNext()) {
      var record = records.next();
      entries.add(new Entry(record._2(), Channel.values()[record._1()]));
    }
    return entries;
  }

  /**
   * Whether a test holds for the last RDD of this stage, or of an earlier one that Spark would read
   * to make what is missing of it. On the driver.
   */
  public boolean needsAny(Predicate<RDD<?>> test) {
    var tracker = (MapOutputTrackerMaster) SparkEnv.get().mapOutputTracker();
    Set<Integer> seen = new HashSet<>();
    Deque<Dependency<?>> open = new ArrayDeque<>(List.of(dependency));
    while (!open.isEmpty()) {
      Dependency<?> next = open.remove();
      RDD<?> rdd = next.rdd();
      if (next instanceof ShuffleDependency<?, ?, ?> shuffle) {
        if (test.test(rdd)) {
          return true;
        } else if (tracker.getNumAvailableOutputs(shuffle.shuffleId()) == rdd.getNumPartitions()) {
          continue;
        }
      }
      if (seen.add(rdd.id())) {
        open.addAll(SparkCompat.dependencies(rdd));
      }
    }
    return false;
  }

  /** Once all its stores are evicted, Spark must run the stage again if needed. On the driver. */
  public void release() {
    var tracker = (MapOutputTrackerMaster) SparkEnv.get().mapOutputTracker();
    if (stores.decrementAndGet() <= 0 && tracker.containsShuffle(id())) {
      tracker.unregisterAllMapAndMergeOutput(id());
    }
  }
}
