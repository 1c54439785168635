package dev.gemmgrid.cuda;

import static dev.gemmgrid.cuda.loader.Status.runtime;
import static org.bytedeco.cuda.global.cudart.cudaEventDefault;
import static org.bytedeco.cuda.global.cudart.cudaEventRecordExternal;
import static org.bytedeco.cuda.global.cudart.cudaEventRecordWithFlags;
import static org.bytedeco.cuda.global.cudart.cudaGraphInstantiateWithFlags;
import static org.bytedeco.cuda.global.cudart.cudaGraphLaunch;
import static org.bytedeco.cuda.global.cudart.cudaStreamBeginCapture;
import static org.bytedeco.cuda.global.cudart.cudaStreamCaptureModeRelaxed;
import static org.bytedeco.cuda.global.cudart.cudaStreamEndCapture;

import dev.gemmgrid.cuda.context.Context;
import dev.gemmgrid.cuda.context.Launch;
import dev.gemmgrid.cuda.loader.Handles;
import dev.gemmgrid.cuda.memory.Allocation;
import dev.gemmgrid.program.Lane;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.bytedeco.cuda.cudart.CUevent_st;
import org.bytedeco.cuda.cudart.CUgraphExec_st;
import org.bytedeco.cuda.cudart.CUgraph_st;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.cuda.global.cudart;

/**
 * The CUDA graphs of stretches that have recurred, which the lanes of one program at a time use.
 */
final class Graphs implements AutoCloseable {
  private static final int MOST_STRETCHES = 1024;

  /**
   * The launches of each step of a stretch. With its place in the program, no graph runs twice in
   * one program and overwrites its events. With the allocations, none runs on memory that was
   * freed, even if its addresses have come back.
   */
  record Stretch(Lane lane, int firstStep, List<List<Launch>> steps, List<Allocation> memory) {}

  /** {@code joints} are the events between its steps. */
  record Graph(CUgraphExec_st executable, List<CUevent_st> joints, Handles handles) {}

  private final Context context;
  private final Set<Stretch> known = ConcurrentHashMap.newKeySet();
  private final Set<Stretch> inThisProgram = ConcurrentHashMap.newKeySet();
  private final Map<Stretch, Graph> graphs = new ConcurrentHashMap<>();
  private final AtomicLong replays = new AtomicLong();

  Graphs(Context context) {
    this.context = context;
  }

  /** Empty for a stretch that no earlier program had, since a capture costs more than a run. */
  Optional<Graph> find(Stretch stretch) {
    inThisProgram.add(stretch);
    if (!known.contains(stretch)) {
      if (known.size() < MOST_STRETCHES) {
        known.add(stretch);
      }
      return Optional.empty();
    }
    return Optional.of(
        graphs.computeIfAbsent(
            stretch, unused -> Handles.build(handles -> capture(stretch, handles))));
  }

  /** Loads the code of some launches, by making a graph of them that never runs. */
  void load(Lane lane, List<Launch> launches) {
    try (var scratch = new Handles()) {
      capture(new Stretch(lane, 0, List.of(launches), List.of()), scratch);
    }
  }

  void launch(Graph graph, CUstream_st stream) {
    context.bind();
    runtime("cudaGraphLaunch", cudaGraphLaunch(graph.executable, stream));
    replays.incrementAndGet();
  }

  long replays() {
    return replays.get();
  }

  /** Once the GPU is at rest. A full cache keeps only what this program had. */
  void endProgram() {
    boolean full = known.size() >= MOST_STRETCHES;
    for (Stretch stretch : known) {
      if ((full && !inThisProgram.contains(stretch))
          || stretch.memory.stream().anyMatch(Allocation::isClosed)) {
        forget(stretch);
      }
    }
    inThisProgram.clear();
  }

  @Override
  public void close() {
    known.forEach(this::forget);
  }

  private void forget(Stretch stretch) {
    known.remove(stretch);
    Graph graph = graphs.remove(stretch);
    if (graph != null) {
      graph.handles.close();
    }
  }

  /** On a stream of its own, so that a failure leaves the lane's as it was. */
  private Graph capture(Stretch stretch, Handles owner) {
    List<CUevent_st> joints =
        Stream.generate(() -> context.newEvent(cudaEventDefault, owner))
            .limit(stretch.steps.size() - 1L)
            .toList();
    try (var scratch = new Handles()) {
      CUstream_st stream = context.newStream(stretch.lane, scratch);
      var captured = new CUgraph_st();
      runtime(
          "cudaStreamBeginCapture", cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
      int status;
      try {
        enqueue(stretch, joints, stream);
      } finally {
        status = cudaStreamEndCapture(stream, captured);
        if (!captured.isNull()) {
          scratch.own(captured, cudart::cudaGraphDestroy);
        }
      }
      runtime("cudaStreamEndCapture", status);
      var executable = new CUgraphExec_st();
      runtime("cudaGraphInstantiate", cudaGraphInstantiateWithFlags(executable, captured, 0));
      return new Graph(owner.own(executable, cudart::cudaGraphExecDestroy), joints, owner);
    }
  }

  private static void enqueue(Stretch stretch, List<CUevent_st> joints, CUstream_st stream) {
    for (int step = 0; step < stretch.steps.size(); step++) {
      stretch.steps.get(step).forEach(launch -> launch.enqueue(stream));
      if (step < joints.size()) {
        // Only an external event becomes a node, and so takes the time at each replay.
        runtime(
            "cudaEventRecord",
            cudaEventRecordWithFlags(joints.get(step), stream, cudaEventRecordExternal));
      }
    }
  }
}
