package dev.gemmgrid.cuda;

import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.Device;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Program;
import dev.gemmgrid.program.Recorder;
import dev.gemmgrid.program.Retained;
import dev.gemmgrid.program.Watch;
import dev.gemmgrid.program.Workspace;
import java.time.Duration;
import java.util.List;

/**
 * A GPU. Between programs it keeps what is slow to set up (streams, cuBLASLt, pinned memory) and
 * next to none of the GPU's memory. Any thread may call it; a second program waits for the first.
 */
public final class CudaDevice implements Device {
  private static final int WARM_UP_SIZE = 256;
  private static final Duration WARM_UP_DEADLINE = Duration.ofMinutes(5);

  private final Handles handles;
  private final Engines engines;
  private final int copyThreads;
  private Staging staging;
  private boolean busy;
  private boolean closed;

  private CudaDevice(Gpu gpu, int copyThreads, Handles handles) {
    this.handles = handles;
    this.copyThreads = copyThreads;
    this.engines = Engines.start(new Context(gpu), handles);
    this.staging = Staging.pin(context(), engines.streams(), CopyTuning.of(copyThreads));
  }

  /**
   * Creates the GPU's context, if the process has none yet.
   *
   * @param gpu one of {@link Gpus#visible}
   * @param copyThreads the most threads that one upload or download uses
   */
  public static CudaDevice open(Gpu gpu, int copyThreads) {
    Gpus.requireAny();
    return Handles.build(handles -> new CudaDevice(gpu, copyThreads, handles));
  }

  @Override
  public Workspace open(Program program, Watch watch) {
    watch.await("another program to leave the GPU", this::tryTake);
    return Handles.build(
        owned -> {
          owned.own(this, CudaDevice::giveBack);
          return new CudaWorkspace(engines, tunedStaging(), program, watch, owned);
        });
  }

  @Override
  public String name() {
    return context().gpu().name();
  }

  @Override
  public Retained retain(ElementType type, long cells) {
    throw new UnsupportedOperationException("The GPU cannot retain memory");
  }

  @Override
  public long freeBytes() {
    return context().freeBytes();
  }

  /** Has cuBLASLt load its kernels, which takes most of a second, before a job needs them. */
  public void warmUp() {
    for (ElementType type : List.of(ElementType.FP64, ElementType.FP32)) {
      var operand = new Buffer("operand", type).view(0, WARM_UP_SIZE, WARM_UP_SIZE);
      var product = new Buffer("product", type).view(0, WARM_UP_SIZE, WARM_UP_SIZE);
      var zero = new Op.Zero(operand);
      var gemm = new Op.Gemm(operand, false, operand, false, product, false);
      var recorder = new Recorder();
      recorder.add(zero);
      recorder.add(gemm);
      var watch = new Watch(WARM_UP_DEADLINE, () -> {});
      try (Workspace workspace = open(recorder.program(), watch)) {
        workspace.zero(zero);
        workspace.gemm(gemm);
        watch.await("the GPU to warm up", workspace.record(Lane.MATH)::reached);
      }
    }
  }

  /** Frees everything, at once or when the program now running ends. */
  @Override
  public synchronized void close() {
    if (!closed) {
      closed = true;
      freeIfUnused();
    }
  }

  Context context() {
    return engines.context();
  }

  private Staging tunedStaging() {
    CopyTuning tuning = CopyTuning.of(copyThreads);
    if (!tuning.equals(staging.tuning())) {
      Staging outdated = staging;
      staging = Staging.pin(context(), engines.streams(), tuning);
      outdated.close();
    }
    return staging;
  }

  private synchronized boolean tryTake() {
    if (closed) {
      throw new DeviceException("The device " + name() + " has been closed");
    }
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
      staging.close();
      handles.close();
    }
  }
}
