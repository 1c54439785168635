package dev.gemmgrid.cuda.loader;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.Consumer;
import java.util.function.Function;
import org.bytedeco.javacpp.Pointer;

/** Owns native handles, and frees them in reverse order. Any thread may add one. */
public final class Handles implements AutoCloseable {
  private final Deque<Runnable> releases = new ArrayDeque<>();

  /** Builds an object on handles of its own, and frees them if that fails halfway. */
  public static <T> T build(Function<Handles, T> constructor) {
    var handles = new Handles();
    try {
      return constructor.apply(handles);
    } catch (RuntimeException | Error failure) {
      handles.close();
      throw failure;
    }
  }

  /** The status of {@code release} is ignored: it fails only when the whole context is lost. */
  public synchronized <T> T own(T handle, Consumer<T> release) {
    releases.push(() -> release.accept(handle));
    return handle;
  }

  /** Takes host memory that JavaCPP allocated. */
  public <T extends Pointer> T own(T memory) {
    return own(memory, Pointer::close);
  }

  @Override
  public synchronized void close() {
    while (!releases.isEmpty()) {
      releases.pop().run();
    }
  }
}
