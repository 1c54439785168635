package dev.gemmgrid.cuda;

import dev.gemmgrid.cuda.context.Context;
import dev.gemmgrid.cuda.loader.Gpu;
import dev.gemmgrid.cuda.loader.Gpus;
import dev.gemmgrid.cuda.loader.Handles;
import dev.gemmgrid.kernel.gemm.GemmStep;
import dev.gemmgrid.kernel.zero.ZeroStep;
import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.Device;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.MemoryPool;
import dev.gemmgrid.program.Program;
import dev.gemmgrid.program.Recorder;
import dev.gemmgrid.program.Retained;
import dev.gemmgrid.program.Watch;
import dev.gemmgrid.program.Workspace;
import java.time.Duration;
import java.util.List;

/**
 * A GPU. Between programs it keeps what is slow to set up (streams, cuBLASLt, kernels, pinned
 * memory). Any thread may call it; a second program waits for the first.
 */
public final class CudaDevice implements Device {
  private static final int WARM_UP_SIZE = 256;
  private static final Duration WARM_UP_DEADLINE = Duration.ofMinutes(5);

  private final Handles handles;
  private final Engines engines;
  private boolean busy;
  private boolean closed;

  private CudaDevice(Gpu gpu, int copyThreads, MemoryPool.Finder pools, Handles handles) {
    this.handles = handles;
    this.engines = Engines.start(new Context(gpu), copyThreads, pools, handles);
  }

  /**
   * Creates the GPU's context, if the process has none yet.
   *
   * @param gpu one of {@link Gpus#visible}
   * @param copyThreads the most threads that one upload or download uses
   */
  public static CudaDevice open(Gpu gpu, int copyThreads) {
    return open(gpu, copyThreads, () -> null);
  }

  /** The same, for a GPU whose memory another library may hold in a pool. */
  public static CudaDevice open(Gpu gpu, int copyThreads, MemoryPool.Finder pools) {
    if (copyThreads < 1) {
      throw new IllegalArgumentException("Copies need at least one thread, not " + copyThreads);
    }
    Gpus.requireAny();
    return Handles.build(handles -> new CudaDevice(gpu, copyThreads, pools, handles));
  }

  @Override
  public Workspace open(Program program, Watch watch) {
    watch.await("another program to leave the GPU", this::tryTake);
    return Handles.build(
        owned -> {
          owned.own(this, CudaDevice::giveBack);
          return new CudaWorkspace(engines, program, watch, owned);
        });
  }

  @Override
  public String name() {
    return context().gpu().name();
  }

  @Override
  public Retained retain(ElementType type, long cells) {
    requireOpen();
    return engines.allocator().retain(Math.multiplyExact(cells, type.bytes()));
  }

  @Override
  public long freeBytes() {
    return engines.allocator().freeBytes();
  }

  @Override
  public long replays() {
    return engines.graphs().replays();
  }

  @Override
  public double emulatedFlops() {
    return engines.emulator().flops();
  }

  /** Has cuBLASLt load its kernels, which takes most of a second, before a job needs them. */
  public void warmUp() {
    for (ElementType type : List.of(ElementType.FP64, ElementType.FP32)) {
      var operand = new Buffer("operand", type).view(0, WARM_UP_SIZE, WARM_UP_SIZE);
      var product = new Buffer("product", type).view(0, WARM_UP_SIZE, WARM_UP_SIZE);
      var zero = new ZeroStep(operand);
      var gemm = new GemmStep(operand, false, operand, false, product, false);
      var recorder = new Recorder();
      recorder.add(zero);
      recorder.add(gemm);
      var watch = new Watch(WARM_UP_DEADLINE, () -> {});
      try (Workspace workspace = open(recorder.program(), watch)) {
        workspace.compute(zero);
        workspace.compute(gemm);
        watch.await("the GPU to warm up", workspace.record(Lane.MATH)::reached);
      }
    }
  }

  /** Frees everything, retained memory too, at once or when the program now running ends. */
  @Override
  public synchronized void close() {
    if (!closed) {
      closed = true;
      freeIfUnused();
    }
  }

  int kernels() {
    return engines.kernels().count();
  }

  public Context context() {
    return engines.context();
  }

  private synchronized void requireOpen() {
    if (closed) {
      throw new DeviceException("The device " + name() + " has been closed");
    }
  }

  private synchronized boolean tryTake() {
    requireOpen();
    boolean wasFree = !busy;
    busy = true;
    return wasFree;
  }

  private synchronized void giveBack() {
    busy = false;
    freeIfUnused();
  }

  private void freeIfUnused() {
    if (closed && !busy) {
      context().bindForCleanUp();
      handles.close();
    }
  }
}
