package dev.gemmgrid.cluster;

import dev.gemmgrid.cluster.Protocol.Membership;
import dev.gemmgrid.cpu.CpuDevice;
import dev.gemmgrid.cuda.CudaDevice;
import dev.gemmgrid.cuda.GpuAddressSpace;
import dev.gemmgrid.cuda.loader.Gpu;
import dev.gemmgrid.program.AddressSpace;
import dev.gemmgrid.program.Collectives;
import dev.gemmgrid.program.Device;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.MemoryPool;
import dev.gemmgrid.program.Watch;
import dev.gemmgrid.rapids.Rapids;
import dev.gemmgrid.spark.ThisJvm;
import dev.gemmgrid.store.DeviceRoom;
import dev.gemmgrid.store.DeviceSlabs;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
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

  private static final Executor WARMERS = ThisJvm.daemons("gemmgrid-warm-up");

  /** Slabs take at most half of the memory, so that a program seldom has to move them away. */
  private static final int MEMORY_TO_SLABS = 2;

  /** Long enough for the next job of a loop to take over the memory of the last one's slabs. */
  private static final Duration POOL_IDLE = Duration.ofSeconds(2);

  private record Communicator(Membership membership, Collectives collectives) {}

  private record Enrolled(Resize.Enrolment enrolment, Roster roster) {}

  private final @Nullable Gpu gpu;
  private final Residents residents;
  private final ReentrantLock lock = new ReentrantLock();
  private final AtomicBoolean isWarming = new AtomicBoolean();
  private volatile @Nullable AddressSpace space;
  private @Nullable CudaDevice cuda;
  private volatile @Nullable Communicator communicator;
  private volatile @Nullable Enrolled enrolled;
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
                sweep(() -> {});
                shrinkPool(POOL_IDLE);
              } finally {
                lock.unlock();
              }
            }
          }
        },
        SWEEP_MILLIS,
        SWEEP_MILLIS);
  }

  private void sweep(Runnable progress) {
    try {
      residents.sweep(progress);
    } catch (RuntimeException stopping) {
      // The block manager has gone, and with it every marker. If it is only full, lineage helps.
      residents.clear();
    }
  }

  private void shrinkPool(Duration idle) {
    try {
      AddressSpace ready = space;
      MemoryPool pool = ready == null ? null : ready.pool();
      if (pool != null) {
        pool.shrinkIfIdleFor(idle);
      }
    } catch (DeviceException e) {
      space = null; // The next job reports a GPU that has failed.
    }
  }

  private static LocalDevice of(String name, @Nullable Gpu gpu) {
    return ALL.computeIfAbsent(name, key -> new LocalDevice(key, gpu));
  }

  /**
   * Where a task may leave slabs on a seat's device, or null if it may not. It waits for nothing:
   * the first call starts to set the GPU up, which takes longer than most pack tasks do.
   *
   * @param limit for slabs, programs and persisted matrices together
   * @param standIn the memory that a test gives the CPU
   */
  static @Nullable DeviceRoom room(Seat seat, long limit, @Nullable AddressSpace standIn) {
    LocalDevice device = of(seat.device(), seat.gpu());
    if (standIn == null && !device.isWarming.getAndSet(true)) {
      WARMERS.execute(device::warmUp);
    }
    AddressSpace space = standIn != null ? standIn : device.space;
    MemoryPool pool = space == null ? null : space.pool();
    if (space == null || pool == null) {
      return null;
    }
    long free = pool.freeBytes() + DeviceSlabs.bytesOn(space.gpuUuid());
    long budget = Math.min(limit - device.residents.bytes(), free) / MEMORY_TO_SLABS;
    // A rank has counted on the memory that was free, and to take some could stall a collective.
    return new DeviceRoom(space, pool, budget, () -> device.user == null && !Attendance.anyOpen());
  }

  /** Waits for a seat's device. {@link #close} gives it back. */
  static LocalDevice take(Seat seat, Watch watch) {
    LocalDevice device = of(seat.device(), seat.gpu());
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
    device.sweep(watch::progress);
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

  static Map<String, Resize.Enrolment> enrolments() {
    Map<String, Resize.Enrolment> enrolments = new HashMap<>();
    ALL.forEach(
        (key, device) -> {
          Enrolled held = device.enrolled;
          if (held != null) {
            enrolments.put(key, held.enrolment);
          }
        });
    return enrolments;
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
        gpus.stream()
            .map(gpu -> of(gpu.uuid(), gpu))
            .filter(device -> !device.isWarming.getAndSet(true))
            .forEach(LocalDevice::warmUp);
      }
    } catch (RuntimeException e) {
      warnOfWarmUp(e);
    }
  }

  /** Under the lock, so that no rank is in a collective on this GPU meanwhile. */
  private void warmUp() {
    lock.lock();
    try (LocalDevice unused = this) {
      CompletableFuture<?> forSlabs =
          CompletableFuture.runAsync(
              () -> space = GpuAddressSpace.of(Objects.requireNonNull(gpu)), WARMERS);
      try {
        cuda().warmUp();
      } finally {
        forSlabs.join();
      }
    } catch (RuntimeException e) {
      warnOfWarmUp(e);
    }
  }

  private static void warnOfWarmUp(RuntimeException failure) {
    LoggerFactory.getLogger(LocalDevice.class)
        .warn("Could not warm up the GPU: {}", failure.toString());
  }

  /** Frees all that the devices hold, but for one that a task will not let go of. */
  static void closeAll() {
    DeviceSlabs.clear();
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

  void keepRoster(Resize.Enrolment enrolment, Roster roster) {
    enrolled = new Enrolled(enrolment, roster);
  }

  /** The caller must keep it again, or abort it. */
  Roster takeRoster() {
    Roster roster = Objects.requireNonNull(enrolled).roster;
    enrolled = null;
    return roster;
  }

  void dropRoster() {
    if (enrolled != null) {
      takeRoster().abort();
    }
  }

  private void free() {
    residents.clear();
    shrinkPool(Duration.ZERO);
    dropCommunicator();
    dropRoster();
    if (cuda != null) {
      cuda.close();
      cuda = null;
      isWarming.set(false);
    }
  }

  @Override
  public void close() {
    user = null;
    lock.unlock();
  }
}
