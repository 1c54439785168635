package dev.gemmgrid.kernel.map;

import static dev.gemmgrid.cpu.memory.HeapMemory.index;

import dev.gemmgrid.cpu.memory.CellArray;
import dev.gemmgrid.cpu.memory.HeapMemory;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.scalar.Real;
import dev.gemmgrid.scalar.ScalarFunction;
import dev.gemmgrid.scalar.ScalarTree;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;

/**
 * Computes a tree for one thread, a block of cells at a time: each call is one loop over a block
 * that stays in the cache. Floats are held as doubles, and rounded after each call.
 */
public final class TreeBlocks {
  /** A rectangle of a step's cells, whose values lie row by row. */
  public record Block(long top, long left, int height, int width) {
    int cells() {
      return height * width;
    }
  }

  private final List<Consumer<Block>> steps = new ArrayList<>();
  private final HeapMemory memory;
  private final long rows;
  private final long cols;
  private final int height;
  private final int width;
  private final double[][] values;
  private final double[][] floats;
  private final double[][] outputs;

  /** For a step of {@code rows} by {@code cols} cells, in blocks no wider than {@code widest}. */
  public TreeBlocks(
      ScalarTree tree, List<View> inputs, long rows, long cols, int widest, HeapMemory memory) {
    this.memory = memory;
    this.rows = rows;
    this.cols = cols;
    width = (int) Math.min(cols, widest);
    height = (int) Math.min(rows, CellLoop.MOST_CELLS / width);
    int padded = (height * width + CellLoop.PADDING - 1) / CellLoop.PADDING * CellLoop.PADDING;
    values = new double[tree.nodes().size()][];
    floats = new double[values.length][];
    for (int node = 0; node < values.length; node++) {
      int twin = tree.nodes().indexOf(tree.nodes().get(node));
      if (twin < node) {
        values[node] = values[twin];
        floats[node] = floats[twin];
      } else {
        values[node] = new double[padded];
        add(node, tree.nodes().get(node), inputs);
      }
    }
    outputs = tree.outputs().stream().map(node -> values[node]).toArray(double[][]::new);
  }

  /** The values of each output in the present block. */
  public double[][] outputs() {
    return outputs;
  }

  /** Computes the blocks of a rectangle, whose edges may lie beyond the step's. */
  public void forEach(long top, long bottom, long left, long right, Consumer<Block> action) {
    long lastRow = Math.min(rows, bottom);
    long lastCol = Math.min(cols, right);
    for (long row = top; row < lastRow; row += height) {
      for (long col = left; col < lastCol; col += width) {
        var block =
            new Block(
                row,
                col,
                (int) Math.min(height, lastRow - row),
                (int) Math.min(width, lastCol - col));
        for (Consumer<Block> step : steps) {
          step.accept(block);
        }
        action.accept(block);
      }
    }
  }

  private void add(int number, ScalarTree.Node node, List<View> inputs) {
    double[] to = values[number];
    if (node instanceof ScalarTree.Constant constant) {
      Arrays.fill(to, constant.value());
      floats[number] = new double[to.length];
      Arrays.fill(floats[number], (float) constant.value());
    } else if (node instanceof ScalarTree.Input input) {
      View view = inputs.get(input.number());
      addLoad(view, to);
      floats[number] = view.type() == ElementType.FP32 ? to : null;
    } else {
      var call = (ScalarTree.Call) node;
      boolean isFloat = call.type() == Real.FLOAT;
      List<double[]> arguments =
          call.arguments().stream().map(at -> isFloat ? rounded(at) : values[at]).toList();
      addCall(call.function(), call.type(), arguments, to);
      floats[number] = isFloat ? to : null;
    }
  }

  private double[] rounded(int node) {
    if (floats[node] == null) {
      floats[node] = new double[values[node].length];
      addCall(ScalarFunction.CAST, Real.FLOAT, List.of(values[node]), floats[node]);
    }
    return floats[node];
  }

  private void addCall(ScalarFunction function, Real type, List<double[]> arguments, double[] to) {
    CellLoop loop = CellLoops.of(function, type);
    double[] a = arguments.get(0);
    double[] b = arguments.get(1 % arguments.size());
    double[] c = arguments.get(2 % arguments.size());
    steps.add(block -> loop.run(a, b, c, to, block.cells()));
  }

  private void addLoad(View view, double[] to) {
    CellArray cells = memory.cells(view);
    if (view.cells() == 1) {
      Arrays.fill(to, cells.value(index(view, 0)));
    } else if (view.rows() == rows && view.cols() == width) {
      steps.add(block -> read(cells, index(view, block.top * cols), to, 0, block.cells()));
    } else if (view.rows() == 1 && view.cols() == width) {
      readRows(cells, view, new Block(0, 0, height, width), to);
    } else {
      steps.add(block -> readRows(cells, view, block, to));
    }
  }

  private static void readRows(CellArray cells, View view, Block block, double[] to) {
    for (int row = 0, at = 0; row < block.height; row++, at += block.width) {
      long first = view.rows() == 1 ? 0 : (block.top + row) * view.cols();
      if (view.cols() == 1) {
        Arrays.fill(to, at, at + block.width, cells.value(index(view, first)));
      } else {
        read(cells, index(view, first + block.left), to, at, block.width);
      }
    }
  }

  private static void read(CellArray cells, int first, double[] to, int at, int count) {
    if (cells.array() instanceof float[] from) {
      CellLoops.CAST.widen(from, first, to, at, count);
    } else {
      System.arraycopy(cells.array(), first, to, at, count);
    }
  }
}
