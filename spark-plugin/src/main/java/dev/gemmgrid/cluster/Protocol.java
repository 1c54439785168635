package dev.gemmgrid.cluster;

import dev.gemmgrid.program.Watch;
import dev.gemmgrid.spark.Endpoint;
import dev.gemmgrid.spark.Serial;
import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;

/** The messages between ranks and the driver's {@link Coordinator}. */
final class Protocol {
  static final String ENDPOINT = "gemmgrid-coordinator";

  private final Object coordinator;

  /** An attempt at a barrier stage. */
  record GangId(int stageId, int attempt) implements Serializable {
    static GangId of(TaskContext task) {
      return new GangId(task.stageId(), task.stageAttemptNumber());
    }
  }

  /** Names a communicator: all that hold the same epoch hold the ends of one. */
  record Membership(long epoch, int ranks, StageTerms.Wiring wiring) implements Serializable {}

  /**
   * A task says where it runs, and asks until it gets a verdict.
   *
   * @param stage the driver's own number for the stage, which Spark may submit under several
   * @param memberships the communicators that its executor holds, by device
   * @param enrolments the same for its rosters
   */
  record CheckIn(
      GangId gang,
      long stage,
      int ranks,
      long taskId,
      Backend backend,
      StageTerms terms,
      Seating.Applicant applicant,
      Map<String, Membership> memberships,
      Map<String, Resize.Enrolment> enrolments)
      implements Serializable {}

  /**
   * What went wrong in a rank.
   *
   * @param fatal whether another attempt would fail in the same way
   */
  record Failure(String message, boolean fatal, @Nullable MemoryShortage shortage)
      implements Serializable {}

  /** A rank says that it has failed, before it cleans up. */
  record Report(GangId gang, long stage, Failure failure) implements Serializable {}

  /** A rank says how long it has made no progress, and hears the same of all ranks together. */
  record Pulse(GangId gang, Duration idleTime) implements Reply {}

  /** A rank was told to stop long ago, and is still in some call. */
  record Stuck(GangId gang, long taskId, String executorId) implements Serializable {}

  /** A rank hands in its part of a topic, and asks until all ranks have. */
  record Part(GangId gang, String topic, int rank, Serializable value) implements Serializable {}

  /** The values of all ranks, in their order. */
  record Parts(List<Serializable> values) implements Reply {}

  /** A task has left the devices. */
  record CheckOut(GangId gang, long taskId) implements Serializable {}

  /** The driver's answer. */
  sealed interface Reply extends Serializable {}

  /** Nothing follows from the message. */
  record Noted() implements Reply {}

  /**
   * To a check-in: some task has not checked in, or another product has the devices. To a report:
   * another rank failed first, and Spark should hear of that one. To a part: others are missing.
   */
  record Wait() implements Reply {}

  /** This attempt is off. */
  record Refusal(String reason) implements Reply {}

  /**
   * The seats of all ranks, the task's own rank, and the communicator: one to make by a bootstrap
   * or by a resize, or else one to keep.
   */
  record Verdict(
      List<Seat> seats, int rank, Membership membership, boolean bootstrap, @Nullable Resize resize)
      implements Reply {
    /** In the roster. */
    int positionOf(int someRank) {
      return resize == null ? someRank : resize.ranks().indexOf(someRank);
    }
  }

  /** Connects a task to the driver. */
  Protocol() {
    coordinator = Endpoint.onDriver(ENDPOINT);
  }

  /**
   * What each rank of the task's attempt says on a topic. Spark's allGather would take a second.
   */
  <T extends Serializable> List<T> fromAll(
      TaskContext task, String topic, int rank, T mine, Class<T> type, Watch watch) {
    var part = new Part(GangId.of(task), topic, rank, mine);
    List<T> all = new ArrayList<>();
    watch.await(
        "the other ranks' " + topic,
        () ->
            ask(part) instanceof Parts parts
                && all.addAll(parts.values.stream().map(type::cast).toList()));
    return all;
  }

  Reply ask(Serializable message) {
    byte[] reply = (byte[]) Endpoint.ask(coordinator, Serial.write(message));
    return Serial.read(reply, Reply.class);
  }
}
