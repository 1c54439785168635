package dev.gemmgrid.config;

import dev.gemmgrid.cluster.Backend;
import dev.gemmgrid.config.Setting.Values;
import dev.gemmgrid.layout.Grid;
import dev.gemmgrid.plan.Algorithm;
import dev.gemmgrid.plan.FloatPanels;
import dev.gemmgrid.plan.Precision;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Fp64Emulation;
import dev.gemmgrid.spark.Quantities;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Every setting, declared once. {@code docs/settings.md} is generated from these. */
public final class Settings {
  private static final int MOST_RANKS = 1 << 15;
  private static final Values<Optional<Long>> SIZE = Values.between(1, Integer.MAX_VALUE).orAuto();
  private static final Values<Boolean> FLAG = Values.oneOf(new Boolean[] {true, false});
  private static final Values<Optional<Double>> FACTOR =
      new Values<>("a number above 0", Settings::factor).orAuto();
  private static final Values<Double> FROM_ZERO =
      new Values<>(
          "a finite number from 0", text -> Double.parseDouble(text) == 0 ? 0 : factor(text));
  private static final Values<Long> BYTES = new Values<>("a size such as 512m", Quantities::bytes);

  public static final Setting<Optional<Backend>> BACKEND =
      new Setting<>(
          "backend",
          "auto",
          Values.oneOf(Backend.values()).orAuto(),
          "The device. `auto` takes GPUs where there are any, and otherwise says why not; `cuda` never falls back.");
  public static final Setting<Optional<Algorithm>> ALGORITHM =
      new Setting<>(
          "algorithm",
          "auto",
          Values.oneOf(Algorithm.values()).orAuto(),
          "`auto` takes the one with the lowest estimated time.");
  public static final Setting<Optional<Long>> RANKS =
      new Setting<>(
          "ranks",
          "auto",
          Values.between(1, MOST_RANKS).orAuto(),
          "How many tasks share the product. `auto` is one a GPU, or on the CPU one an executor. Never more than one runs on a GPU.");
  public static final Setting<Optional<Grid>> GRID =
      new Setting<>(
          "grid",
          "auto",
          new Values<>("rows and columns such as 2x4", Settings::grid).orAuto(),
          "The grid of ranks. It implies `summa`, and the number of ranks.");
  static final Setting<Optional<Long>> BLOCK_SIZE =
      new Setting<>(
          "block-size",
          "auto",
          SIZE,
          "The edge of the blocks that are dealt to ranks, and of the tiles that are skipped if zero. Blocks for one peer travel as one message.");
  static final Setting<Optional<Long>> PANEL_SIZE =
      new Setting<>("panel-size", "auto", SIZE, "How much of the inner axis one GEMM covers.");
  static final Setting<Optional<Long>> STRIP_SIZE =
      new Setting<>(
          "strip-size", "auto", SIZE, "How many rows of the result a rank works on at a time.");
  static final Setting<Long> LOOKAHEAD =
      new Setting<>(
          "lookahead",
          "2",
          Values.between(0, 16),
          "How many steps uploads and communication may run ahead of the math. 0 overlaps nothing.");
  public static final Setting<Optional<Precision>> PRECISION =
      new Setting<>(
          "precision",
          "auto",
          Values.oneOf(Precision.values()).orAuto(),
          "The arithmetic: see [Precisions](precisions.md). `auto` is `fp64` if an operand holds doubles, and otherwise `fp32`.");
  public static final Setting<Optional<FloatPanels>> FLOAT_PANELS =
      new Setting<>(
          "float-panels",
          "auto",
          Values.oneOf(FloatPanels.values()).orAuto(),
          "Whether an `fp64` product of floats [multiplies short panels in FP32](precisions.md#floats-on-gpus-with-slow-fp64). `auto` is `if-faster` for `gram`, `covariance` and `correlation` without a `precision`, and otherwise `off`.");
  public static final Setting<Optional<Fp64Emulation>> FP64_EMULATION =
      new Setting<>(
          "fp64-emulation",
          "auto",
          Values.oneOf(Fp64Emulation.values()).orAuto(),
          "Whether cuBLAS [emulates large products of doubles](precisions.md#emulated-fp64) on tensor cores. `auto` is `if-faster` on GPUs whose rates let it pay, and otherwise `off`.");
  public static final Setting<Optional<Double>> LEFT_SCALE =
      new Setting<>(
          "scale.left",
          "auto",
          FACTOR,
          "What the left operand is multiplied by before it is rounded to 8 bits; the product undoes it. `auto` fills the type's range.");
  public static final Setting<Optional<Double>> RIGHT_SCALE =
      new Setting<>("scale.right", "auto", FACTOR, "The same for the right operand.");
  public static final Setting<Optional<ElementType>> RESULT_TYPE =
      new Setting<>(
          "result.type",
          "auto",
          Values.oneOf(
                  new ElementType[] {
                    ElementType.FP64, ElementType.FP32, ElementType.BF16, ElementType.FP16
                  })
              .orAuto(),
          "The type in which the result is stored. `auto` is the operands' type, whatever the precision. The 16-bit types are read as floats.");
  public static final Setting<Optional<ElementType>> REDUCE_TYPE =
      new Setting<>(
          "reduce.type",
          "auto",
          Values.oneOf(new ElementType[] {ElementType.BF16, ElementType.FP16}).orAuto(),
          "The type in which `reduce-scatter` and `all-reduce` send partial sums. `auto` does not round them.");
  static final Setting<Optional<String>> UNMATCHED =
      new Setting<>(
          "unmatched",
          "auto",
          Values.oneOf(new String[] {"error", "zero"}).orAuto(),
          "What an id without a partner on the summed axis means. `auto` is `zero` for `fromEntries`, and otherwise `error`.");
  public static final Setting<Duration> TIMEOUT =
      new Setting<>(
          "timeout",
          "300s",
          new Values<>("a time such as 90s or 10min", Settings::duration),
          "How long a rank may make no progress, and a barrier stage may wait for its task slots.");

  public static final Setting<Optional<Long>> MEMORY_LIMIT =
      new Setting<>(
          "memory.limit",
          "auto",
          BYTES.orAuto(),
          "The device memory that a rank may take for its buffers, slabs and persisted matrices. `auto` is what is free on a GPU, or a fifth of the heap.");
  public static final Setting<Double> ABSENT_CELLS =
      new Setting<>(
          "absent-cells.limit",
          "5e11",
          new Values<>("a number above 0", Settings::factor),
          "The most absent cells of a sparse matrix that a step may visit one by one. A step over more is refused, since it could take hours. Only a session setting.");
  public static final Setting<Optional<String>> PROFILE =
      new Setting<>(
          "profile",
          "none",
          new Values<>("none, or a path", Settings::path, /* keepsCase= */ true),
          "A profile that `bench collectives` saved, from which the planner takes the links' speeds, their latency and the shortest panel: see [Tuning](tuning.md).");

  public static final Setting<Optional<Long>> NCCL_SMS =
      new Setting<>(
          "nccl.sms",
          "auto",
          Values.between(1, 32).orAuto(),
          "The most SMs that NCCL takes (its `maxCTAs`), which cuBLASLt is then told to leave alone.");
  public static final Setting<Boolean> REGISTER_BUFFERS =
      new Setting<>(
          "nccl.register-buffers",
          "false",
          FLAG,
          "Whether a rank's buffers are registered with NCCL, as [symmetric windows](clusters.md#registered-buffers) where it offers them.");
  public static final Setting<Boolean> NCCL_RESIZE =
      new Setting<>(
          "nccl.resize",
          "false",
          FLAG,
          "Whether the communicator [shrinks and grows](faults.md#resizing-the-communicator) as ranks leave and return, in place of a new bootstrap.");
  public static final Setting<Boolean> CUDA_GRAPHS =
      new Setting<>(
          "cuda.graphs",
          "false",
          FLAG,
          "Whether device work that recurs is replayed as CUDA graphs.");

  public static final Setting<Boolean> COPY_PAGES =
      new Setting<>(
          "parquet.copy-pages",
          "true",
          FLAG,
          "Reads values from [Parquet](parquet.md) by copying pages, where it can. `false` leaves it to Spark's reader. Only a session setting.");
  public static final Setting<DirectStorage> DIRECT_STORAGE =
      new Setting<>(
          "gpudirect-storage",
          "off",
          Values.oneOf(DirectStorage.values()),
          "Whether [cuFile reads `.npy` files](files.md#gpudirect-storage) into the GPUs' memory. `on` also takes its compatibility mode. Only a session setting.");
  public static final Setting<Optional<Boolean>> NEAREST_JOIN =
      new Setting<>(
          "nearest.enabled",
          "auto",
          FLAG.orAuto(),
          "Answers Spark's [`NEAREST BY` join](sql.md#sparks-nearest-by-join) by a search, where it can. `auto` leaves small joins to Spark, and `false` all. Only a session setting.");

  public static final Setting<Boolean> RAPIDS =
      new Setting<>(
          "rapids.enabled",
          "true",
          FLAG,
          "Takes a DataFrame from [Spark RAPIDS](rapids.md) without leaving the GPU, where it can. `false` takes its rows. Only a session setting.");
  public static final Setting<Optional<Long>> RAPIDS_MEMORY_LIMIT =
      new Setting<>(
          "rapids.memory.limit",
          "auto",
          BYTES.orAuto(),
          "The GPU memory in which an executor may keep matrices from Spark RAPIDS; the rest overflows to the host. `auto` is a quarter of its pool. Only a session setting.");

  public static final Setting<Optional<String>> STAND_IN_MEMORY =
      new Setting<>(
          "test.device-memory",
          "none",
          new Values<>("none, or a class", Settings::path, /* keepsCase= */ true),
          "What stands in on the CPU for a GPU's memory, which holds slabs and the batches of Spark RAPIDS. Only a session setting.");

  public static final Setting<Boolean> SHARE_GPU =
      new Setting<>(
          "test.share-gpu",
          "false",
          FLAG,
          "Lets each executor have a rank on the same GPU. Each gets an `NCCL_HOSTID` of its own, unless it has one.");
  public static final Setting<Boolean> FUSED_SEARCH =
      new Setting<>(
          "test.fused-search",
          "true",
          FLAG,
          "`false` makes a Hopper GPU search as other GPUs do, with cuBLASLt and a filter.");

  public static final Setting<Long> SLAB_BYTES =
      new Setting<>("test.slab-bytes", "32m", BYTES, "The largest slab. Only a session setting.");
  public static final Setting<Long> LITERAL_BYTES =
      new Setting<>(
          "test.literal-bytes",
          "256k",
          BYTES,
          "A matrix of up to this size travels with each job, and a result with its tasks' answers. Only a session setting.");
  public static final Setting<Long> ENTRY_CELLS =
      new Setting<>(
          "test.entry-cells",
          "16000000",
          Values.between(1, Long.MAX_VALUE),
          "A step over at least so many cells of sparse matrices runs on their entries, where it can. Only a session setting.");
  public static final Setting<Boolean> LOCAL_SOCKETS =
      new Setting<>(
          "test.local-sockets",
          "true",
          FLAG,
          "With `false`, executors on the driver's host exchange NumPy arrays as those on other hosts do. Only a session setting.");
  public static final Setting<Long> DRIVER_IDS_BYTES =
      new Setting<>(
          "test.driver-ids-bytes",
          "8m",
          BYTES,
          "Row ids beyond this size stay on the executors, and so do lists of their partners beyond twice that. Only a session setting.");

  /** Only an option, of a regression. A session has no say in it. */
  public static final Setting<Double> RIDGE =
      new Setting<>(
          "ridge", "0", FROM_ZERO, "What the squares of the coefficients are weighted by.");

  public static final Setting<Double> REDUCE_THRESHOLD =
      new Setting<>(
          "reduce.threshold",
          "0",
          FROM_ZERO,
          "The magnitude that a partial sum must exceed to be sent to another rank.");

  /** Those that all operations of one job have in common. */
  static final List<Setting<?>> OF_JOBS =
      List.of(
          BACKEND,
          RANKS,
          MEMORY_LIMIT,
          PROFILE,
          TIMEOUT,
          NCCL_SMS,
          REGISTER_BUFFERS,
          NCCL_RESIZE,
          CUDA_GRAPHS,
          FP64_EMULATION,
          SHARE_GPU);

  /** Those that {@code option} takes for any operation. */
  public static final List<Setting<?>> OF_OPERATIONS =
      join(List.of(RESULT_TYPE, UNMATCHED), OF_JOBS);

  /** Those that it takes for a product. */
  public static final List<Setting<?>> OF_PRODUCTS =
      join(
          List.of(
              PRECISION,
              FLOAT_PANELS,
              LEFT_SCALE,
              RIGHT_SCALE,
              REDUCE_TYPE,
              ALGORITHM,
              GRID,
              BLOCK_SIZE,
              PANEL_SIZE,
              STRIP_SIZE,
              LOOKAHEAD),
          OF_OPERATIONS);

  /**
   * A threshold suits one product's scale, so no session has one, nor any product within another.
   */
  public static final List<Setting<?>> OF_MULTIPLY = join(OF_PRODUCTS, List.of(REDUCE_THRESHOLD));

  public static final List<Setting<?>> OF_REGRESSIONS = join(List.of(RIDGE), OF_OPERATIONS);

  public static final List<Setting<?>> OF_SEARCHES =
      join(List.of(ALGORITHM, PANEL_SIZE, STRIP_SIZE, LOOKAHEAD, UNMATCHED, FUSED_SEARCH), OF_JOBS);

  static final List<Setting<?>> OF_SESSIONS =
      List.of(
          ABSENT_CELLS,
          COPY_PAGES,
          DIRECT_STORAGE,
          NEAREST_JOIN,
          RAPIDS,
          RAPIDS_MEMORY_LIMIT,
          STAND_IN_MEMORY,
          SLAB_BYTES,
          LITERAL_BYTES,
          ENTRY_CELLS,
          LOCAL_SOCKETS,
          DRIVER_IDS_BYTES);

  private Settings() {}

  private static List<Setting<?>> join(List<Setting<?>> some, List<Setting<?>> more) {
    return Stream.concat(some.stream(), more.stream()).toList();
  }

  private static double factor(String text) {
    double factor = Double.parseDouble(text);
    if (factor <= 0 || !Double.isFinite(factor)) {
      throw new IllegalArgumentException();
    }
    return factor;
  }

  private static Optional<String> path(String text) {
    if (text.isEmpty()) {
      throw new IllegalArgumentException();
    }
    return text.equals("none") ? Optional.empty() : Optional.of(text);
  }

  private static Grid grid(String text) {
    String[] sides = text.split("\\s*x\\s*", -1);
    if (sides.length != 2) {
      throw new IllegalArgumentException();
    }
    var side = Values.between(1, MOST_RANKS).parser();
    return new Grid(side.apply(sides[0]).intValue(), side.apply(sides[1]).intValue());
  }

  private static Duration duration(String text) {
    long seconds = Quantities.seconds(text);
    if (seconds < 1 || seconds > Integer.MAX_VALUE) {
      throw new IllegalArgumentException();
    }
    return Duration.ofSeconds(seconds);
  }
}
