package dev.gemmgrid.cluster;

import dev.gemmgrid.cluster.Protocol.GangId;
import dev.gemmgrid.cluster.Protocol.Verdict;
import dev.gemmgrid.program.Meeting;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** A rank's place in the meeting of those ranks of its attempt that share its executor. */
final class Attendance implements AutoCloseable {
  /**
   * A JVM in local mode outlives applications, whose stages count from 0 but whose epochs differ.
   */
  private record Attempt(GangId gang, long epoch) {}

  private static final Map<Attempt, Meeting> MEETINGS = new ConcurrentHashMap<>();

  private final Attempt attempt;
  private final Meeting meeting;

  Attendance(GangId gang, Verdict verdict) {
    String here = verdict.seats().get(verdict.rank()).executorId();
    int ranks = (int) verdict.seats().stream().map(Seat::executorId).filter(here::equals).count();
    this.attempt = new Attempt(gang, verdict.membership().epoch());
    this.meeting =
        ranks == 1 ? Meeting.ALONE : MEETINGS.computeIfAbsent(attempt, key -> new Meeting(ranks));
  }

  /** Whether several ranks of this process may be in a collective. */
  static boolean anyOpen() {
    return !MEETINGS.isEmpty();
  }

  Meeting meeting() {
    return meeting;
  }

  /** A rank leaves only when all have had their last meeting, or when the attempt has failed. */
  @Override
  public void close() {
    MEETINGS.remove(attempt, meeting);
  }
}
