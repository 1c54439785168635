package dev.gemmgrid.runtime.rank;

import dev.gemmgrid.compat.SparkCompat;
import dev.gemmgrid.runtime.spark.Serial;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkEnv;
import org.apache.spark.rpc.RpcEndpointRef;
import org.apache.spark.util.RpcUtils;
import org.jspecify.annotations.Nullable;

/** The messages between the tasks of a barrier stage and the driver's {@link Coordinator}. */
final class Protocol {
  static final String ENDPOINT = "gemmgrid-coordinator";

  private final RpcEndpointRef coordinator;

  /** An attempt at a barrier stage. */
  record GangId(int stageId, int attempt) implements Serializable {}

  /** Names a communicator: all that hold the same epoch hold the ends of one. */
  record Membership(long epoch, int ranks, int collectiveSms) implements Serializable {}

  /**
   * A task says where it runs, and asks until it gets a verdict.
   *
   * @param stage the driver's own number for the stage, which Spark may submit under several
   * @param memberships the communicators that its executor holds, by device
   */
  record CheckIn(
      GangId gang,
      long stage,
      int ranks,
      long taskId,
      Backend backend,
      RankStage.Terms terms,
      Seating.Applicant applicant,
      Map<String, Membership> memberships)
      implements Serializable {}

  /**
   * What went wrong in a rank.
   *
   * @param fatal whether another attempt would fail in the same way
   */
  record Failure(String message, boolean fatal, @Nullable MemoryShortage shortage)
      implements Serializable {}

  /** A task has ended; with a failure, unless there was none or Spark will mend it. */
  record CheckOut(GangId gang, long taskId, @Nullable Failure failure) implements Serializable {}

  /** The answer to a check-in. */
  sealed interface Reply extends Serializable {}

  /** Some task has not checked in, or another product has the devices. */
  record Wait() implements Reply {}

  /** This attempt is off. */
  record Refusal(String reason) implements Reply {}

  /** The seats of all ranks, the task's own rank, and the communicator to keep or to make. */
  record Verdict(List<Seat> seats, int rank, Membership membership, boolean bootstrap)
      implements Reply {}

  /** Connects a task to the driver. */
  Protocol() {
    SparkEnv env = SparkEnv.get();
    coordinator = RpcUtils.makeDriverRef(ENDPOINT, env.conf(), env.rpcEnv());
  }

  Reply ask(Serializable message) {
    byte[] reply = coordinator.askSync(Serial.write(message), SparkCompat.classTag(byte[].class));
    return Serial.read(reply, Reply.class);
  }
}
