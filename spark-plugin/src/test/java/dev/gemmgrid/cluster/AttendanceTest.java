package dev.gemmgrid.cluster;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotSame;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmgrid.program.Meeting;
import java.util.List;
import org.junit.jupiter.api.Test;

class AttendanceTest {
  private static final List<Seat> SEATS =
      List.of(
          new Seat("a", "1", null, 0), new Seat("a", "1", null, 1), new Seat("a", "2", null, 0));

  @Test
  void onlyTheRanksOfOneExecutorAndOneAttemptMeet() {
    try (Attendance first = attend(0, 0);
        Attendance second = attend(0, 1);
        Attendance elsewhere = attend(0, 2);
        Attendance retried = attend(1, 0)) {
      assertSame(first.meeting(), second.meeting());
      assertNotSame(first.meeting(), retried.meeting());
      assertSame(Meeting.ALONE, elsewhere.meeting());
      assertTrue(Attendance.anyOpen());
    }
    assertFalse(Attendance.anyOpen());
  }

  private static Attendance attend(int attempt, int rank) {
    var membership =
        new Protocol.Membership(1, SEATS.size(), new StageTerms.Wiring(0, false, false));
    return new Attendance(
        new Protocol.GangId(7, attempt),
        new Protocol.Verdict(SEATS, rank, membership, false, null));
  }
}
