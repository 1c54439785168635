package dev.gemmgrid.program;

import static dev.gemmgrid.program.ElementType.FP64;
import static dev.gemmgrid.program.Programs.download;
import static dev.gemmgrid.program.Programs.recorded;
import static dev.gemmgrid.program.Programs.send;
import static dev.gemmgrid.program.Programs.square;
import static dev.gemmgrid.program.Programs.squareInto;
import static dev.gemmgrid.program.Programs.upload;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmgrid.kernel.zero.ZeroStep;
import dev.gemmgrid.program.Buffer.View;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class StretchesTest {
  private static final Hints REPLAY = new Hints(0, false, true);

  private final View a = square();
  private final View b = square();
  private final View c = square();

  @Test
  void cutsWhereAStepWaitsAnewOrIsWaitedFor() {
    Program program =
        recorded(
            upload(a),
            upload(b),
            squareInto(a, c),
            squareInto(a, c),
            squareInto(b, c),
            squareInto(a, c),
            download(c),
            new ZeroStep(a));
    assertEquals(
        List.of(List.of(2, 3), List.of(4, 5), List.of(7)),
        Stretches.of(program.with(REPLAY), Lane.MATH));
    assertEquals(List.of(List.of(0), List.of(1)), Stretches.of(program.with(REPLAY), Lane.UPLOAD));
    assertEquals(5, Stretches.of(program, Lane.MATH).size());
  }

  @Test
  void leavesCommunicationsAlone() {
    Op map = new Formula(a).map(Lane.NETWORK, List.of(Programs.square()), a);
    Program program = recorded(map, map, send(1, a), send(1, b), map).with(REPLAY);
    assertEquals(
        List.of(List.of(0, 1), List.of(2), List.of(3), List.of(4)),
        Stretches.of(program, Lane.NETWORK));
  }

  @Test
  void boundsTheStepsAndTheWorkOfAStretch() {
    Program many = recorded(Stream.generate(() -> squareInto(a, c)).limit(100).toArray(Op[]::new));
    assertEquals(
        List.of(64, 36),
        Stretches.of(many.with(REPLAY), Lane.MATH).stream().map(List::size).toList());
    Op heavy = squareInto(Script.view(FP64, 10_000, 10_000), Script.view(FP64, 10_000, 10_000));
    assertEquals(2, Stretches.of(recorded(heavy, heavy).with(REPLAY), Lane.MATH).size());
  }
}
