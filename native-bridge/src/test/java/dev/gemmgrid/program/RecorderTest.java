package dev.gemmgrid.program;

import static dev.gemmgrid.program.Programs.download;
import static dev.gemmgrid.program.Programs.recorded;
import static dev.gemmgrid.program.Programs.send;
import static dev.gemmgrid.program.Programs.square;
import static dev.gemmgrid.program.Programs.squareInto;
import static dev.gemmgrid.program.Programs.upload;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmgrid.kernel.gemm.GemmStep;
import dev.gemmgrid.kernel.zero.ZeroStep;
import dev.gemmgrid.program.Buffer.View;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;

class RecorderTest {
  private final View a = square();
  private final View c = square();

  @Test
  void ordersReadsAndWritesAcrossLanes() {
    Program program =
        recorded(upload(a), squareInto(a, c), download(c), upload(a), squareInto(a, c));
    assertEquals(List.of(Set.of(), Set.of(0), Set.of(1), Set.of(1), Set.of(2, 3)), waits(program));
  }

  @Test
  void ordersNeitherTwoReadsNorDisjointViews() {
    Program program =
        recorded(
            upload(a.rows(0, 5)),
            upload(a.rows(5, 5)),
            download(a.rows(0, 5)),
            send(1, a.rows(0, 5)));
    assertEquals(List.of(Set.of(), Set.of(), Set.of(0), Set.of(0)), waits(program));
  }

  @Test
  void waitsOnlyForTheLastConflictOfALane() {
    Program program = recorded(upload(a.rows(0, 5)), upload(a.rows(5, 5)), download(a));
    assertEquals(Set.of(1), waits(program).get(2));
  }

  @Test
  void leavesNoRaceInRandomPrograms() {
    var random = new Random(2);
    for (int trial = 0; trial < 200; trial++) {
      View all = Script.view(ElementType.FP64, 12, 1);
      var recorder = new Recorder();
      recorder.add(upload(all));
      for (int step = 0; step < 30; step++) {
        int rows = 1 + random.nextInt(6);
        View one = all.rows(random.nextInt(13 - rows), rows);
        View other = all.rows(random.nextInt(13 - rows), rows);
        recorder.add(
            switch (random.nextInt(5)) {
              case 0 -> upload(one);
              case 1 -> download(one);
              case 2 -> new ZeroStep(one);
              case 3 -> Programs.gather(one, Indices.range(0, rows), other);
              default -> new GemmStep(one, false, all.rows(0, 1), false, other, true);
            });
      }
      assertEquals(List.of(), Checker.problems(List.of(recorder.program())));
    }
  }

  private static List<Set<Integer>> waits(Program program) {
    return program.steps().stream().map(step -> Set.copyOf(step.waits())).toList();
  }
}
