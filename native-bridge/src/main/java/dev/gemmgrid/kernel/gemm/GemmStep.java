package dev.gemmgrid.kernel.gemm;

import dev.gemmgrid.kernel.map.MapStep;
import dev.gemmgrid.kernel.reduce.ReduceStep;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Op.Compute;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * C = op(A) op(B), plus the old C if {@code accumulate}, and then the epilogue. No size is zero.
 *
 * <p>C is FP64 for FP64 operands, INT32 for INT8 ones, which take no epilogue, and otherwise FP32.
 * FP16 operands may have an FP16 C, without accumulation or epilogue. A and B have one type, except
 * that E5M2 goes with E4M3. With 8-bit operands, only B is transposed, n and k are multiples of 16,
 * and each view starts its buffer. Unless the epilogue is a reduction, an FP16 operand with a row
 * for each index of the inner axis may have spare columns.
 *
 * @param tf32 whether FP32 operands are first cut to TF32's ten bits of fraction
 * @param epilogue on the math lane, with C as its first input: a {@link MapStep} with C as its
 *     first output too, or a {@link ReduceStep} over C, after which C's cells are undefined
 * @param marks if not null, all is FP32, there is no accumulation or epilogue, and only the cells
 *     of marked lines are written
 */
public record GemmStep(
    View a,
    boolean transposeA,
    View b,
    boolean transposeB,
    View c,
    boolean accumulate,
    boolean tf32,
    @Nullable Compute epilogue,
    @Nullable Marks marks)
    implements Compute {

  /** An FP64 cell for each row and each column of C. A zero marks its line. */
  public record Marks(View ofRows, View ofCols) {}

  public GemmStep(
      View a,
      boolean transposeA,
      View b,
      boolean transposeB,
      View c,
      boolean accumulate,
      boolean tf32,
      @Nullable Compute epilogue) {
    this(a, transposeA, b, transposeB, c, accumulate, tf32, epilogue, null);
  }

  public GemmStep(
      View a, boolean transposeA, View b, boolean transposeB, View c, boolean accumulate) {
    this(a, transposeA, b, transposeB, c, accumulate, false, null);
  }

  public GemmStep {
    long innerOfA = transposeA ? a.rows() : a.cols();
    if (innerOfA != (transposeB ? b.cols() : b.rows())
        || !hasLines(a, transposeA, c.rows(), epilogue)
        || !hasLines(b, !transposeB, c.cols(), epilogue)) {
      throw new IllegalArgumentException("Shapes do not fit: " + a + ", " + b + ", " + c);
    }
    if (epilogue != null && !startsWith(epilogue, c)) {
      throw new IllegalArgumentException("The epilogue does not start with " + c);
    }
    if (marks != null
        && (accumulate
            || epilogue != null
            || a.type() != ElementType.FP32
            || marks.ofRows.cells() != c.rows()
            || marks.ofCols.cells() != c.cols())) {
      throw new IllegalArgumentException(marks + " do not fit a plain FP32 product into " + c);
    }
  }

  /** The size of the summed axis. */
  public long inner() {
    return transposeA ? a.rows() : a.cols();
  }

  public double flops() {
    return 2.0 * c.cells() * inner();
  }

  @Override
  public Kind kind() {
    return Kind.GEMM;
  }

  @Override
  public Lane lane() {
    return Lane.MATH;
  }

  @Override
  public List<View> reads() {
    if (marks != null) {
      return List.of(a, b, c, marks.ofRows, marks.ofCols);
    }
    List<View> operands = accumulate ? List.of(a, b, c) : List.of(a, b);
    return epilogue == null
        ? operands
        : Stream.concat(operands.stream(), epilogue.reads().stream().skip(1)).toList();
  }

  @Override
  public List<View> writes() {
    return epilogue == null
        ? List.of(c)
        : Stream.concat(Stream.of(c), epilogue.writes().stream()).distinct().toList();
  }

  @Override
  public Cost cost() {
    // Marks are rare.
    return marks == null
        ? new Arithmetic(flops(), a.type(), tf32)
        : new Traffic((double) (marks.ofRows.bytes() + marks.ofCols.bytes()));
  }

  private static boolean hasLines(
      View operand, boolean areCols, long count, @Nullable Compute epilogue) {
    boolean mayHaveMore =
        areCols && operand.type() == ElementType.FP16 && !(epilogue instanceof ReduceStep);
    long lines = areCols ? operand.cols() : operand.rows();
    return mayHaveMore ? lines >= count : lines == count;
  }

  private static boolean startsWith(Compute epilogue, View c) {
    boolean coversC =
        epilogue instanceof ReduceStep reduce
            ? reduce.rows() == c.rows() && reduce.cols() == c.cols()
            : epilogue instanceof MapStep map && map.outputs().indexOf(c) == 0;
    return coversC && epilogue.reads().indexOf(c) == 0;
  }
}
