package dev.gemmgrid.cuda.loader;

import java.util.function.Consumer;
import org.bytedeco.javacpp.BytePointer;
import org.bytedeco.javacpp.Pointer;
import org.bytedeco.javacpp.PointerPointer;
import org.jspecify.annotations.Nullable;

/** Conversions between addresses and JavaCPP's pointers. None of these owns what it points to. */
public final class Pointers {
  private static final class Address extends Pointer {
    Address(long value) {
      address = value;
    }
  }

  private Pointers() {}

  public static Pointer at(long address) {
    return new Address(address);
  }

  /** The handle that a C function stores through its {@code T **} parameter. */
  public static Pointer returnedBy(Consumer<PointerPointer<?>> call) {
    try (var slot = new PointerPointer<>(1)) {
      call.accept(slot);
      return slot.get(0);
    }
  }

  /** A C string, up to its first zero byte however large its buffer; empty for a null pointer. */
  public static String text(@Nullable BytePointer string) {
    return string == null || string.isNull()
        ? ""
        : new BytePointer(at(string.address())).getString();
  }
}
