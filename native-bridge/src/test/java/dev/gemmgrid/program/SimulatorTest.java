package dev.gemmgrid.program;

import static dev.gemmgrid.program.Programs.receive;
import static dev.gemmgrid.program.Programs.recorded;
import static dev.gemmgrid.program.Programs.send;
import static dev.gemmgrid.program.Programs.square;
import static dev.gemmgrid.program.Programs.squareInto;
import static dev.gemmgrid.program.Programs.upload;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.gemmgrid.program.Buffer.View;
import java.util.List;
import org.junit.jupiter.api.Test;

class SimulatorTest {
  /** For a square: a GEMM takes 2 s, a copy 1 s, and a message 4 s after 0.5 s of latency. */
  private static final Speeds SPEEDS = new Speeds(1000, 800, 200, 0.5);

  private final View a = square();
  private final View b = square();
  private final View c = square();

  @Test
  void oneBufferMakesLanesTakeTurns() {
    Timeline timeline = alone(recorded(upload(a), squareInto(a, c), upload(a), squareInto(a, c)));
    assertEquals(6, timeline.seconds());
  }

  @Test
  void aSecondBufferHidesTheUpload() {
    Timeline timeline = alone(recorded(upload(a), squareInto(a, c), upload(b), squareInto(b, c)));
    assertEquals(5, timeline.seconds());
    assertEquals(2, timeline.busySeconds(Lane.UPLOAD));
    assertEquals(4, timeline.busySeconds(Lane.MATH));
  }

  @Test
  void aMessageBeginsWhenTheSlowerRankIsReady() {
    List<Timeline> timelines =
        Simulator.run(
            List.of(recorded(upload(a), squareInto(a, c), send(1, c)), recorded(receive(0, c))),
            SPEEDS);
    assertEquals(
        List.of(new Timeline.Span(Lane.NETWORK, "Exchange", c.bytes(), 3, 7.5)),
        timelines.get(1).spans());
    assertEquals(7.5, timelines.get(0).seconds());
  }

  @Test
  void aCollectiveThatOneRankSkipsIsADeadlock() {
    List<Program> programs =
        List.of(recorded(upload(a), new Op.AllReduce(Group.everyone(2), a)), recorded());
    assertThrows(Simulator.DeadlockException.class, () -> Simulator.run(programs, SPEEDS));
  }

  private static Timeline alone(Program program) {
    return Simulator.run(List.of(program), SPEEDS).get(0);
  }
}
