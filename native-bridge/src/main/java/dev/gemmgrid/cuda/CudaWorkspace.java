package dev.gemmgrid.cuda;

import static dev.gemmgrid.cuda.loader.Status.ready;
import static dev.gemmgrid.cuda.loader.Status.runtime;
import static org.bytedeco.cuda.global.cudart.cudaEventDefault;
import static org.bytedeco.cuda.global.cudart.cudaEventElapsedTime;
import static org.bytedeco.cuda.global.cudart.cudaEventQuery;
import static org.bytedeco.cuda.global.cudart.cudaEventRecord;
import static org.bytedeco.cuda.global.cudart.cudaMemcpyAsync;
import static org.bytedeco.cuda.global.cudart.cudaMemcpyDefault;
import static org.bytedeco.cuda.global.cudart.cudaStreamWaitEvent;

import dev.gemmgrid.cuda.context.Context;
import dev.gemmgrid.cuda.context.Launch;
import dev.gemmgrid.cuda.loader.Handles;
import dev.gemmgrid.cuda.loader.Pointers;
import dev.gemmgrid.cuda.memory.Allocation;
import dev.gemmgrid.cuda.memory.DeviceMemory;
import dev.gemmgrid.cuda.memory.PinnedRings;
import dev.gemmgrid.cuda.nvrtc.Kernel;
import dev.gemmgrid.cuda.nvrtc.Kernels;
import dev.gemmgrid.kernel.copy.CopyTables;
import dev.gemmgrid.kernel.gemm.CudaReducedGemm;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.DeviceRows;
import dev.gemmgrid.program.Group;
import dev.gemmgrid.program.Hints;
import dev.gemmgrid.program.Host;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Program;
import dev.gemmgrid.program.Watch;
import dev.gemmgrid.program.Workspace;
import java.time.Duration;
import java.util.List;
import java.util.function.BiConsumer;
import org.bytedeco.cuda.cudart.CUevent_st;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.javacpp.IntPointer;
import org.jspecify.annotations.Nullable;

/** One program's memory and events. It borrows all else from the device. */
public final class CudaWorkspace implements Workspace {
  /** A kernel cannot be cancelled, so after a failure those already launched get this long. */
  private static final Duration DRAIN_DEADLINE = Duration.ofMinutes(2);

  private final Engines engines;
  private final Context context;
  private final PinnedRings staging;
  private final Watch watch;
  private final Handles handles;
  private final Hints hints;
  private final CopyTables tables;
  private final DeviceMemory memory;
  private final Launches launches;
  private boolean closed;

  CudaWorkspace(Engines engines, Program program, Watch watch, Handles handles) {
    this.engines = engines;
    this.context = engines.context();
    this.staging = engines.staging();
    this.watch = watch;
    this.handles = handles;
    this.hints = program.hints();
    handles.own(engines.kernels(), Kernels::endProgram);
    handles.own(engines.graphs(), Graphs::endProgram);
    this.tables = new CopyTables(program);
    var idle = CudaReducedGemm.idleBuffers(program, engines.kernels().capability());
    this.memory =
        new DeviceMemory(program, tables.view().buffer(), idle, engines.allocator(), handles);
    this.launches = new Launches(program, engines, memory, tables, watch, handles);
    if (!tables.view().isEmpty()) {
      upload(tables.view(), tables.contents());
      watch.await("the device", record(Lane.UPLOAD)::reached);
    }
  }

  /** The memory that NCCL should have registered before it starts an operation. */
  public List<Allocation> toRegisterFor(Op.Communication op) {
    return hints.registerBuffers() ? memory.allocationsOf(List.of(op)) : List.of();
  }

  /** The memory that all members of a group register together, before their first operation. */
  public void forEachWindow(BiConsumer<Group, Allocation> action) {
    memory.forEachWindow(action);
  }

  /** Runs once the GPU is at rest, and before the memory is freed. */
  public void atClose(Runnable release) {
    handles.own(release, Runnable::run);
  }

  public long address(View view) {
    return memory.address(view);
  }

  public CUstream_st stream(Lane lane) {
    return engines.streams().of(lane);
  }

  @Override
  public void upload(View target, Host.Reader cells) {
    staging.uploads().upload(address(target), target.cells(), target.type().bytes(), cells, watch);
  }

  @Override
  public void gather(Op.Upload op, DeviceRows rows) {
    ((GpuAddressSpace) rows.space())
        .gatherer()
        .gather(op, rows, address(op.target()), staging.uploads(), stream(Lane.UPLOAD), watch);
  }

  @Override
  public void download(View source, Host.Writer cells) {
    staging
        .downloads()
        .download(address(source), source.cells(), source.type().bytes(), cells, watch);
  }

  /** A copy to pageable memory has ended when it returns, so only the wait before it can poll. */
  @Override
  public int[] peek(Lane lane, View source) {
    watch.await("the other ranks or the device", record(lane)::reached);
    int[] cells = new int[(int) source.cells()];
    try (var target = new IntPointer(cells)) {
      runtime(
          "cudaMemcpyAsync",
          cudaMemcpyAsync(
              target,
              Pointers.at(address(source)),
              source.bytes(),
              cudaMemcpyDefault,
              stream(lane)));
      target.get(cells);
    }
    return cells;
  }

  @Override
  public void compute(Op.Compute step) {
    context.bind();
    launches.of(step).forEach(launch -> launch.enqueue(stream(step.lane())));
  }

  @Override
  public @Nullable Replay replayOf(int firstStep, List<Op> ops) {
    Lane lane = ops.get(0).lane();
    var stretch =
        new Graphs.Stretch(
            lane, firstStep, ops.stream().map(launches::of).toList(), memory.allocationsOf(ops));
    return engines
        .graphs()
        .find(stretch)
        .<Replay>map(graph -> () -> replay(graph, lane))
        .orElse(null);
  }

  /** Our own kernels are loaded already. cuBLASLt's are loaded by making a graph that has them. */
  @Override
  public void preload(List<Op> ops) {
    List<Launch> gemms =
        ops.stream()
            .filter(
                op -> op instanceof Op.Compute step && step.cost() instanceof Op.Compute.Arithmetic)
            .flatMap(op -> launches.of(op).stream())
            .filter(launch -> !(launch instanceof Kernel.Call))
            .distinct()
            .toList();
    if (!gemms.isEmpty()) {
      engines.graphs().load(Lane.MATH, gemms);
    }
  }

  @Override
  public void checkOverflow() {
    download(tables.overflow(), (first, bytes) -> tables.checkOverflow(bytes));
  }

  @Override
  public Event record(Lane lane) {
    CUevent_st event = context.newEvent(cudaEventDefault, handles);
    runtime("cudaEventRecord", cudaEventRecord(event, stream(lane)));
    return new CudaEvent(event);
  }

  @Override
  public void await(Lane lane, Event event) {
    context.bind();
    runtime(
        "cudaStreamWaitEvent", cudaStreamWaitEvent(stream(lane), ((CudaEvent) event).handle, 0));
  }

  /** If the GPU never comes to rest, the memory and the device stay taken: cudaFree would hang. */
  @Override
  public void close() {
    if (closed) {
      return;
    }
    closed = true;
    context.bindForCleanUp();
    // The program's own watch may have failed, and would then not wait at all.
    new Watch(DRAIN_DEADLINE, () -> {}).await("the GPU to end its work", engines.streams()::idle);
    handles.close();
  }

  private List<Event> replay(Graphs.Graph graph, Lane lane) {
    engines.graphs().launch(graph, stream(lane));
    return graph.joints().stream().<Event>map(CudaEvent::new).toList();
  }

  private final class CudaEvent implements Event {
    private final CUevent_st handle;

    CudaEvent(CUevent_st handle) {
      this.handle = handle;
    }

    @Override
    public boolean reached() {
      context.bind();
      return ready("cudaEventQuery", cudaEventQuery(handle));
    }

    @Override
    public double secondsSince(Event earlier) {
      // An event on a lane with no steps is one that nobody has waited for.
      watch.await("the device", earlier::reached);
      float[] millis = new float[1];
      runtime(
          "cudaEventElapsedTime",
          cudaEventElapsedTime(millis, ((CudaEvent) earlier).handle, handle));
      return millis[0] / 1e3;
    }
  }
}
