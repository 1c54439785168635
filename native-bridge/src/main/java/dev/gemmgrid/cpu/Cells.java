package dev.gemmgrid.cpu;

import dev.gemmgrid.program.ElementType;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.util.Arrays;

/** A Java array of either element type. Byte buffers are used from index 0 to their limit. */
abstract sealed class Cells {
  static Cells allocate(ElementType type, int count) {
    return switch (type) {
      case FP32 -> new Floats(count);
      case FP64 -> new Doubles(count);
    };
  }

  abstract Object array();

  abstract void set(int first, ByteBuffer values);

  abstract void add(int first, ByteBuffer values);

  abstract void get(int first, ByteBuffer values);

  abstract void zero(int first, int count);

  /**
   * Adds op(a) op(b) to the m x n matrix in this array. All three are dense, row-major and start at
   * cell 0. BLAS sees their transposes, so it gets the operands in the other order.
   */
  abstract void addProduct(
      Cells a, boolean transposeA, Cells b, boolean transposeB, int m, int n, int k);

  final void copyTo(int first, Cells target, int targetFirst, int count) {
    System.arraycopy(array(), first, target.array(), targetFirst, count);
  }

  private static String flag(boolean transpose) {
    return transpose ? "T" : "N";
  }

  private static final class Floats extends Cells {
    private final float[] cells;

    Floats(int count) {
      cells = new float[count];
    }

    @Override
    float[] array() {
      return cells;
    }

    @Override
    void set(int first, ByteBuffer values) {
      FloatBuffer floats = values.rewind().asFloatBuffer();
      floats.get(cells, first, floats.limit());
    }

    @Override
    void add(int first, ByteBuffer values) {
      FloatBuffer floats = values.rewind().asFloatBuffer();
      for (int i = 0; i < floats.limit(); i++) {
        cells[first + i] += floats.get(i);
      }
    }

    @Override
    void get(int first, ByteBuffer values) {
      FloatBuffer floats = values.rewind().asFloatBuffer();
      floats.put(cells, first, floats.limit());
    }

    @Override
    void zero(int first, int count) {
      Arrays.fill(cells, first, first + count, 0);
    }

    @Override
    void addProduct(Cells a, boolean transposeA, Cells b, boolean transposeB, int m, int n, int k) {
      Netlib.INSTANCE.sgemm(
          flag(transposeB),
          flag(transposeA),
          n,
          m,
          k,
          1,
          ((Floats) b).cells,
          transposeB ? k : n,
          ((Floats) a).cells,
          transposeA ? m : k,
          1,
          cells,
          n);
    }
  }

  private static final class Doubles extends Cells {
    private final double[] cells;

    Doubles(int count) {
      cells = new double[count];
    }

    @Override
    double[] array() {
      return cells;
    }

    @Override
    void set(int first, ByteBuffer values) {
      DoubleBuffer doubles = values.rewind().asDoubleBuffer();
      doubles.get(cells, first, doubles.limit());
    }

    @Override
    void add(int first, ByteBuffer values) {
      DoubleBuffer doubles = values.rewind().asDoubleBuffer();
      for (int i = 0; i < doubles.limit(); i++) {
        cells[first + i] += doubles.get(i);
      }
    }

    @Override
    void get(int first, ByteBuffer values) {
      DoubleBuffer doubles = values.rewind().asDoubleBuffer();
      doubles.put(cells, first, doubles.limit());
    }

    @Override
    void zero(int first, int count) {
      Arrays.fill(cells, first, first + count, 0);
    }

    @Override
    void addProduct(Cells a, boolean transposeA, Cells b, boolean transposeB, int m, int n, int k) {
      Netlib.INSTANCE.dgemm(
          flag(transposeB),
          flag(transposeA),
          n,
          m,
          k,
          1,
          ((Doubles) b).cells,
          transposeB ? k : n,
          ((Doubles) a).cells,
          transposeA ? m : k,
          1,
          cells,
          n);
    }
  }
}
