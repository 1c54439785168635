package dev.gemmgrid.cuda.nccl;

import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.bytedeco.cuda.global.nccl;
import org.bytedeco.cuda.nccl.ncclComm;
import org.bytedeco.cuda.nccl.ncclConfig_t;
import org.bytedeco.cuda.nccl.ncclUniqueId;
import org.bytedeco.javacpp.Pointer;
import org.bytedeco.javacpp.PointerPointer;
import org.jspecify.annotations.Nullable;

/**
 * The calls of NCCL that the presets for CUDA 12 and 13 do not bind alike, and that are therefore
 * found by name. Only the latter can grow, and each has its own class for a window.
 */
final class PresetCalls {
  private PresetCalls() {}

  static boolean bindsGrow() {
    return find("ncclCommGrow").isPresent();
  }

  static int commGetUniqueId(ncclComm communicator, ncclUniqueId id) {
    return call(find("ncclCommGetUniqueId").orElseThrow(), communicator, id);
  }

  static int commGrow(
      @Nullable ncclComm parent,
      int size,
      @Nullable ncclUniqueId id,
      int rank,
      PointerPointer<?> slot,
      ncclConfig_t config) {
    return call(find("ncclCommGrow").orElseThrow(), parent, size, id, rank, slot, config);
  }

  static int commWindowDeregister(ncclComm communicator, Pointer window) {
    Method method = find("ncclCommWindowDeregister").orElseThrow();
    try {
      Object typed =
          method.getParameterTypes()[1].getConstructor(Pointer.class).newInstance(window);
      return call(method, communicator, typed);
    } catch (ReflectiveOperationException failure) {
      throw new IllegalStateException(failure);
    }
  }

  /** Of two overloads, the one with a slot that NCCL may fill after the call has returned. */
  private static Optional<Method> find(String name) {
    return Arrays.stream(nccl.class.getMethods())
        .filter(method -> method.getName().equals(name))
        .max(
            Comparator.comparing(
                method -> List.of(method.getParameterTypes()).contains(PointerPointer.class)));
  }

  private static int call(Method method, @Nullable Object... arguments) {
    try {
      return (int) method.invoke(null, arguments);
    } catch (ReflectiveOperationException failure) {
      throw new IllegalStateException(failure);
    }
  }
}
