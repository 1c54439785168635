package dev.gemmgrid.cluster;

import dev.gemmgrid.cluster.Protocol.Membership;
import dev.gemmgrid.cpu.CpuDevice;
import dev.gemmgrid.cuda.CudaDevice;
import dev.gemmgrid.cuda.loader.Gpu;
import dev.gemmgrid.program.Collectives;
import dev.gemmgrid.program.Device;
import dev.gemmgrid.program.Watch;
import dev.gemmgrid.rapids.Rapids;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * One of this executor's devices, with what is slow to set up and so outlives jobs: the CUDA
 * context, pinned memory, the communicator and persisted matrices. One task at a time has it.
 */
final class LocalDevice implements AutoCloseable {
  private static final Map<String, LocalDevice> ALL = new ConcurrentHashMap<>();
  private static final long SHUTDOWN_SECONDS = 10;
  private static final long SWEEP_MILLIS = 500;
  private static final Timer SWEEPER = new Timer("gemmgrid-sweeper", /* isDaemon= */ true);

  private record Communicator(Membership membership, Collectives collectives) {}

  private final @Nullable Gpu gpu;
  private final Residents residents;
  private final ReentrantLock lock = new ReentrantLock();
  private @Nullable CudaDevice cuda;
  private volatile @Nullable Communicator communicator;
  private volatile @Nullable Watch user;

  private LocalDevice(String name, @Nullable Gpu gpu) {
    this.gpu = gpu;
    this.residents = new Residents(name);
    SWEEPER.schedule(
        new TimerTask() {
          @Override
          public void run() {
            // To free memory on an idle GPU could hold up the collectives of the others.
            if (!Attendance.anyOpen() && lock.tryLock()) {
              try {
                sweep();
              } finally {
                lock.unlock();
              }
            }
          }
        },
        SWEEP_MILLIS,
        SWEEP_MILLIS);
  }

  private void sweep() {
    try {
      residents.sweep();
    } catch (RuntimeException stopping) {
      // The block manager has gone, and with it every marker.
      residents.clear();
    }
  }

  /** Waits for a seat's device. {@link #close} gives it back. */
  static LocalDevice take(Seat seat, Watch watch) {
    LocalDevice device =
        ALL.computeIfAbsent(seat.device(), key -> new LocalDevice(key, seat.gpu()));
    watch.await(
        "a failed rank to let go of the device",
        () -> {
          Watch other = device.user;
          if (other == null || other.failure() == null) {
            watch.progress(); // Whoever has it is under a deadline of its own.
          }
          return device.lock.tryLock();
        });
    device.user = watch;
    device.sweep();
    return device;
  }

  static Map<String, Membership> memberships() {
    Map<String, Membership> memberships = new HashMap<>();
    ALL.forEach(
        (key, device) -> {
          Communicator held = device.communicator;
          if (held != null) {
            memberships.put(key, held.membership);
          }
        });
    return memberships;
  }

  /**
   * Sets up the GPUs that this executor is sure to use. It never throws: the first product reports
   * what is wrong.
   *
   * @param addresses Spark's addresses of the executor's GPUs, if it schedules them
   * @param alone whether no other executor is on this host
   */
  static void warmUp(List<String> addresses, boolean alone) {
    try {
      List<Gpu> gpus = GpuAccess.resolve(addresses);
      if (alone || !addresses.isEmpty() || gpus.size() == 1) {
        for (Gpu gpu : gpus) {
          LocalDevice device = ALL.computeIfAbsent(gpu.uuid(), key -> new LocalDevice(key, gpu));
          device.lock.lock();
          try (device) {
            device.cuda().warmUp();
          }
        }
      }
    } catch (RuntimeException e) {
      LoggerFactory.getLogger(LocalDevice.class)
          .warn("Could not warm up the GPU: {}", e.toString());
    }
  }

  /** Frees all that the devices hold, but for one that a task will not let go of. */
  static void closeAll() {
    for (LocalDevice device : ALL.values()) {
      try {
        if (device.lock.tryLock(SHUTDOWN_SECONDS, TimeUnit.SECONDS)) {
          try (device) {
            device.free();
          }
        }
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        return;
      }
    }
  }

  Device device(int cpuThreads) {
    return gpu == null ? new CpuDevice(cpuThreads) : cuda();
  }

  CudaDevice cuda() {
    if (cuda == null) {
      cuda =
          CudaDevice.open(
              Objects.requireNonNull(gpu),
              Runtime.getRuntime().availableProcessors(),
              Rapids::pool);
    }
    return cuda;
  }

  Residents residents() {
    return residents;
  }

  Collectives collectives() {
    return Objects.requireNonNull(communicator).collectives;
  }

  void keep(Membership membership, Collectives collectives) {
    communicator = new Communicator(membership, collectives);
  }

  void dropCommunicator() {
    Communicator held = communicator;
    communicator = null;
    if (held != null) {
      held.collectives.abort();
    }
  }

  private void free() {
    residents.clear();
    dropCommunicator();
    if (cuda != null) {
      cuda.close();
      cuda = null;
    }
  }

  @Override
  public void close() {
    user = null;
    lock.unlock();
  }
}
