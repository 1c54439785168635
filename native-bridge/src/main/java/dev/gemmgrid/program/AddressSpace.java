package dev.gemmgrid.program;

import java.nio.ByteBuffer;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Memory that is reached by address and outside any program. Any number of threads may call it,
 * also while a program runs. A call begins after the work that its thread has given a library that
 * shares the memory, and has ended when it returns.
 */
public interface AddressSpace {
  /** Host memory from which the device copies at full speed, for one thread until it is closed. */
  interface Staging extends AutoCloseable {
    /** Its position is how much has been put there. */
    ByteBuffer bytes();

    /** Copies what has been put there to an address. */
    void sendTo(long address);

    @Override
    void close();
  }

  /** A file that the device reads by itself, for one thread until it is closed. */
  interface DirectFile extends AutoCloseable {
    /** If it throws a {@link DeviceException}, the memory is undefined, but free to be reused. */
    void read(long offset, long address, int bytes);

    @Override
    void close();
  }

  /** The UUID of the GPU that the memory is on, or null if it is on the host. */
  @Nullable String gpuUuid();

  /** Small blocks of its own, or null if it has none to give. */
  @Nullable MemoryPool pool();

  /** Null if all is taken. */
  @Nullable Staging staging();

  /**
   * Opens a local file.
   *
   * @param evenThroughHost whether to do so also where its bytes must pass the host's memory
   * @throws DeviceException with a clause that says why the device cannot read it
   */
  DirectFile open(Path file, boolean evenThroughHost);

  /** Fills a buffer, from index 0 to its limit, with the bytes from {@code address} on. */
  void read(long address, ByteBuffer target);

  default void read(long address, byte[] target) {
    read(address, ByteBuffer.wrap(target));
  }

  void copy(long source, long target, long bytes);

  /**
   * A checksum for each of some adjacent rows, which depends on nothing but the row's bytes.
   *
   * @param rowBytes a multiple of 4, as {@code address} is
   */
  long[] checksums(long address, int rows, int rowBytes);
}
