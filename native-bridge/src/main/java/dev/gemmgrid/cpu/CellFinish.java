package dev.gemmgrid.cpu;

import static dev.gemmgrid.cpu.HeapMemory.index;

import dev.gemmgrid.program.Activation;
import dev.gemmgrid.program.Epilogue;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.View;
import org.jspecify.annotations.Nullable;

/** One epilogue, computed in FP64. Several threads may finish different rows of it at once. */
final class CellFinish {
  /** GELU is x times the logistic function of LINEAR x + CUBIC x^3, which equals its tanh form. */
  private static final double LINEAR = 2 * Math.sqrt(2 / Math.PI);

  private static final double CUBIC = 0.044715 * LINEAR;

  private record Operand(Cells cells, int first) {
    static Operand of(View view, HeapMemory memory) {
      return new Operand(memory.cells(view), index(view, 0));
    }

    static @Nullable Operand ofOptional(@Nullable View view, HeapMemory memory) {
      return view == null ? null : of(view, memory);
    }

    double value(int cell) {
      return cells.value(first + cell);
    }

    void store(int cell, double value) {
      cells.store(first + cell, value);
    }
  }

  private final int cols;
  private final double alpha;
  private final double beta;
  private final Activation activation;
  private final Operand data;
  private final @Nullable Operand addend;
  private final @Nullable Operand bias;
  private final @Nullable Operand preActivation;

  CellFinish(Op.Finish op, HeapMemory memory) {
    Epilogue epilogue = op.epilogue();
    double scale = epilogue.alpha();
    for (View peak : epilogue.peaks()) {
      scale *= Peaks.valueOf(peak, memory);
    }
    cols = (int) op.data().cols();
    alpha = scale;
    beta = epilogue.beta();
    activation = epilogue.activation();
    data = Operand.of(op.data(), memory);
    addend = Operand.ofOptional(epilogue.addend(), memory);
    bias = Operand.ofOptional(epilogue.bias(), memory);
    preActivation = Operand.ofOptional(epilogue.preActivation(), memory);
  }

  void finishRows(long from, long to) {
    for (int row = (int) from; row < to; row++) {
      for (int col = 0; col < cols; col++) {
        finish(row * cols + col, col);
      }
    }
  }

  private void finish(int cell, int col) {
    double value = alpha * data.value(cell);
    if (addend != null) {
      value += beta * addend.value(cell);
    }
    if (bias != null) {
      value += bias.value(col);
    }
    double before = value;
    if (preActivation != null && activation.isBackward()) {
      before = preActivation.value(cell);
    } else if (preActivation != null) {
      preActivation.store(cell, value);
    }
    data.store(cell, activate(value, before));
  }

  private double activate(double value, double before) {
    return switch (activation) {
      case NONE -> value;
      case RELU -> value < 0 ? 0 : value;
      case GELU -> value * gate(value);
      case RELU_BACKWARD -> before > 0 ? value : 0;
      case GELU_BACKWARD -> value * geluSlope(before);
    };
  }

  private static double gate(double x) {
    return 1 / (1 + Math.exp(-x * (LINEAR + CUBIC * x * x)));
  }

  private static double geluSlope(double x) {
    double gate = gate(x);
    double spread = gate * (1 - gate);
    // Far out, the polynomial may be infinite.
    return spread == 0 ? gate : gate + spread * x * (LINEAR + 3 * CUBIC * x * x);
  }
}
