package dev.gemmgrid.cuda.storage;

import static org.bytedeco.cuda.global.cufile.cuFileBufRegister;
import static org.bytedeco.cuda.global.cufile.cuFileDriverClose;

import dev.gemmgrid.cuda.context.Context;
import dev.gemmgrid.cuda.loader.Cufile;
import dev.gemmgrid.cuda.loader.Handles;
import dev.gemmgrid.cuda.loader.Pointers;
import dev.gemmgrid.program.AddressSpace;
import dev.gemmgrid.program.DeviceException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Reads files into one GPU's memory. cuFile fills buffers of ours, from which the device copies: a
 * drive reaches only aligned, registered memory, and a call that hangs may still write later.
 */
public final class CufileReader {
  private static final int BUFFER_BYTES = 4 << 20;
  private static final int MOST_BUFFERS = 16;
  private static final GuardedCalls CALLS = new GuardedCalls(Duration.ofSeconds(20));
  private static final AtomicBoolean CLOSES_AT_EXIT = new AtomicBoolean();

  private final Context context;
  private final AddressSpace space;
  private final Handles lasting;
  private final Queue<Long> idle = new ConcurrentLinkedQueue<>();
  private final Semaphore turns = new Semaphore(MOST_BUFFERS);

  /** It does nothing, not even load cuFile, before a file is opened. */
  public CufileReader(Context context, AddressSpace space, Handles owner) {
    this.context = context;
    this.space = space;
    this.lasting = owner;
  }

  /** As {@link AddressSpace#open}. */
  public AddressSpace.DirectFile open(Path path, boolean evenThroughHost) {
    Optional<String> obstacle = Cufile.whyNotDirect(Path.of("/"));
    if (obstacle.isPresent() && !evenThroughHost) {
      throw new DeviceException(obstacle.get());
    }
    RegisteredFile file =
        CALLS.call(
            () -> {
              context.bind();
              Cufile.require();
              closeAtExit();
              return RegisteredFile.open(path, obstacle.isEmpty());
            });
    return new AddressSpace.DirectFile() {
      @Override
      public void read(long offset, long address, int bytes) {
        for (var part : AlignedRead.covering(offset, offset + bytes, BUFFER_BYTES, file.size())) {
          transfer(file, part, address + part.offset() + part.skipped() - offset);
        }
      }

      @Override
      public void close() {
        CALLS.attempt(file);
      }
    };
  }

  private void transfer(RegisteredFile file, AlignedRead part, long target) {
    turns.acquireUninterruptibly();
    try {
      long buffer = CALLS.call(() -> filledBuffer(file, part));
      space.copy(buffer + part.skipped(), target, part.wanted());
      idle.add(buffer);
    } finally {
      turns.release();
    }
  }

  private long filledBuffer(RegisteredFile file, AlignedRead part) {
    context.bind();
    Long used = idle.poll();
    long buffer = used != null ? used : newBuffer();
    try {
      file.read(part.offset(), buffer, part.bytes());
      return buffer;
    } catch (DeviceException failure) {
      idle.add(buffer);
      throw failure;
    }
  }

  private long newBuffer() {
    long buffer = context.allocate(BUFFER_BYTES, lasting);
    // If this fails, cuFile goes through buffers of its own.
    cuFileBufRegister(Pointers.at(buffer), BUFFER_BYTES, 0).close();
    return buffer;
  }

  /** Left to itself, cuFile would close after CUDA has, and may crash then. */
  private static void closeAtExit() {
    if (!CLOSES_AT_EXIT.getAndSet(true)) {
      Runtime.getRuntime()
          .addShutdownHook(new Thread(() -> CALLS.attempt(() -> cuFileDriverClose().close())));
    }
  }
}
