package dev.gemmgrid.cuda.loader;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gemmgrid.program.DeviceException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.bytedeco.javacpp.BytePointer;
import org.bytedeco.javacpp.Loader;
import org.bytedeco.javacpp.Pointer;
import org.bytedeco.javacpp.PointerPointer;
import org.jspecify.annotations.Nullable;

/**
 * The environment that native code sees, where NCCL takes what its API has no field for. Java 17
 * and JavaCPP have no setenv, so a change points C's {@code environ} at a new list, as POSIX
 * allows. No list is ever changed or freed, since another thread may be in getenv.
 */
public final class ProcessEnvironment {
  private ProcessEnvironment() {}

  public static synchronized Optional<String> get(String name) {
    return entries().stream()
        .map(Pointers::text)
        .filter(entry -> entry.startsWith(name + "="))
        .map(entry -> entry.substring(name.length() + 1))
        .findFirst();
  }

  /** Sets a variable, or removes it if the value is null. */
  public static synchronized void set(String name, @Nullable String value) {
    List<BytePointer> entries = entries();
    entries.removeIf(entry -> Pointers.text(entry).startsWith(name + "="));
    if (value != null) {
      byte[] entry = (name + "=" + value + "\0").getBytes(UTF_8);
      entries.add(new BytePointer(Pointer.calloc(entry.length, 1)).put(entry));
    }
    var list = new PointerPointer<>(Pointer.calloc(entries.size() + 1L, Long.BYTES));
    for (int index = 0; index < entries.size(); index++) {
      list.put(index, entries.get(index));
    }
    environ().put(0, (Pointer) list);
  }

  private static List<BytePointer> entries() {
    List<BytePointer> entries = new ArrayList<>();
    var list = new PointerPointer<>(environ().get(0));
    for (Pointer entry = list.get(0); entry != null; entry = list.get(entries.size())) {
      entries.add(new BytePointer(entry));
    }
    return entries;
  }

  private static PointerPointer<Pointer> environ() {
    Loader.load(Pointer.class);
    Pointer address = Loader.addressof("environ");
    if (address == null) {
      throw new DeviceException("The C library does not show the environment of the process");
    }
    return new PointerPointer<>(address);
  }
}
