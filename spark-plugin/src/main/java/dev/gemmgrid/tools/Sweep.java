package dev.gemmgrid.tools;

import dev.gemmgrid.cluster.Rank;
import dev.gemmgrid.cluster.Seat;
import dev.gemmgrid.cluster.StageTerms;
import dev.gemmgrid.cuda.CudaDevice;
import dev.gemmgrid.cuda.loader.ProcessEnvironment;
import dev.gemmgrid.cuda.nccl.NcclCollectives;
import dev.gemmgrid.program.Collectives;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.Group;
import dev.gemmgrid.program.Watch;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.stream.LongStream;
import org.apache.spark.BarrierTaskContext;
import org.jspecify.annotations.Nullable;

/** One rank's run through all collectives, algorithms and sizes. All ranks run the same trials. */
final class Sweep {
  private static final long SMALLEST_BYTES = 8;
  private static final long SIZE_STEP = 4;

  /** Large messages are repeated less often, so that a trial moves about this much. */
  private static final long TRIAL_BYTES = 4L << 30;

  private static final int FEWEST_ITERATIONS = 2;

  /** The rest is for the communicators' own buffers. */
  private static final double MEMORY_SHARE = 0.5;

  /**
   * What a rank measured.
   *
   * @param inHost an all-gather among the ranks of a host, if it has several
   * @param betweenHosts an all-gather of one rank a host, while all the others do the same
   * @param usersAlgorithm the NCCL_ALGO that an executor had already
   */
  record Outcome(
      List<Seat> seats,
      List<Sample> samples,
      @Nullable Sample inHost,
      @Nullable Sample betweenHosts,
      @Nullable String usersAlgorithm)
      implements Serializable {}

  private final Rank rank;
  private final StageTerms terms;
  private final int iterations;
  private final Group everyone;
  private final Collectives standing;
  private final List<Long> sizes;

  Sweep(Rank rank, StageTerms terms, long mostBytes, int iterations) {
    this.rank = rank;
    this.terms = terms;
    this.iterations = iterations;
    this.everyone = Group.everyone(rank.seats().size());
    this.standing = Objects.requireNonNull(rank.collectives());
    long free =
        fromAll(Long.toString(rank.device().freeBytes())).stream()
            .mapToLong(Long::parseLong)
            .min()
            .orElseThrow();
    long room = (long) (MEMORY_SHARE * free / (terms.shareGpu() ? everyone.size() : 1));
    long largest = Math.max(smallestForAll(everyone.size()), Math.min(room, mostBytes));
    this.sizes =
        LongStream.iterate(SMALLEST_BYTES, bytes -> bytes <= largest, bytes -> bytes * SIZE_STEP)
            .boxed()
            .toList();
  }

  /** The first size that gives each of so many ranks a share. */
  static long smallestForAll(int ranks) {
    long bytes = SMALLEST_BYTES;
    while (bytes < (long) Float.BYTES * ranks) {
      bytes *= SIZE_STEP;
    }
    return bytes;
  }

  Outcome run() {
    List<Sample> samples = new ArrayList<>();
    for (Collective collective : Collective.values()) {
      samples.addAll(allSizes(collective, NcclAlgorithm.DEFAULT, standing));
    }
    String usersAlgorithm = null;
    if (rank.device() instanceof CudaDevice device) {
      usersAlgorithm = anyOf(ProcessEnvironment.get(NcclAlgorithm.VARIABLE).orElse(""));
      for (Collective collective : Collective.values()) {
        for (NcclAlgorithm algorithm : NcclAlgorithm.values()) {
          if (usersAlgorithm == null
              && algorithm != NcclAlgorithm.DEFAULT
              && algorithm.mayRun(collective)) {
            samples.addAll(forced(device, collective, algorithm));
          }
        }
      }
    }
    List<String> hosts = rank.seats().stream().map(Seat::host).toList();
    int hostCount = (int) hosts.stream().distinct().count();
    int perHost = hosts.size() / hostCount;
    boolean even = hosts.stream().allMatch(host -> Collections.frequency(hosts, host) == perHost);
    int place = rank.number() % perHost;
    return new Outcome(
        rank.seats(),
        samples,
        even ? link(new Group(rank.number() - place, 1, perHost)) : null,
        even ? link(new Group(place, perHost, hostCount)) : null,
        usersAlgorithm);
  }

  /** The samples from a communicator of their own, or none if NCCL does not offer the algorithm. */
  private List<Sample> forced(CudaDevice device, Collective collective, NcclAlgorithm algorithm) {
    String mine =
        rank.number() == 0 ? Base64.getEncoder().encodeToString(NcclCollectives.uniqueId()) : "";
    byte[] id = Base64.getDecoder().decode(Objects.requireNonNull(anyOf(mine)));
    Collectives own =
        NcclAlgorithm.connectWith(
            algorithm.setting(collective),
            () ->
                NcclCollectives.connect(
                    device,
                    id,
                    rank.number(),
                    everyone.size(),
                    terms.wiring().collectiveSms(),
                    false,
                    newWatch()));
    try {
      // A rank that is refused hangs up, which must not find another still connecting.
      fromAll("connected");
      if (!isOffered(collective, algorithm, own)) {
        return List.of();
      }
      List<Sample> samples = allSizes(collective, algorithm, own);
      fromAll("done");
      return samples;
    } finally {
      own.abort();
    }
  }

  /** NCCL accepts any algorithm for a communicator, and refuses it only at the first call. */
  private boolean isOffered(Collective collective, NcclAlgorithm algorithm, Collectives own) {
    String mine = "";
    try {
      measure(collective, algorithm, everyone, smallestForAll(everyone.size()), own);
    } catch (DeviceException failure) {
      mine = String.valueOf(failure.getMessage());
    }
    // One rank's refusal may reach another as a broken connection.
    List<String> failures = fromAll(mine).stream().filter(text -> !text.isEmpty()).toList();
    if (!failures.isEmpty()
        && failures.stream()
            .noneMatch(text -> text.matches("(?is).*(invalid usage|no algorithm).*"))) {
      throw new DeviceException(failures.get(0));
    }
    return failures.isEmpty();
  }

  private List<Sample> allSizes(
      Collective collective, NcclAlgorithm algorithm, Collectives collectives) {
    return sizes.stream()
        .filter(bytes -> collective.fitting(bytes / Float.BYTES, everyone.size()) > 0)
        .map(bytes -> measure(collective, algorithm, everyone, bytes, collectives))
        .toList();
  }

  private @Nullable Sample link(Group group) {
    return group.size() == 1
        ? null
        : measure(
            Collective.ALL_GATHER,
            NcclAlgorithm.DEFAULT,
            group,
            sizes.get(sizes.size() - 1),
            standing);
  }

  private Sample measure(
      Collective collective,
      NcclAlgorithm algorithm,
      Group group,
      long bytes,
      Collectives collectives) {
    long cells = collective.fitting(bytes / Float.BYTES, group.size());
    int repeats = (int) Math.min(iterations, Math.max(FEWEST_ITERATIONS, TRIAL_BYTES / bytes));
    double seconds =
        new Trial(collective, group, rank.number(), cells)
            .seconds(repeats, rank.device(), collectives, rank.meeting(), newWatch());
    return new Sample(collective, algorithm, group.size(), cells * Float.BYTES, seconds);
  }

  /** A watch stays failed, and a refused algorithm must not end the sweep. */
  private Watch newWatch() {
    return new Watch(
        terms.timeout(),
        () -> {
          rank.watch().progress();
          rank.watch().check();
        });
  }

  /** A text that is not empty, if any rank has one. */
  private static @Nullable String anyOf(String mine) {
    return fromAll(mine).stream().filter(text -> !text.isEmpty()).findFirst().orElse(null);
  }

  private static List<String> fromAll(String mine) {
    return List.of(BarrierTaskContext.get().allGather(mine));
  }
}
