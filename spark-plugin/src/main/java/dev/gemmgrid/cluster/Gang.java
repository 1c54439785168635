package dev.gemmgrid.cluster;

import dev.gemmgrid.cluster.Protocol.CheckIn;
import dev.gemmgrid.cluster.Protocol.Membership;
import dev.gemmgrid.cluster.Protocol.Reply;
import dev.gemmgrid.cuda.loader.Gpu;
import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The tasks of one attempt at a barrier stage, and the one verdict that they all get. */
final class Gang {
  private final Map<Long, CheckIn> members = new HashMap<>();
  private final Set<Long> ended = new HashSet<>();
  private final Map<Long, Reply> verdicts = new HashMap<>();
  private final Map<String, Map<Integer, Serializable>> topics = new HashMap<>();
  private @Nullable String failure;
  private long lastProgress = System.nanoTime();

  void join(CheckIn checkIn) {
    members.put(checkIn.taskId(), checkIn);
  }

  void leave(long taskId) {
    ended.add(taskId);
  }

  List<Long> runningTasks() {
    return members.keySet().stream().filter(task -> !ended.contains(task)).toList();
  }

  /** Takes one rank's time without progress, and gives the shortest that any rank has told of. */
  Duration idleTime(Duration ofOneRank) {
    long now = System.nanoTime();
    long idle = Math.min(ofOneRank.toNanos(), now - lastProgress);
    lastProgress = now - idle;
    return Duration.ofNanos(idle);
  }

  boolean isEmpty() {
    return members.isEmpty();
  }

  /** Whether it is using the devices. */
  boolean isActive() {
    return !verdicts.isEmpty() && !runningTasks().isEmpty();
  }

  boolean awaitsVerdict(int ranks) {
    return failure == null && verdicts.isEmpty() && members.size() == ranks;
  }

  /** Calls the attempt off, and says whether this is its first failure. */
  boolean fail(String reason) {
    boolean first = failure == null;
    failure = first ? reason : failure;
    return first;
  }

  Reply replyTo(long taskId) {
    return verdicts.getOrDefault(
        taskId, failure != null ? new Protocol.Refusal(failure) : new Protocol.Wait());
  }

  Reply collect(Protocol.Part part) {
    Map<Integer, Serializable> parts =
        topics.computeIfAbsent(part.topic(), unused -> new TreeMap<>());
    parts.put(part.rank(), part.value());
    return parts.size() == members.size()
        ? new Protocol.Parts(List.copyOf(parts.values()))
        : new Protocol.Wait();
  }

  /** Gives every task a rank, or returns why it cannot. */
  @Nullable String seat(Epochs epochs) {
    List<CheckIn> tasks = new ArrayList<>(members.values());
    tasks.sort(
        Comparator.comparing((CheckIn task) -> task.applicant().executorId())
            .thenComparing(CheckIn::taskId));
    List<Seating.Applicant> applicants = tasks.stream().map(CheckIn::applicant).toList();
    List<@Nullable Seat> assigned =
        Seating.assign(applicants, tasks.get(0).backend(), tasks.get(0).terms().shareGpu());
    if (assigned.contains(null)) {
      return describeClash(applicants, assigned);
    }
    List<Seat> own = assigned.stream().map(Objects::requireNonNull).toList();
    List<Seat> seats = own.stream().sorted(Seat.RANK_ORDER).toList();
    List<CheckIn> ranks = seats.stream().map(seat -> tasks.get(own.indexOf(seat))).toList();
    decide(ranks, seats, epochs);
    return null;
  }

  /** The ranks keep their communicator if they can, or else resize their roster, or bootstrap. */
  private void decide(List<CheckIn> ranks, List<Seat> seats, Epochs epochs) {
    StageTerms.Wiring wiring = ranks.get(0).terms().wiring();
    Set<@Nullable Membership> held = new HashSet<>();
    List<Resize.@Nullable Enrolment> enrolments = new ArrayList<>();
    for (int rank = 0; rank < ranks.size(); rank++) {
      String device = seats.get(rank).device();
      held.add(ranks.get(rank).memberships().get(device));
      enrolments.add(ranks.get(rank).enrolments().get(device));
    }
    Membership common = held.size() == 1 ? held.iterator().next() : null;
    if (seats.size() == 1) {
      common = new Membership(0, 1, wiring);
    } else if (common != null
        && !(common.ranks() == seats.size()
            && epochs.includes(common.epoch())
            && common.wiring().equals(wiring))) {
      common = null;
    }
    Resize resize =
        common == null && wiring.resizes() ? Resize.of(enrolments, epochs.latest()) : null;
    boolean bootstrap = common == null && resize == null;
    Membership membership =
        common != null ? common : new Membership(epochs.next(bootstrap), seats.size(), wiring);
    for (int rank = 0; rank < ranks.size(); rank++) {
      verdicts.put(
          ranks.get(rank).taskId(),
          new Protocol.Verdict(seats, rank, membership, bootstrap, resize));
    }
  }

  private static String describeClash(List<Seating.Applicant> tasks, List<@Nullable Seat> seats) {
    int loser = seats.indexOf(null);
    Seating.Applicant task = tasks.get(loser);
    for (int other = 0; other < seats.size(); other++) {
      Seat seat = seats.get(other);
      Gpu gpu = seat == null ? null : seat.gpu();
      if (gpu != null && task.gpus().stream().map(Gpu::uuid).anyMatch(gpu.uuid()::equals)) {
        return "Spark put ranks %d and %d on one GPU, %s of host %s. Set spark.task.resource.gpu.amount=1, or raise spark.locality.wait."
            .formatted(other, loser, gpu.uuid(), task.host());
      }
    }
    return "Spark put rank %d on executor %s of host %s, which has no GPU. Raise spark.locality.wait."
        .formatted(loser, task.executorId(), task.host());
  }
}
