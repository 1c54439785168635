package dev.gemmgrid.cpu;

import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.NarrowTypes;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** A Java array as wide as its element type. Byte buffers are used from index 0 to their limit. */
abstract sealed class Cells {
  private final ElementType type;

  private Cells(ElementType type) {
    this.type = type;
  }

  static Cells allocate(ElementType type, int count) {
    return switch (type) {
      case FP64 -> new Doubles(type, count);
      case FP32 -> new Floats(type, count);
      case INT32 -> new Ints(type, count);
      case BF16, FP16 -> new Shorts(type, count);
      case E4M3, E5M2, INT8 -> new Bytes(type, count);
    };
  }

  final ElementType type() {
    return type;
  }

  abstract Object array();

  abstract double value(int index);

  /** Rounds to nearest even. */
  abstract void store(int index, double value);

  abstract void set(int first, ByteBuffer values);

  abstract void get(int first, ByteBuffer values);

  abstract void zero(int first, int count);

  /** For FP32 and FP64. */
  final void add(int first, ByteBuffer values) {
    int count = count(values);
    for (int i = 0; i < count; i++) {
      double term =
          type == ElementType.FP64
              ? values.getDouble(i * Double.BYTES)
              : values.getFloat(i * Float.BYTES);
      store(first + i, value(first + i) + term);
    }
  }

  /** Converts if the types differ, with no check for overflow. */
  final void copyTo(int first, Cells target, int targetFirst, int count) {
    if (type == target.type) {
      System.arraycopy(array(), first, target.array(), targetFirst, count);
    } else {
      for (int i = 0; i < count; i++) {
        target.store(targetFirst + i, value(first + i));
      }
    }
  }

  final int count(ByteBuffer values) {
    return values.limit() / type.bytes();
  }

  private static final class Doubles extends Cells {
    private final double[] cells;

    Doubles(ElementType type, int count) {
      super(type);
      cells = new double[count];
    }

    @Override
    double[] array() {
      return cells;
    }

    @Override
    double value(int index) {
      return cells[index];
    }

    @Override
    void store(int index, double value) {
      cells[index] = value;
    }

    @Override
    void set(int first, ByteBuffer values) {
      values.rewind().asDoubleBuffer().get(cells, first, count(values));
    }

    @Override
    void get(int first, ByteBuffer values) {
      values.rewind().asDoubleBuffer().put(cells, first, count(values));
    }

    @Override
    void zero(int first, int count) {
      Arrays.fill(cells, first, first + count, 0);
    }
  }

  private static final class Floats extends Cells {
    private final float[] cells;

    Floats(ElementType type, int count) {
      super(type);
      cells = new float[count];
    }

    @Override
    float[] array() {
      return cells;
    }

    @Override
    double value(int index) {
      return cells[index];
    }

    @Override
    void store(int index, double value) {
      cells[index] = (float) value;
    }

    @Override
    void set(int first, ByteBuffer values) {
      values.rewind().asFloatBuffer().get(cells, first, count(values));
    }

    @Override
    void get(int first, ByteBuffer values) {
      values.rewind().asFloatBuffer().put(cells, first, count(values));
    }

    @Override
    void zero(int first, int count) {
      Arrays.fill(cells, first, first + count, 0);
    }
  }

  private static final class Ints extends Cells {
    private final int[] cells;

    Ints(ElementType type, int count) {
      super(type);
      cells = new int[count];
    }

    @Override
    int[] array() {
      return cells;
    }

    @Override
    double value(int index) {
      return cells[index];
    }

    @Override
    void store(int index, double value) {
      cells[index] = (int) Math.rint(value);
    }

    @Override
    void set(int first, ByteBuffer values) {
      values.rewind().asIntBuffer().get(cells, first, count(values));
    }

    @Override
    void get(int first, ByteBuffer values) {
      values.rewind().asIntBuffer().put(cells, first, count(values));
    }

    @Override
    void zero(int first, int count) {
      Arrays.fill(cells, first, first + count, 0);
    }
  }

  private static final class Shorts extends Cells {
    private final short[] cells;

    Shorts(ElementType type, int count) {
      super(type);
      cells = new short[count];
    }

    @Override
    short[] array() {
      return cells;
    }

    @Override
    double value(int index) {
      return NarrowTypes.decode(type(), cells[index]);
    }

    @Override
    void store(int index, double value) {
      cells[index] = (short) NarrowTypes.encode(type(), value);
    }

    @Override
    void set(int first, ByteBuffer values) {
      values.rewind().asShortBuffer().get(cells, first, count(values));
    }

    @Override
    void get(int first, ByteBuffer values) {
      values.rewind().asShortBuffer().put(cells, first, count(values));
    }

    @Override
    void zero(int first, int count) {
      Arrays.fill(cells, first, first + count, (short) 0);
    }
  }

  private static final class Bytes extends Cells {
    private final byte[] cells;

    Bytes(ElementType type, int count) {
      super(type);
      cells = new byte[count];
    }

    @Override
    byte[] array() {
      return cells;
    }

    @Override
    double value(int index) {
      return NarrowTypes.decode(type(), cells[index]);
    }

    @Override
    void store(int index, double value) {
      cells[index] = (byte) NarrowTypes.encode(type(), value);
    }

    @Override
    void set(int first, ByteBuffer values) {
      values.get(0, cells, first, count(values));
    }

    @Override
    void get(int first, ByteBuffer values) {
      values.put(0, cells, first, count(values));
    }

    @Override
    void zero(int first, int count) {
      Arrays.fill(cells, first, first + count, (byte) 0);
    }
  }
}
