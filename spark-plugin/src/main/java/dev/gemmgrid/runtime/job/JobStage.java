package dev.gemmgrid.runtime.job;

import dev.gemmgrid.algorithm.Matrix;
import dev.gemmgrid.algorithm.Schedule;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.runtime.metrics.RankMeter;
import dev.gemmgrid.runtime.rank.Application;
import dev.gemmgrid.runtime.rank.Backend;
import dev.gemmgrid.runtime.rank.Lineup;
import dev.gemmgrid.runtime.rank.RankStage;
import dev.gemmgrid.runtime.rank.StageTerms;
import dev.gemmgrid.runtime.spark.Blocks;
import dev.gemmgrid.runtime.spark.JobNames;
import dev.gemmgrid.runtime.spark.RecordShuffle;
import dev.gemmgrid.runtime.store.Literal;
import dev.gemmgrid.runtime.store.Shard;
import dev.gemmgrid.runtime.store.Store;
import dev.gemmgrid.runtime.store.StoreReader;
import dev.gemmgrid.runtime.store.Stored;
import java.io.Serializable;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;

/** Runs a job as a stage of ranks, and gathers what they have made. */
public final class JobStage {
  /** A range comes back with its job, whatever the settings. */
  private static final long FEW_BYTES = 2 * Double.BYTES;

  /**
   * What a job made: the results that went to the host, and what each rank did, in order.
   *
   * @param literals the cells of those results that are small
   */
  public record Outcome(
      Map<Integer, Stored> results, Map<Integer, Literal> literals, List<RankStats> ranks) {}

  private record Summary(List<Shard> shards, Map<Integer, Literal> literals, List<RankStats> ranks)
      implements Serializable {}

  private final Job job;
  private final Schedule schedule;

  public JobStage(Job job) {
    this.job = job;
    this.schedule = job.schedule();
  }

  /**
   * Results of up to {@code literalBytes} come back with the job, which saves one to fetch them.
   */
  public Outcome run(Application application, Lineup lineup, StageTerms terms, long literalBytes) {
    SparkContext context = SparkContext.getOrCreate();
    var meter = new RankMeter(context);
    Outcome outcome =
        JobNames.during(
            context, name(), () -> runStage(application, lineup, terms, meter, literalBytes));
    boolean onGpu = lineup.backend() == Backend.CUDA;
    meter.finish(outcome.ranks.stream().map(rank -> rank.usage(onGpu)).toList());
    return outcome;
  }

  /** Of several steps, the last stands for all. */
  private String name() {
    int steps = schedule.steps().size();
    Schedule.Step last = schedule.steps().get(steps - 1);
    return "%s (%s%s)"
        .formatted(
            last.operation().describe(),
            last.plan().algorithm(),
            steps == 1 ? "" : ", the last of " + steps + " steps");
  }

  private Outcome runStage(
      Application application,
      Lineup lineup,
      StageTerms terms,
      RankMeter meter,
      long literalBytes) {
    List<Matrix> toHost =
        schedule.steps().stream()
            .flatMap(step -> step.operation().results().stream())
            .filter(Matrix::onHost)
            .toList();
    Map<Integer, Blocks> blocks = new HashMap<>();
    toHost.forEach(result -> blocks.put(result.id(), application.newBlocks()));
    List<RecordShuffle> shuffles =
        job.inputs().values().stream()
            .flatMap(input -> Stream.ofNullable(input.store()))
            .map(Store::handles)
            .toList();
    Job sent = job;
    var stage =
        new RankStage(
            application,
            lineup,
            terms,
            "multiply on " + lineup.backend(),
            shuffles,
            toHost.size(),
            rank -> new RankWork(sent, blocks, terms.barrier(), rank).run(meter));
    Map<Integer, Store> stores = new HashMap<>();
    Map<Integer, Store> small = new HashMap<>();
    for (Matrix result : toHost) {
      Blocks own = Objects.requireNonNull(blocks.get(result.id()));
      var store =
          new Store(own, stage.output(), result.type(), result.rows(), (int) result.cols(), null);
      stores.put(result.id(), store);
      if (result.type().bytes() >= Float.BYTES
          && result.bytes() <= Math.max(literalBytes, FEW_BYTES)
          && result.bytes() > 0) {
        small.put(result.id(), store);
      }
    }
    Summary summary = summarize(stage, small, blocks);
    Map<Integer, Stored> results = new HashMap<>();
    stores.forEach(
        (id, store) ->
            results.put(
                id, new Stored(store, summary.shards.stream().filter(store::owns).toList())));
    return new Outcome(
        results,
        summary.literals,
        summary.ranks.stream().sorted(Comparator.comparingInt(RankStats::rank)).toList());
  }

  private static Map<Integer, Literal> read(Map<Integer, Store> stores, TaskContext task) {
    Map<Integer, Literal> literals = new HashMap<>();
    stores.forEach(
        (id, store) -> {
          byte[] cells =
              StoreReader.read(
                  store,
                  Indices.range(0, store.rows()),
                  Indices.range(0, store.cols()),
                  store.type(),
                  task);
          literals.put(id, Literal.of(store.type(), store.rows(), store.cols(), cells));
        });
    return literals;
  }

  private static Summary summarize(
      RankStage stage, Map<Integer, Store> small, Map<Integer, Blocks> blocks) {
    RecordShuffle output = stage.output();
    try {
      return stage.run(
          Summary.class,
          (unused, task) ->
              new Summary(
                  Store.readHandles(output, task),
                  read(small, task),
                  output.read(RecordShuffle.Channel.REPORTS, RankStats.class, task)));
    } catch (Exception failure) { // Scala throws checked exceptions undeclared.
      blocks.values().forEach(Blocks::removeAll);
      throw failure;
    }
  }
}
