package dev.gemmgrid.exec.job;

import dev.gemmgrid.cluster.Rank;
import dev.gemmgrid.layout.RowOwners;
import dev.gemmgrid.metrics.RankMeter;
import dev.gemmgrid.op.Schedule;
import dev.gemmgrid.plan.JobMatrix;
import dev.gemmgrid.program.CompressedLines;
import dev.gemmgrid.program.DeviceRows;
import dev.gemmgrid.program.Host;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Program;
import dev.gemmgrid.program.Runner;
import dev.gemmgrid.program.Timeline;
import dev.gemmgrid.spark.Blocks;
import dev.gemmgrid.spark.RecordShuffle.Channel;
import dev.gemmgrid.spark.RecordShuffle.Entry;
import dev.gemmgrid.store.DeviceReader;
import dev.gemmgrid.store.ListWriter;
import dev.gemmgrid.store.Literal;
import dev.gemmgrid.store.ResultWriter;
import dev.gemmgrid.store.Shard;
import dev.gemmgrid.store.ShardWriter;
import dev.gemmgrid.store.Store;
import dev.gemmgrid.store.StoreReader;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/** One rank's part of a job, from the operands' slabs to the results'. */
final class RankWork implements Host {

  private final Job job;
  private final Map<Integer, Blocks> resultBlocks;
  private final Rank rank;
  private final Map<Integer, RowOwners> owners = new HashMap<>();
  private final Map<Integer, StoreReader> readers = new HashMap<>();
  private final Map<Integer, DeviceReader> deviceReaders = new HashMap<>();
  private final Map<Integer, ResultWriter> writers = new HashMap<>();
  private final Map<Integer, ListWriter> lists = new HashMap<>();
  private final Map<Integer, Literal> literals = new HashMap<>();
  private final LongAdder bytesUploaded = new LongAdder();

  /**
   * Reads the handles anew, since an earlier stage may have run again.
   *
   * @param resultBlocks for the results that go into slabs; the others go to the driver
   */
  RankWork(Job job, Map<Integer, Blocks> resultBlocks, boolean barrier, Rank rank) {
    this.job = job;
    this.resultBlocks = resultBlocks;
    this.rank = rank;
    String uuid = rank.seat().gpuUuid();
    job.inputs()
        .forEach(
            (id, input) -> {
              Store store = input.store();
              List<Shard> shards = store == null ? List.of() : store.shards(rank.task());
              if (store != null) {
                readers.put(id, new StoreReader(store, shards, input.name()));
                deviceReaders.put(id, new DeviceReader(store, shards, input.name(), uuid));
              }
              // Spark reruns ordinary tasks one by one, so their shares of the rows cannot change.
              owners.put(
                  id,
                  barrier && input.followsSlabs()
                      ? Uploaders.of(shards, rank.seats())
                      : input.owners());
            });
  }

  List<Entry> run(RankMeter meter) {
    long start = System.nanoTime();
    long replays = rank.device().replays();
    double emulated = rank.device().emulatedFlops();
    try (var memory = new RankMemory(job, rank, owners, resultBlocks.keySet())) {
      Schedule.Recording recording = job.schedule().record(rank.number(), memory, this);
      Program program = rank.agreeOn(recording.program(), job.hints());
      memory.require(program.bytes());
      for (JobMatrix result : job.resultsOnHost()) {
        if (!resultBlocks.containsKey(result.id())) {
          literals.put(result.id(), Literal.blank(result.type(), result.rows(), result.cols()));
        } else if (program.ops(Op.Listing.class).anyMatch(op -> op.matrix() == result.id())) {
          lists.put(result.id(), new ListWriter(shardWriter(result), (int) result.cols()));
        } else if (!memory.isAlone(result)) {
          writers.put(result.id(), writer(result, recording));
        }
      }
      rank.watch().progress();
      Timeline timeline =
          Runner.run(
              program, rank.device(), rank.collectives(), rank.meeting(), this, rank.watch());

      List<Entry> entries = new ArrayList<>();
      writers.values().forEach(writer -> entries.add(new Entry(Channel.HANDLES, writer.finish())));
      lists.values().forEach(list -> entries.add(new Entry(Channel.HANDLES, list.finish())));
      job.resultsOnHost().stream()
          .filter(memory::isAlone)
          .map(result -> memory.asSlabs(result, shardWriter(result)))
          .forEach(shard -> entries.add(new Entry(Channel.HANDLES, shard)));
      var stats =
          new RankStats(
              rank.number(),
              rank.seat().executorId(),
              rank.seat().name(),
              rank.device().name(),
              (System.nanoTime() - start) / 1e9,
              timeline,
              RankStats.Work.of(program, timeline, bytesUploaded.sum()),
              rank.device().replays() - replays,
              rank.device().emulatedFlops() - emulated,
              memory.keepResults());
      meter.add(stats.usage(rank.seat().gpu() != null));
      entries.add(new Entry(Channel.REPORTS, new RankReport(stats, ownRows(recording))));
      return entries;
    } finally {
      deviceReaders.values().forEach(DeviceReader::close);
    }
  }

  private Map<Integer, RankReport.Rows> ownRows(Schedule.Recording recording) {
    Map<Integer, RankReport.Rows> own = new HashMap<>();
    literals.forEach(
        (id, whole) -> {
          Indices rows = Indices.concat(recording.strips().getOrDefault(id, List.of()));
          own.put(
              id,
              new RankReport.Rows(
                  rows, whole.read(rows, Indices.range(0, whole.cols()), whole.type())));
        });
    return own;
  }

  private ResultWriter writer(JobMatrix result, Schedule.Recording recording) {
    return new ResultWriter(
        recording.strips().getOrDefault(result.id(), List.of()),
        recording
            .program()
            .ops(Op.Download.class)
            .filter(op -> op.matrix() == result.id())
            .toList(),
        shardWriter(result),
        result.type(),
        (int) result.cols(),
        result.density() * result.cols());
  }

  private ShardWriter shardWriter(JobMatrix result) {
    return new ShardWriter(
        Objects.requireNonNull(resultBlocks.get(result.id())), job.slabLimit(), rank.task());
  }

  @Override
  public void append(Op.Listing op, double[] cells) {
    Objects.requireNonNull(lists.get(op.matrix())).append(cells);
  }

  @Override
  public @Nullable DeviceRows deviceRows(Op.Upload op) {
    DeviceReader reader = deviceReaders.get(op.matrix());
    return reader == null ? null : reader.find(op.rows());
  }

  @Override
  public Reader reader(Op.Upload op) {
    bytesUploaded.add(op.target().bytes());
    Job.Input input = Objects.requireNonNull(job.inputs().get(op.matrix()));
    if (input.literal() != null) {
      return input.literal().tile(op.rows(), op.cols(), op.target().type(), input.name());
    }
    return Objects.requireNonNull(readers.get(op.matrix()))
        .tile(op.rows(), op.cols(), op.target().type());
  }

  @Override
  public CompressedLines lines(int matrix, Indices rows, Indices cols, boolean byColumns) {
    return Objects.requireNonNull(readers.get(matrix)).lines(rows, cols, byColumns);
  }

  @Override
  public Writer writer(Op.Download op) {
    Literal literal = literals.get(op.matrix());
    return literal != null
        ? literal.writer(op)
        : Objects.requireNonNull(writers.get(op.matrix())).writer(op);
  }
}
