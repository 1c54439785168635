package dev.gemmgrid.cpu;

import static dev.gemmgrid.program.ElementType.FP32;
import static dev.gemmgrid.program.ElementType.FP64;
import static dev.gemmgrid.program.MatrixAssertions.assertSameCells;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Group;
import dev.gemmgrid.program.Matrix;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Runner;
import dev.gemmgrid.program.Script;
import dev.gemmgrid.program.Watch;
import dev.gemmgrid.program.Workers;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class CpuCollectivesTest {
  private final MemoryNetwork network = new MemoryNetwork();

  @ParameterizedTest
  @CsvSource({"FP32, 2, 0", "FP64, 3, 1", "FP64, 5, 4"})
  void broadcasts(ElementType type, int ranks, int root) {
    List<Matrix> results =
        onRanks(
            ranks,
            (rank, script) -> {
              View data = script.upload(input(rank, 7, 3), type);
              script.add(new Op.Broadcast(Group.everyone(ranks), rank, root, data));
              return data;
            });
    results.forEach(result -> assertSameCells(input(root, 7, 3), result));
  }

  @ParameterizedTest
  @CsvSource({"FP32, 2", "FP64, 3", "FP64, 5"})
  void allGathers(ElementType type, int ranks) {
    List<Matrix> results =
        onRanks(
            ranks,
            (rank, script) -> {
              View data = script.upload(input(rank, 2 * ranks, 3), type);
              script.add(new Op.AllGather(Group.everyone(ranks), rank, data));
              return data;
            });
    Matrix expected = Matrix.of(2 * ranks, 3, (row, col) -> cell(row / 2, row, col));
    results.forEach(result -> assertSameCells(expected, result));
  }

  @ParameterizedTest
  @CsvSource({"FP32, 2", "FP64, 3", "FP64, 5"})
  void reduceScatters(ElementType type, int ranks) {
    Group group = Group.everyone(ranks);
    List<Matrix> results =
        onRanks(
            ranks,
            (rank, script) -> {
              var op =
                  new Op.ReduceScatter(group, rank, script.upload(input(rank, 2 * ranks, 3), type));
              script.add(op);
              return op.share(rank);
            });
    for (int rank = 0; rank < ranks; rank++) {
      int firstRow = 2 * rank;
      assertSameCells(
          Matrix.of(2, 3, (row, col) -> sum(group, firstRow + row, col)), results.get(rank));
    }
  }

  /** The second has fewer cells than ranks, and the last has shares of more than one message. */
  @ParameterizedTest
  @CsvSource({"FP32, 2, 7, 3", "FP64, 5, 1, 2", "FP64, 3, 11, 5", "FP64, 2, 1499, 1511"})
  void allReduces(ElementType type, int ranks, int rows, int cols) {
    Group group = Group.everyone(ranks);
    List<Matrix> results =
        onRanks(
            ranks,
            (rank, script) -> {
              View data = script.upload(input(rank, rows, cols), type);
              script.add(new Op.AllReduce(group, data));
              return data;
            });
    Matrix expected = Matrix.of(rows, cols, (row, col) -> sum(group, row, col));
    results.forEach(result -> assertSameCells(expected, result));
  }

  @ParameterizedTest
  @EnumSource(names = {"FP32", "FP64"})
  void roundedSumsHaveTheSameBitsOnAllRanksAndInAllRuns(ElementType type) {
    List<Matrix> results = new ArrayList<>();
    for (int run = 0; run < 3; run++) {
      results.addAll(
          onRanks(
              4,
              (rank, script) -> {
                View data = script.upload(Matrix.random(31, 37, type, rank), type);
                script.add(new Op.AllReduce(Group.everyone(4), data));
                return data;
              }));
    }
    results.forEach(result -> assertSameCells(results.get(0), result));
  }

  @ParameterizedTest
  @EnumSource
  void movesEveryTypeAtItsOwnWidth(ElementType type) {
    List<Matrix> results =
        onRanks(
            2,
            (rank, script) -> {
              View data = script.upload(Matrix.random(7, 3, type, rank), type);
              script.add(new Op.Broadcast(Group.everyone(2), rank, 1, data));
              return data;
            });
    results.forEach(result -> assertSameCells(Matrix.random(7, 3, type, 1), result));
    assertEquals(7 * 3 * type.bytes(), network.largestMessage());
  }

  @Test
  void keepsTheRowsAndColumnsOfAGridApart() {
    List<Matrix> results =
        onRanks(
            6,
            (rank, script) -> {
              var gridRow = new Group(rank / 3 * 3, 1, 3);
              var gridColumn = new Group(rank % 3, 3, 2);
              script.declare(gridRow);
              script.declare(gridColumn);
              View data = script.upload(input(rank, 4, 5), FP64);
              script.add(
                  new Op.Broadcast(gridColumn, gridColumn.indexOf(rank), 1, data.rows(0, 1)));
              script.add(new Op.AllReduce(gridRow, data.rows(1, 1)));
              script.add(new Op.AllGather(gridColumn, gridColumn.indexOf(rank), data.rows(2, 2)));
              return data;
            });
    for (int rank = 0; rank < 6; rank++) {
      var gridRow = new Group(rank / 3 * 3, 1, 3);
      int top = rank % 3;
      Matrix expected =
          Matrix.of(
              4,
              5,
              (row, col) ->
                  row == 1 ? sum(gridRow, row, col) : cell(row == 2 ? top : top + 3, row, col));
      assertSameCells(expected, results.get(rank));
    }
  }

  /** Rank r sends r + 1 rows to the next, in one, two and three messages. Rank 3 stands by. */
  @Test
  void exchangesViewsOfUnequalSizesInBoundedMessages() {
    int cols = 1_500_007;
    List<Matrix> results =
        onRanks(
            4,
            (rank, script) -> {
              View mine = script.upload(input(rank, rank + 1, cols), FP32);
              if (rank == 3) {
                return mine.rows(0, 1);
              }
              int previous = (rank + 2) % 3;
              View theirs = Script.view(FP32, previous + 1, cols);
              script.add(
                  new Op.Exchange(
                      List.of(new Op.Message((rank + 1) % 3, mine)),
                      List.of(new Op.Message(previous, theirs))));
              return theirs;
            });
    for (int rank = 0; rank < 3; rank++) {
      assertSameCells(input(rank, rank + 1, cols), results.get((rank + 1) % 3));
    }
    assertEquals(8 << 20, network.largestMessage());
  }

  @Test
  void aMissingPeerEndsInTheDeadlineAndTheSenderDoesNotRunAhead() {
    var script = new Script();
    View data = script.upload(input(0, 2, 2), FP64);
    script.add(new Op.Broadcast(Group.everyone(2), 0, 0, data));
    script.add(new Op.Broadcast(Group.everyone(2), 0, 0, data));
    var collectives = new CpuCollectives(network.transport(0), 0, 2);
    var watch = new Watch(Duration.ofSeconds(1), () -> {});
    assertThrows(
        Watch.StalledException.class,
        () -> Runner.run(script.program(), new CpuDevice(1), collectives, script, watch));
    assertEquals(1, network.undelivered());
    assertEquals(Set.of(0), network.closedRanks());
    assertEquals(
        "The communicator of rank 0 has been aborted",
        assertThrows(DeviceException.class, collectives::check).getMessage());
  }

  @Test
  void refusesAMessageOfTheWrongSize() {
    BiFunction<Integer, Script, View> mismatched =
        (rank, script) -> {
          View data = script.upload(input(rank, 2 + rank, 1), FP64);
          script.add(new Op.Broadcast(Group.everyone(2), rank, 0, data));
          return data;
        };
    var error = assertThrows(DeviceException.class, () -> onRanks(2, mismatched));
    assertEquals("Rank 1 expected 24 bytes from rank 0 and got 16", error.getMessage());
  }

  /** Runs each rank's script on a thread, and downloads the view that its author returns. */
  private List<Matrix> onRanks(int ranks, BiFunction<Integer, Script, View> author) {
    Matrix[] results = new Matrix[ranks];
    Watch watch = Script.patientWatch();
    Workers.run(
        ranks,
        watch,
        rank -> {
          var script = new Script();
          results[rank] = script.download(author.apply(rank, script));
          var collectives = new CpuCollectives(network.transport(rank), rank, ranks);
          Runner.run(script.program(), new CpuDevice(1), collectives, script, watch);
        });
    assertEquals(0, network.undelivered());
    return List.of(results);
  }

  private static Matrix input(int rank, int rows, int cols) {
    return Matrix.of(rows, cols, (row, col) -> cell(rank, row, col));
  }

  /** A whole number that FP32 holds, so that sums are exact. */
  private static double cell(int rank, int row, int col) {
    return (rank + 1) * (101 * row - col - 7);
  }

  private static double sum(Group group, int row, int col) {
    return group.ranks().mapToDouble(rank -> cell(rank, row, col)).sum();
  }
}
