package dev.gemmgrid.cuda.blas;

import static dev.gemmgrid.cuda.loader.Status.cublas;
import static org.bytedeco.cuda.global.cublas.cublasLtGetVersion;

import dev.gemmgrid.cuda.loader.Handles;
import dev.gemmgrid.cuda.loader.Pointers;
import java.lang.reflect.Method;
import org.bytedeco.cuda.global.cublas;
import org.bytedeco.javacpp.IntPointer;
import org.bytedeco.javacpp.LongPointer;
import org.bytedeco.javacpp.Pointer;
import org.bytedeco.javacpp.PointerPointer;
import org.jspecify.annotations.Nullable;

/**
 * cuBLASLt's settings for emulated FP64. Only CUDA 13's preset has them, so they are called by
 * name. By default cuBLAS takes as many bits as the operands need, and falls back to FP64 for more
 * than the most, for NaN and for infinity.
 */
final class EmulationDescriptor {
  /** That of CUDA 13.0 Update 2. With an older cuBLAS, the first call would end the process. */
  private static final long LEAST_VERSION = 13_01_00;

  private static final int STRATEGY = 0;
  private static final int MAX_MANTISSA_BIT_COUNT = 3;
  private static final int MANTISSA_BIT_COUNT_POINTER = 5;
  private static final int EAGER = 2;

  /** Today's default. It is set all the same, since the size of the workspace rests on it. */
  static final int MOST_BITS = 79;

  private final Method setAttribute;
  private final Pointer handle;

  private EmulationDescriptor(Handles owner) throws ReflectiveOperationException {
    Class<? extends Pointer> type =
        Class.forName("org.bytedeco.cuda.cublas.cublasLtEmulationDescOpaque_t")
            .asSubclass(Pointer.class);
    setAttribute =
        cublas.class.getMethod(
            "cublasLtEmulationDescSetAttribute", type, int.class, Pointer.class, long.class);
    Method create = cublas.class.getMethod("cublasLtEmulationDescCreate", PointerPointer.class);
    Method destroy = cublas.class.getMethod("cublasLtEmulationDescDestroy", type);
    Pointer created = Pointers.returnedBy(slot -> cublas(create.getName(), call(create, slot)));
    handle =
        owner.own(
            type.getConstructor(Pointer.class).newInstance(created), own -> call(destroy, own));
    // Our own trial says when it pays.
    set(STRATEGY, new IntPointer(1L).put(EAGER));
    set(MAX_MANTISSA_BIT_COUNT, new IntPointer(1L).put(MOST_BITS));
  }

  /** Null if this cuBLAS, or this jar's preset, has no emulation. */
  static @Nullable EmulationDescriptor create(Handles owner) {
    try {
      return cublasLtGetVersion() < LEAST_VERSION ? null : new EmulationDescriptor(owner);
    } catch (ReflectiveOperationException cuda12) {
      return null;
    }
  }

  long address() {
    return handle.address();
  }

  /** The next call writes an int there: the bits that its operands need, or -1. */
  void reportBitsAt(long deviceAddress) {
    set(MANTISSA_BIT_COUNT_POINTER, new LongPointer(1L).put(deviceAddress));
  }

  static boolean wasEmulated(int bits) {
    return bits > 0 && bits <= MOST_BITS;
  }

  /** Frees {@code value}. */
  private void set(int attribute, Pointer value) {
    try (value) {
      long bytes = value.sizeof();
      cublas(setAttribute.getName(), call(setAttribute, handle, attribute, value, bytes));
    }
  }

  private static int call(Method function, Object... arguments) {
    try {
      return (int) function.invoke(null, arguments);
    } catch (ReflectiveOperationException failure) {
      throw new IllegalStateException(function.getName(), failure);
    }
  }
}
