package dev.gemmgrid.runtime.rank;

import dev.gemmgrid.algorithm.Product;
import dev.gemmgrid.program.Collectives;
import dev.gemmgrid.program.Device;
import dev.gemmgrid.program.Host;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Program;
import dev.gemmgrid.program.Runner;
import dev.gemmgrid.program.Timeline;
import dev.gemmgrid.program.Watch;
import dev.gemmgrid.runtime.spark.Blocks;
import dev.gemmgrid.runtime.store.ResultWriter;
import dev.gemmgrid.runtime.store.Shard;
import dev.gemmgrid.runtime.store.ShardWriter;
import dev.gemmgrid.runtime.store.StoreReader;
import java.util.List;
import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;

/** One rank's part of a product, from the operands' slabs to the result's. */
final class RankWork {
  private final Job job;
  private final Blocks result;
  private final TaskContext task;
  private final List<Shard> shardsOfA;
  private final List<Shard> shardsOfB;

  /** Reads the handles anew, since an earlier stage may have run again. */
  RankWork(Job job, Blocks result, TaskContext task) {
    this.job = job;
    this.result = result;
    this.task = task;
    this.shardsOfA = job.a().store().shards(task);
    this.shardsOfB = job.b().store().shards(task);
  }

  static Watch watch(Job job, TaskContext task) {
    return new Watch(job.timeout(), task::killTaskIfInterrupted);
  }

  /** The product, with the rows held as they are now by ranks on these seats. */
  Product product(List<Seat> seats) {
    return job.product(job.a().holders(shardsOfA, seats), job.b().holders(shardsOfB, seats));
  }

  Shard run(
      Product product, int rank, Device device, @Nullable Collectives collectives, Watch watch) {
    long start = System.nanoTime();
    Program program = job.plan().program(product, rank);
    var slabs = new ShardWriter(result, job.slabLimit(), task);
    var writer = new ResultWriter(program, slabs, job.resultType(), job.n());
    watch.progress();
    Timeline timeline = Runner.run(program, device, collectives, host(writer), watch);
    double seconds = (System.nanoTime() - start) / 1e9;
    String executor = slabs.origin().place().executorId();
    return writer.finish(new RankStats(rank, executor, device.name(), seconds, timeline, program));
  }

  private Host host(ResultWriter writer) {
    List<Factor> factors = List.of(job.a(), job.b());
    List<StoreReader> readers =
        List.of(
            new StoreReader(job.a().store(), shardsOfA, "the left operand"),
            new StoreReader(job.b().store(), shardsOfB, "the right operand"));
    return new Host() {
      @Override
      public Reader reader(Op.Upload op) {
        Factor factor = factors.get(op.matrix());
        return readers
            .get(op.matrix())
            .tile(
                factor.rows().select(op.rows()),
                factor.cols().select(op.cols()),
                op.target().type());
      }

      @Override
      public Writer writer(Op.Download op) {
        return writer.writer(op);
      }
    };
  }
}
