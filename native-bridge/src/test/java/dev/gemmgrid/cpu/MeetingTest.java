package dev.gemmgrid.cpu;

import static dev.gemmgrid.program.ElementType.FP64;
import static dev.gemmgrid.program.MatrixAssertions.assertSameCells;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.Collectives;
import dev.gemmgrid.program.Device;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.Group;
import dev.gemmgrid.program.Hints;
import dev.gemmgrid.program.Matrix;
import dev.gemmgrid.program.Meeting;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Runner;
import dev.gemmgrid.program.Scale;
import dev.gemmgrid.program.Script;
import dev.gemmgrid.program.Watch;
import dev.gemmgrid.program.Workers;
import dev.gemmgrid.program.Workspace;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Two ranks of one process, whose calls to their devices and communicators are written down. */
@Timeout(60)
class MeetingTest {
  private static final Duration DAWDLING = Duration.ofMillis(200);

  private final MemoryNetwork network = new MemoryNetwork();
  private final Meeting meeting = new Meeting(2);
  private final List<String> calls = new CopyOnWriteArrayList<>();

  @ParameterizedTest
  @ValueSource(strings = {"open", "preload", "replayOf", "prepare"})
  void noCollectiveStartsWhileAnotherRankSetsUp(String slowCall) {
    runBoth(slowCall);
    assertTrue(calls.contains("1 " + slowCall), calls::toString);
    assertTrue(calls.lastIndexOf("1 " + slowCall) < calls.indexOf("0 start"), calls::toString);
  }

  @Test
  void noMemoryIsFreedWhileAnotherRankHasStepsLeftInAnyProgram() {
    for (int program = 0; program < 3; program++) {
      calls.clear();
      runBoth("download");
      assertTrue(calls.contains("1 download"), calls::toString);
      assertTrue(calls.indexOf("1 download") < calls.indexOf("0 close"), calls::toString);
    }
  }

  @Test
  void aRankThatNeverComesEndsInTheDeadline() {
    var hasty = new Watch(Duration.ofSeconds(1), () -> {});
    assertThrows(Watch.StalledException.class, () -> run(0, hasty, call -> {}));
    assertNoCollectiveAndAbortedBeforeFreeing();
  }

  @Test
  void aRankThatFailsToSetUpLetsNoCollectiveStartAndACancellationEndsTheWait() {
    var failure = new DeviceException("no subgroup");
    Consumer<String> failing =
        call -> {
          if (call.equals("prepare")) {
            throw failure;
          }
        };
    assertEquals(
        failure, assertThrows(DeviceException.class, () -> run(1, Script.patientWatch(), failing)));

    long end = System.nanoTime() + DAWDLING.toNanos();
    var cancelled =
        new Watch(
            Duration.ofMinutes(5),
            () -> {
              if (System.nanoTime() - end > 0) {
                throw new CancellationException();
              }
            });
    assertThrows(CancellationException.class, () -> run(0, cancelled, call -> {}));
    assertNoCollectiveAndAbortedBeforeFreeing();
  }

  private void assertNoCollectiveAndAbortedBeforeFreeing() {
    assertEquals(
        List.of("0 abort", "0 close"),
        calls.stream().filter(Set.of("0 start", "0 abort", "0 close")::contains).toList());
  }

  /** Rank 1 is slow in one kind of call. */
  private void runBoth(String slowCall) {
    Workers.run(
        2,
        Script.patientWatch(),
        rank ->
            run(
                rank,
                Script.patientWatch(),
                call -> {
                  if (rank == 1 && call.equals(slowCall)) {
                    LockSupport.parkNanos(DAWDLING.toNanos());
                  }
                }));
  }

  private void run(int rank, Watch watch, Consumer<String> before) {
    var script = new Script(new Hints(0, false, true));
    View data = script.upload(Matrix.row(rank + 1.0), FP64);
    script.add(new Op.AllReduce(Group.everyone(2), data));
    Matrix sum = script.download(script.convert(data, Scale.NONE, FP64));
    var spy = new Spy(rank, before);
    Runner.run(
        script.program(),
        spy.on(Device.class, new CpuDevice(1)),
        spy.on(Collectives.class, new CpuCollectives(network.transport(rank), rank, 2)),
        meeting,
        script,
        watch);
    assertSameCells(Matrix.row(3), sum);
  }

  /** Writes each call down as it begins, after {@code before} has had its way. */
  private final class Spy {
    private final int rank;
    private final Consumer<String> before;
    private volatile Workspace workspace;

    Spy(int rank, Consumer<String> before) {
      this.rank = rank;
      this.before = before;
    }

    <T> T on(Class<T> type, T real) {
      return type.cast(
          Proxy.newProxyInstance(
              type.getClassLoader(),
              new Class<?>[] {type},
              (proxy, method, arguments) -> {
                before.accept(method.getName());
                calls.add(rank + " " + method.getName());
                if (type == Collectives.class && method.getName().equals("start")) {
                  arguments[1] = workspace;
                }
                try {
                  Object result = method.invoke(real, arguments);
                  if (result instanceof Workspace opened) {
                    workspace = opened;
                    return on(Workspace.class, opened);
                  }
                  return result;
                } catch (InvocationTargetException thrown) {
                  throw thrown.getCause();
                }
              }));
    }
  }
}
