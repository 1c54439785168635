package dev.gemmgrid.exec.job;

import dev.gemmgrid.cluster.MemoryShortage;
import dev.gemmgrid.cluster.Rank;
import dev.gemmgrid.cluster.Residents;
import dev.gemmgrid.layout.RowOwners;
import dev.gemmgrid.plan.JobMatrix;
import dev.gemmgrid.plan.builder.MatrixPlaces;
import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Retained;
import dev.gemmgrid.spark.Blocks;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Shares a rank's device memory between a job's program, which comes first, and persisted copies.
 */
final class RankMemory implements MatrixPlaces, AutoCloseable {
  /** CUDA takes memory of its own as it loads kernels, and NCCL as it first reaches a peer. */
  private static final long GPU_RESERVE_BYTES = 512 << 20;

  private final Job job;
  private final Rank rank;
  private final Map<Integer, RowOwners> owners;
  private final Map<Integer, Residence> residences = new HashMap<>();
  private final List<Residents.Copy> fresh = new ArrayList<>();
  private final Predicate<Blocks> unused;

  RankMemory(Job job, Rank rank, Map<Integer, RowOwners> owners) {
    this.job = job;
    this.rank = rank;
    this.owners = owners;
    this.unused =
        marker -> job.markers().values().stream().noneMatch(used -> used.id() == marker.id());
    if (!makeRoom(job.memory().planned(), unused)) {
      makeRoom(job.memory().planned(), marker -> true);
    }
  }

  @Override
  public void onEachOp() {
    rank.watch().check();
    rank.watch().progress();
  }

  @Override
  public RowOwners owners(JobMatrix input) {
    return Objects.requireNonNull(owners.get(input.id()));
  }

  @Override
  public @Nullable Residence residence(JobMatrix input) {
    Blocks marker = job.markers().get(input.id());
    Residents.Copy copy = marker == null ? null : rank.residents().find(marker);
    return copy == null
        ? null
        : residences.computeIfAbsent(
            input.id(),
            id ->
                new Residence(
                    Buffer.over(copy.memory(), "resident" + id, input.type()), copy.rows()));
  }

  @Override
  public @Nullable Buffer retain(JobMatrix result, Indices rows) {
    Blocks marker = job.markers().get(result.id());
    long cells = rows.size() * result.cols();
    long bytes = cells * result.type().bytes();
    if (marker == null || !makeRoom(job.memory().planned() + bytes, unused)) {
      return null;
    }
    Retained memory = rank.device().retain(result.type(), cells);
    fresh.add(new Residents.Copy(marker, memory, rows, bytes));
    return Buffer.over(memory, "resident" + result.id(), result.type());
  }

  /** Throws a {@link MemoryShortage} if a program of this size cannot run. */
  void require(long bytes) {
    if (!makeRoom((double) bytes, unused)) {
      throw new MemoryShortage(rank.device().name(), (double) bytes, available());
    }
  }

  /** Once the program has filled them. Returns the rows that are on the device, by matrix. */
  Map<Integer, Indices> keepResults() {
    while (!fresh.isEmpty()) {
      rank.residents().add(fresh.remove(0));
    }
    Map<Integer, Indices> rows = new HashMap<>();
    job.markers()
        .forEach(
            (id, marker) -> {
              Residents.Copy copy = rank.residents().find(marker);
              if (copy != null) {
                rows.put(id, copy.rows());
              }
            });
    return rows;
  }

  private boolean makeRoom(double bytes, Predicate<Blocks> mayGo) {
    boolean evicted = true;
    while (evicted && available() < bytes) {
      evicted = rank.residents().evictOne(mayGo);
    }
    return evicted;
  }

  private double available() {
    double taken =
        (double) (rank.residents().bytes() + fresh.stream().mapToLong(Residents.Copy::bytes).sum());
    long free = rank.device().freeBytes();
    long reserve = rank.seat().gpu() == null ? 0 : Math.min(GPU_RESERVE_BYTES, free / 4);
    return Math.max(0, Math.min(job.memory().limit() - taken, (double) (free - reserve)));
  }

  @Override
  public void close() {
    fresh.forEach(copy -> copy.memory().close());
  }
}
