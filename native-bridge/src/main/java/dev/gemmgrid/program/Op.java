package dev.gemmgrid.program;

import dev.gemmgrid.scalar.ScalarTree;
import dev.gemmgrid.scalar.Tally;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One step of a program. What it reads and writes decides what it must wait for. */
public sealed interface Op {
  Lane lane();

  default List<View> reads() {
    return List.of();
  }

  default List<View> writes() {
    return List.of();
  }

  private static List<View> both(List<View> some, List<View> more) {
    return Stream.concat(some.stream(), more.stream()).toList();
  }

  /** A stray access would lose a GPU's context for the rest of the process's life. */
  private static void requireInputs(List<View> inputs, long rows, long cols) {
    for (View view : inputs) {
      if ((view.type() != ElementType.FP32 && view.type() != ElementType.FP64)
          || view.isEmpty()
          || (view.rows() != 1 && view.rows() != rows)
          || (view.cols() != 1 && view.cols() != cols)) {
        throw new IllegalArgumentException(
            view
                + " of "
                + view.type()
                + " does not fit a tree over "
                + rows
                + " x "
                + cols
                + " cells");
      }
    }
  }

  private static void requireTallies(View view, long rows, long cols) {
    if (view.type() != ElementType.FP64
        || view.isEmpty()
        || view.rows() != rows
        || view.cols() != cols) {
      throw new IllegalArgumentException(
          view + " is not " + rows + " x " + cols + " fields of fp64");
    }
  }

  /** Fills a view with the given rows and columns of the host's matrix number {@code matrix}. */
  record Upload(int matrix, Indices rows, Indices cols, View target) implements Op {
    @Override
    public Lane lane() {
      return Lane.UPLOAD;
    }

    @Override
    public List<View> writes() {
      return List.of(target);
    }
  }

  /** Stores a view as the given rows and columns of a result; padding columns are dropped. */
  record Download(int matrix, View source, Indices rows, Indices cols) implements Op {
    @Override
    public Lane lane() {
      return Lane.DOWNLOAD;
    }

    @Override
    public List<View> reads() {
      return List.of(source);
    }
  }

  /**
   * C = op(A) op(B), plus the old C if {@code accumulate}, and then the epilogue. No size is zero.
   *
   * <p>C is FP64 for FP64 operands, INT32 for INT8 ones, which take no epilogue, and otherwise
   * FP32. BF16 operands may have a BF16 C, without accumulation or epilogue. A and B have one type,
   * except that E5M2 goes with E4M3. With 8-bit operands, only B is transposed, n and k are
   * multiples of 16, and each view starts its buffer.
   *
   * @param tf32 whether FP32 operands are first cut to TF32's ten bits of fraction
   * @param epilogue on the math lane, with C as its first input and its first output
   */
  record Gemm(
      View a,
      boolean transposeA,
      View b,
      boolean transposeB,
      View c,
      boolean accumulate,
      boolean tf32,
      Op.@Nullable Map epilogue)
      implements Op {
    public Gemm(
        View a, boolean transposeA, View b, boolean transposeB, View c, boolean accumulate) {
      this(a, transposeA, b, transposeB, c, accumulate, false, null);
    }

    public Gemm {
      long innerOfA = transposeA ? a.rows() : a.cols();
      if (innerOfA != (transposeB ? b.cols() : b.rows())
          || c.rows() != (transposeA ? a.cols() : a.rows())
          || c.cols() != (transposeB ? b.rows() : b.cols())) {
        throw new IllegalArgumentException("Shapes do not fit: " + a + ", " + b + ", " + c);
      }
      if (epilogue != null
          && !(epilogue.inputs().indexOf(c) == 0 && epilogue.outputs().indexOf(c) == 0)) {
        throw new IllegalArgumentException("The epilogue does not start with " + c);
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
    public Lane lane() {
      return Lane.MATH;
    }

    @Override
    public List<View> reads() {
      List<View> operands = accumulate ? List.of(a, b, c) : List.of(a, b);
      return epilogue == null
          ? operands
          : both(operands, epilogue.inputs().subList(1, epilogue.inputs().size()));
    }

    @Override
    public List<View> writes() {
      return epilogue == null ? List.of(c) : epilogue.writes();
    }
  }

  /** Sets a view to zero: the product over an empty inner axis. */
  record Zero(View target) implements Op {
    @Override
    public Lane lane() {
      return Lane.MATH;
    }

    @Override
    public List<View> writes() {
      return List.of(target);
    }
  }

  /**
   * Sets the cells of each output view to the tree's output of that number, rounded to its type.
   * All views are FP32 or FP64, and none is empty. The outputs have one shape. An input has that
   * shape too, or is one row, one column or one cell that meets all. An output may be the very view
   * of an input.
   */
  record Map(Lane lane, ScalarTree tree, List<View> inputs, List<View> outputs) implements Op {
    public Map {
      View first = outputs.get(0);
      requireInputs(inputs, first.rows(), first.cols());
      requireInputs(outputs, first.rows(), first.cols());
      if (outputs.size() != tree.outputs().size()
          || outputs.stream().anyMatch(view -> view.cells() != first.cells())) {
        throw new IllegalArgumentException(outputs + " do not fit the outputs of " + tree);
      }
    }

    @Override
    public List<View> reads() {
      return inputs;
    }

    @Override
    public List<View> writes() {
      return outputs;
    }
  }

  /**
   * Adds the tree's outputs over a tile of {@code rows} by {@code cols} cells, which is not empty,
   * to running tallies, and stores no cell. Its inputs are as those of a {@link Map}.
   *
   * @param tallies FP64: for {@code eachRow} a row of fields for each row, and otherwise a column
   *     of fields for each column
   */
  record Reduce(
      Lane lane,
      ScalarTree tree,
      List<View> inputs,
      long rows,
      long cols,
      Tally tally,
      boolean eachRow,
      View tallies)
      implements Op {
    public Reduce {
      requireInputs(inputs, rows, cols);
      int fields = tally.fields(tree.outputs().size());
      requireTallies(tallies, eachRow ? rows : fields, eachRow ? fields : cols);
    }

    @Override
    public List<View> reads() {
      return both(inputs, List.of(tallies));
    }

    @Override
    public List<View> writes() {
      return List.of(tallies);
    }
  }

  /**
   * Sets the columns' tallies to the merger of those of some parts, in order.
   *
   * @param parts views of the shape of {@code tallies}, one below the other
   */
  record Merge(Lane lane, Tally tally, View parts, View tallies) implements Op {
    public Merge {
      int fields = tally.fields((int) tallies.rows());
      requireTallies(tallies, fields, parts.cols());
      requireTallies(parts, Math.max(1, parts.rows() / fields) * fields, tallies.cols());
    }

    @Override
    public List<View> reads() {
      return List.of(parts);
    }

    @Override
    public List<View> writes() {
      return List.of(tallies);
    }
  }

  /**
   * Copies some rows and columns of a view, in any order, with zeros for {@link Indices#NONE}. Each
   * cell is scaled, and rounded to the target's type, to nearest even. The target is not empty.
   *
   * <p>It is an {@link OverflowException} if a finite value rounds past the type's largest, or if
   * INT8 gets one that is not finite. An infinity becomes NaN in E4M3, which has none.
   *
   * @param matrix what that error calls the source
   */
  record Copy(
      Lane lane,
      View source,
      Indices rows,
      Indices cols,
      Scale scale,
      Placement placement,
      View target,
      String matrix)
      implements Op {
    @Override
    public List<View> reads() {
      List<View> views =
          placement instanceof Placement.Add ? List.of(source, target) : List.of(source);
      return scale.peak() == null ? views : both(views, List.of(scale.peak()));
    }

    @Override
    public List<View> writes() {
      return List.of(target);
    }
  }

  /** Where a copy puts the cell (i, j) of its rows and columns. */
  sealed interface Placement {
    /** At (i, j). */
    record Straight() implements Placement {}

    /** At (j, i). */
    record Transposed() implements Placement {}

    /** Added to (i, j) of an FP32 or FP64 target. */
    record Add() implements Placement {}

    /** At (i, cols[j]), or nowhere for {@link Indices#NONE}. Other columns stay as they are. */
    record IntoColumns(Indices cols) implements Placement {}
  }

  /**
   * Rounds rows to BF16, padded with zeros, and finds their Euclidean norms as FP32. A norm that is
   * neither zero nor within the bounds in {@link Score} becomes NaN, and its row may then overflow.
   */
  record Sketch(Lane lane, View source, View rough, View norms) implements Op {
    @Override
    public List<View> reads() {
      return List.of(source);
    }

    @Override
    public List<View> writes() {
      return List.of(rough, norms);
    }
  }

  /**
   * Adds to each query's best matches those among some rows of a corpus. A row is scored exactly,
   * in FP64, unless its rough score shows that it cannot be among them. Later rows lose ties, and
   * must come in later operations.
   *
   * @param rough the BF16 dot products of the sketches of the queries and the rows
   * @param firstMatch the number of the first row
   * @param best FP64, at first zeros: for each query a count, and that many (score, row number)
   */
  record KeepBest(
      View rough,
      View queries,
      View queryNorms,
      View corpus,
      View corpusNorms,
      long firstMatch,
      Score score,
      double threshold,
      View best)
      implements Op {
    public long capacity() {
      return best.cols() / 2;
    }

    @Override
    public Lane lane() {
      return Lane.MATH;
    }

    @Override
    public List<View> reads() {
      return List.of(rough, queries, queryNorms, corpus, corpusNorms, best);
    }

    @Override
    public List<View> writes() {
      return List.of(best);
    }
  }

  /** An operation that other ranks take part in. All share one lane, in one order on all ranks. */
  sealed interface Communication extends Op {
    /** What this rank sends or receives, whichever is more. */
    long wireBytes();

    @Override
    default Lane lane() {
      return Lane.NETWORK;
    }
  }

  /** A view that is not empty, and the other rank that it goes to or comes from. */
  record Message(int peer, View view) {}

  /** Sends and receives at once, at most one message a peer each way. Only the peers take part. */
  record Exchange(List<Message> sends, List<Message> receives) implements Communication {
    @Override
    public List<View> reads() {
      return sends.stream().map(Message::view).toList();
    }

    @Override
    public List<View> writes() {
      return receives.stream().map(Message::view).toList();
    }

    @Override
    public long wireBytes() {
      return Math.max(
          reads().stream().mapToLong(View::bytes).sum(),
          writes().stream().mapToLong(View::bytes).sum());
    }
  }

  /** An operation in place on a view of one size, by all of a group of two ranks or more. */
  sealed interface Collective extends Communication {
    Group group();

    View data();

    /** The rows that belong to the group's member number {@code index}, of equal shares. */
    default View share(int index) {
      long rows = data().rows() / group().size();
      return data().rows(index * rows, rows);
    }

    @Override
    default List<View> reads() {
      return List.of(data());
    }

    @Override
    default List<View> writes() {
      return List.of(data());
    }

    @Override
    default long wireBytes() {
      return data().bytes() / group().size() * (group().size() - 1);
    }
  }

  /** Copies the view of the member number {@code root} to the others; this rank is {@code self}. */
  record Broadcast(Group group, int self, int root, View data) implements Collective {
    @Override
    public List<View> reads() {
      return self == root ? List.of(data) : List.of();
    }

    @Override
    public List<View> writes() {
      return self == root ? List.of() : List.of(data);
    }

    @Override
    public long wireBytes() {
      return data.bytes();
    }
  }

  /** Each member brings its share of the rows and leaves with all of them. */
  record AllGather(Group group, int self, View data) implements Collective {
    @Override
    public List<View> reads() {
      return List.of(share(self));
    }
  }

  /** Each member brings all rows and leaves with the sum of its share; the rest is undefined. */
  record ReduceScatter(Group group, int self, View data) implements Collective {}

  /** Each member leaves with the same sum of all members' views. */
  record AllReduce(Group group, View data) implements Collective {
    @Override
    public long wireBytes() {
      return 2 * Collective.super.wireBytes();
    }
  }
}
