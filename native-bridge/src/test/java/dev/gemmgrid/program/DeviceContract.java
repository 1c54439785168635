package dev.gemmgrid.program;

import static dev.gemmgrid.program.ElementType.BF16;
import static dev.gemmgrid.program.ElementType.FP16;
import static dev.gemmgrid.program.ElementType.FP32;
import static dev.gemmgrid.program.ElementType.FP64;
import static dev.gemmgrid.program.MatrixAssertions.assertProduct;
import static dev.gemmgrid.program.MatrixAssertions.assertSameCells;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.gemmgrid.kernel.gemm.GemmStep;
import dev.gemmgrid.kernel.zero.ZeroStep;
import dev.gemmgrid.program.Buffer.View;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CancellationException;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What every device must do. */
public abstract class DeviceContract {
  /** Odd, so that a copy's parts end inside chunks. */
  protected static final int THREADS = 3;

  protected Device device;

  protected abstract Device openDevice();

  @BeforeEach
  void open() {
    device = openDevice();
  }

  @AfterEach
  void close() {
    if (device != null) {
      device.close();
    }
  }

  /** Whether it replays programs under {@link Hints#replayGraphs}. */
  protected boolean hasGraphs() {
    return false;
  }

  @Nested
  class Copies extends CopyContract {
    @Override
    Device device() {
      return device;
    }
  }

  @Nested
  class Sparse extends SparseContract {
    @Override
    Device device() {
      return device;
    }
  }

  @Nested
  class Sifting extends SiftContract {
    @Override
    Device device() {
      return device;
    }
  }

  @Nested
  class SplitProducts extends SplitContract {
    @Override
    Device device() {
      return device;
    }
  }

  @Nested
  class Precisions extends PrecisionContract {
    @Override
    Device device() {
      return device;
    }
  }

  @Nested
  class Maps extends MapContract {
    @Override
    Device device() {
      return device;
    }
  }

  @Nested
  class Reductions extends ReduceContract {
    @Override
    Device device() {
      return device;
    }
  }

  @Nested
  class Epilogues extends EpilogueContract {
    @Override
    Device device() {
      return device;
    }
  }

  @Nested
  class Reuse extends ReuseContract {
    @Override
    Device device() {
      return device;
    }

    @Override
    boolean hasGraphs() {
      return DeviceContract.this.hasGraphs();
    }
  }

  /** Chunks are a power of two in size, and these cover those of every device. */
  @ParameterizedTest
  @EnumSource(names = {"FP64", "FP32"})
  void copiesRoundTripAroundTheEdgesOfChunks(ElementType type) {
    for (int bytes :
        new int[] {8, 1 << 18, 1 << 19, 1 << 20, 1 << 21, 1 << 22, 1 << 23, THREADS << 23}) {
      for (int extra = -1; extra <= 1; extra++) {
        var script = new Script();
        Matrix matrix = Matrix.of(1, bytes / type.bytes() + extra, (row, col) -> col - 1000);
        Matrix back = script.download(script.upload(matrix, type));
        script.runOn(device);
        assertSameCells(matrix, back);
      }
    }
  }

  static List<Arguments> typesAndTranspositions() {
    List<Arguments> cases = new ArrayList<>();
    for (ElementType type : List.of(FP64, FP32, BF16, FP16)) {
      for (int bits = 0; bits < 4; bits++) {
        cases.add(arguments(type, bits / 2 == 1, bits % 2 == 1));
      }
    }
    return cases;
  }

  @ParameterizedTest
  @MethodSource("typesAndTranspositions")
  void multipliesPrimeSizes(ElementType type, boolean transposeA, boolean transposeB) {
    int[][] sizes = {
      {1, 1, 1},
      {2, 3, 5},
      {1, 487, 3},
      {491, 1, 7},
      {3, 2, 1009},
      {131, 127, 1},
      {487, 491, 13},
      {53, 59, 499}
    };
    for (int[] size : sizes) {
      for (boolean accumulate : new boolean[] {false, true}) {
        Matrix a = Matrix.random(size[0], size[2], type, 1);
        Matrix b = Matrix.random(size[2], size[1], type, 2);
        Matrix old = Matrix.random(size[0], size[1], sumsOf(type), 3);
        var script = new Script();
        View left = script.upload(a.transposedIf(transposeA), type);
        View right = script.upload(b.transposedIf(transposeB), type);
        View c = script.upload(old, sumsOf(type));
        script.add(new GemmStep(left, transposeA, right, transposeB, c, accumulate));
        Matrix product = script.download(c);
        script.runOn(device);
        assertProduct(accumulate ? old : filled(size[0], size[1], 0), a, b, type, product);
      }
    }
  }

  /** The sizes suit the widest loads, so only the addresses rule those out. */
  @ParameterizedTest
  @MethodSource("typesAndTranspositions")
  void multipliesUnalignedViewsAndLeavesTheirNeighbours(
      ElementType type, boolean transposeA, boolean transposeB) {
    int size = 128;
    int cells = size * size;
    Matrix a = Matrix.random(size, size, type, 4);
    Matrix b = Matrix.random(size, size, type, 5);
    for (int[] offsets : new int[][] {{0, 0, 4}, {1, 0, 4}, {0, 3, 4}, {0, 0, 1}, {2, 2, 2}}) {
      var script = new Script();
      View left =
          script.upload(
              a.transposedIf(transposeA), new Buffer("a", type).view(offsets[0], size, size));
      View right =
          script.upload(
              b.transposedIf(transposeB), new Buffer("b", type).view(offsets[1], size, size));
      Buffer result = script.upload(filled(1, cells + 8, 7), sumsOf(type)).buffer();
      View c = result.view(offsets[2], size, size);
      script.add(new GemmStep(left, transposeA, right, transposeB, c, false));
      Matrix product = script.download(c);
      Matrix before = script.download(result.view(c.offset() - 1, 1, 1));
      Matrix after = script.download(result.view(c.end(), 1, 1));
      script.runOn(device);
      assertProduct(filled(size, size, 0), a, b, type, product);
      assertEquals(List.of(7.0, 7.0), List.of(before.get(0, 0), after.get(0, 0)));
    }
  }

  /** The old C is all NaN, and must not show. */
  @ParameterizedTest
  @CsvSource({"FP32, 7", "FP64, 7", "FP32, 131", "FP64, 131", "BF16, 128", "FP16, 131"})
  void propagatesNanAndInfinityEvenThroughZeros(ElementType type, int size) {
    Matrix a = Matrix.random(size, size, type, 6);
    Matrix b = Matrix.random(size, size, type, 7);
    for (int i = 0; i < size; i++) {
      a.cells()[i] = 0;
      b.cells()[i * size] = 0;
    }
    a.cells()[2 * size + 1] = Double.NaN;
    a.cells()[3 * size + 2] = Double.POSITIVE_INFINITY;
    b.cells()[4 * size + 3] = Double.NaN;
    b.cells()[5 * size + 4] = Double.NEGATIVE_INFINITY;
    var script = new Script();
    View c = script.upload(filled(size, size, Double.NaN), sumsOf(type));
    script.add(
        new GemmStep(script.upload(a, type), false, script.upload(b, type), false, c, false));
    Matrix product = script.download(c);
    script.runOn(device);
    assertProduct(filled(size, size, 0), a, b, type, product);
  }

  @Test
  void keepsEveryBitOfFp32Operands() {
    Matrix a = Matrix.random(512, 512, FP32, 8);
    var script = new Script();
    View identity = script.upload(Matrix.of(512, 512, (row, col) -> row == col ? 1 : 0), FP32);
    View c = Script.view(FP32, 512, 512);
    script.add(new GemmStep(script.upload(a, FP32), false, identity, false, c, false));
    Matrix product = script.download(c);
    script.runOn(device);
    assertSameCells(a, product);
  }

  @Test
  void multipliesMoreShapesThanItCaches() {
    var script = new Script();
    int shapes = 300;
    View ones = script.upload(filled(shapes, 1, 1), FP64);
    View sums = Script.view(FP64, 2L * shapes, 1);
    for (int i = 0; i < 2 * shapes; i++) {
      View some = ones.rows(0, 1 + i % shapes);
      script.add(new GemmStep(some, true, some, false, sums.rows(i, 1), false));
    }
    Matrix result = script.download(sums);
    script.runOn(device);
    assertSameCells(Matrix.of(2 * shapes, 1, (row, col) -> 1 + row % shapes), result);
  }

  @ParameterizedTest
  @EnumSource
  void zeroesOnlyItsView(ElementType type) {
    var script = new Script();
    View all = script.upload(filled(7, 3, 7), type);
    script.add(new ZeroStep(all.rows(1, 4)));
    Matrix result = script.download(all);
    script.runOn(device);
    assertSameCells(Matrix.of(7, 3, (row, col) -> row >= 1 && row < 5 ? 0 : 7), result);
  }

  @ParameterizedTest
  @CsvSource({
    "FP32, 5, 3",
    "FP64, 40, 131",
    "FP32, 1000, 1",
    "FP64, 1000, 37",
    "FP32, 400, 4099",
    "FP64, 100000, 3"
  })
  void gathersRows(ElementType type, int runs, int cols) {
    Matrix source = Matrix.random(211, cols, type, 9);
    var random = new Random(runs);
    var builder = new Indices.Builder();
    for (int run = 0; run < runs; run++) {
      builder.addRun(run % 5 == 1 ? Indices.NONE : random.nextInt(209), 1 + random.nextInt(3));
    }
    long[] rows = builder.build().toArray();
    var script = new Script();
    View all = script.upload(filled(rows.length + 2, cols, 7), type);
    script.add(
        Programs.gather(script.upload(source, type), builder.build(), all.rows(1, rows.length)));
    Matrix result = script.download(all);
    script.runOn(device);
    Matrix.Rule gathered =
        (row, col) -> rows[row] == Indices.NONE ? 0 : source.get((int) rows[row], col);
    assertSameCells(
        Matrix.of(
            rows.length + 2,
            cols,
            (row, col) -> row == 0 || row > rows.length ? 7 : gathered.cell(row - 1, col)),
        result);
  }

  /** Each panel passes all four lanes, through buffers that later panels overwrite. */
  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3})
  void ordersLanesThatShareARing(int depth) {
    int rows = 200;
    int cols = 256;
    var script = new Script();
    View twice = script.upload(Matrix.of(cols, cols, (row, col) -> row == col ? 2 : 0), FP64);
    View uploaded = Script.view(FP64, (long) depth * rows, cols);
    View gathered = Script.view(FP64, (long) depth * rows, cols);
    View multiplied = Script.view(FP64, (long) depth * rows, cols);
    Indices rotation = new Indices.Builder().addRun(1, rows - 1).add(0).build();
    List<Matrix> results = new ArrayList<>();
    for (int panel = 0; panel < 20; panel++) {
      long slot = (long) panel % depth * rows;
      script.upload(Matrix.random(rows, cols, FP64, panel), uploaded.rows(slot, rows));
      script.add(Programs.gather(uploaded.rows(slot, rows), rotation, gathered.rows(slot, rows)));
      script.add(
          new GemmStep(
              gathered.rows(slot, rows), false, twice, false, multiplied.rows(slot, rows), false));
      results.add(script.download(multiplied.rows(slot, rows)));
    }
    Timeline timeline = script.runOn(device);

    for (int panel = 0; panel < results.size(); panel++) {
      Matrix input = Matrix.random(rows, cols, FP64, panel);
      assertSameCells(
          Matrix.of(rows, cols, (row, col) -> 2 * input.get((row + 1) % rows, col)),
          results.get(panel));
    }
    assertEquals(script.program().steps().size(), timeline.spans().size());
    assertTrue(timeline.spans().stream().allMatch(span -> span.begin() <= span.end()));
  }

  @Test
  void runsAnEmptyProgram() {
    assertEquals(List.of(), new Script().runOn(device).spans());
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void surfacesTheHostsErrorAndStaysUsable(boolean whileReading) {
    var script = new Script();
    Matrix matrix = Matrix.of(2000, 2000, (row, col) -> row - col);
    Matrix back = script.download(script.upload(matrix, FP64));
    var planted = new IllegalStateException("A slab is gone");
    var chunks = new AtomicInteger();
    Runnable failThirdChunk =
        () -> {
          if (chunks.incrementAndGet() == 3) {
            throw planted;
          }
        };
    Host failing =
        new Host() {
          @Override
          public Reader reader(Op.Upload op) {
            return whileReading ? (first, chunk) -> failThirdChunk.run() : script.reader(op);
          }

          @Override
          public Writer writer(Op.Download op) {
            return (first, chunk) -> failThirdChunk.run();
          }
        };
    Program program = script.program();
    Watch watch = Script.patientWatch();
    assertSame(
        planted,
        assertThrows(
            IllegalStateException.class, () -> Runner.run(program, device, null, failing, watch)));

    script.runOn(device);
    assertSameCells(matrix, back);
  }

  @Test
  void stopsWhenCancelled() {
    var script = new Script();
    View cell = Script.view(FP64, 1, 1);
    for (int step = 0; step < 100; step++) {
      script.download(script.upload(filled(1, 1, step), cell));
    }
    var polls = new AtomicInteger();
    var watch =
        new Watch(
            Duration.ofSeconds(60),
            () -> {
              if (polls.incrementAndGet() > 50) {
                throw new CancellationException();
              }
            });
    Program program = script.program();
    assertThrows(
        CancellationException.class, () -> Runner.run(program, device, null, script, watch));
  }

  @Test
  void namesTheBytesNeededAndFreeWhenMemoryIsShort() {
    var script = new Script();
    script.add(new ZeroStep(Script.view(FP64, 1_000_000, 1_000_000)));
    String message = assertThrows(DeviceException.class, () -> script.runOn(device)).getMessage();
    assertTrue(
        message.matches("Too little memory .*: 8,000,000,000,000 bytes needed, [\\d,]+ free"),
        message);
    zeroesOnlyItsView(FP64);
  }

  private static ElementType sumsOf(ElementType operands) {
    return operands == FP64 ? FP64 : FP32;
  }

  private static Matrix filled(int rows, int cols, double value) {
    return Matrix.of(rows, cols, (row, col) -> value);
  }
}
