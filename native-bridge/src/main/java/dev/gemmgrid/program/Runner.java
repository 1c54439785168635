package dev.gemmgrid.program;

import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.Workspace.Event;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/** Runs a program on a device, with one thread a lane. */
public final class Runner {
  /** Enough to keep a stream busy, and so few that an abort has little to wait for. */
  private static final int STEPS_IN_FLIGHT = 3;

  private static final int LISTED_ROWS_AT_ONCE = 1 << 17;

  private final Program program;
  private final Workspace workspace;
  private final @Nullable Collectives collectives;
  private final Meeting meeting;
  private final Host host;
  private final Watch watch;

  /** Each step's operation. An exchange with lengths gives way to what has really crossed. */
  private final AtomicReferenceArray<Op> ops;

  private final AtomicReferenceArray<Event> begins;
  private final AtomicReferenceArray<Event> ends;
  private final Map<Integer, Workspace.@Nullable Replay> replays = new HashMap<>();

  private Runner(
      Program program,
      Workspace workspace,
      @Nullable Collectives collectives,
      Meeting meeting,
      Host host,
      Watch watch) {
    this.program = program;
    this.workspace = workspace;
    this.collectives = collectives;
    this.meeting = meeting;
    this.host = host;
    this.watch = watch;
    this.ops = new AtomicReferenceArray<>(program.ops().toArray(Op[]::new));
    this.begins = new AtomicReferenceArray<>(program.steps().size());
    this.ends = new AtomicReferenceArray<>(program.steps().size());
  }

  /** For a rank that shares its process with no other rank of its communicator. */
  public static Timeline run(
      Program program, Device device, @Nullable Collectives collectives, Host host, Watch watch) {
    return run(program, device, collectives, Meeting.ALONE, host, watch);
  }

  /**
   * Returns when every step has ended. If one fails, it aborts the collectives, frees the device's
   * memory and throws the first failure.
   *
   * @param collectives null for a program that does not communicate
   * @param meeting of the communicator's ranks in this process, which all run a program now
   */
  public static Timeline run(
      Program program,
      Device device,
      @Nullable Collectives collectives,
      Meeting meeting,
      Host host,
      Watch watch) {
    try (Workspace workspace = device.open(program, watch)) {
      return new Runner(program, workspace, collectives, meeting, host, watch).runLanes();
    }
  }

  /** Whatever a step would otherwise allocate or load, perhaps after the meeting. */
  private void setUp() {
    if (meeting.hasCompany()) {
      workspace.preload(program.ops().toList());
    }
    if (program.hints().replayGraphs()) {
      Arrays.stream(Lane.values()).forEach(this::findReplays);
    }
  }

  private void findReplays(Lane lane) {
    for (List<Integer> stretch : Stretches.of(program, lane)) {
      int first = stretch.get(0);
      if (Stretches.mayReplay(program, op(first))) {
        replays.put(first, workspace.replayOf(first, stretch.stream().map(this::op).toList()));
        watch.progress();
      }
    }
  }

  private Timeline runLanes() {
    setUp();
    Event origin = workspace.record(Lane.MATH);
    var lanes = new Workers(watch);
    for (Lane lane : Lane.values()) {
      lanes.start(() -> runLane(lane));
    }
    lanes.guarded(() -> watch.await("the other ranks or the device", () -> poll(lanes)));
    lanes.guarded(() -> meeting.attend("end their steps", watch));
    try {
      watch.check();
    } catch (RuntimeException | Error failure) {
      watch.fail(failure);
      if (collectives != null) {
        lanes.guarded(collectives::abort);
      }
      throw failure;
    } finally {
      lanes.join();
    }
    workspace.checkOverflow();
    return timeline(origin);
  }

  private boolean poll(Workers lanes) {
    if (collectives != null) {
      collectives.check();
    }
    return lanes.idle();
  }

  private void runLane(Lane lane) {
    if (lane == Lane.NETWORK && collectives != null) {
      collectives.prepare(program.groups(), workspace, watch);
      meeting.attend("set up", watch);
    }
    Queue<Event> inFlight = new ArrayDeque<>();
    for (List<Integer> stretch : Stretches.of(program, lane)) {
      if (!replay(stretch, inFlight)) {
        for (int number : stretch) {
          begin(number, inFlight);
          if (op(number) instanceof Op.Exchange exchange && exchange.lengths() != null) {
            ops.set(number, exchange.cutTo(workspace.peek(lane, exchange.lengths())));
          }
          start(op(number));
          end(number, inFlight);
        }
      }
    }
    drain(inFlight, 0);
  }

  private boolean replay(List<Integer> stretch, Queue<Event> inFlight) {
    int first = stretch.get(0);
    Workspace.Replay replay = replays.get(first);
    if (replay == null) {
      return false;
    }
    begin(first, inFlight);
    List<Event> joints = replay.start();
    for (int joint = 0; joint < joints.size(); joint++) {
      ends.set(stretch.get(joint), joints.get(joint));
      begins.set(stretch.get(joint + 1), joints.get(joint));
    }
    end(stretch.get(stretch.size() - 1), inFlight);
    return true;
  }

  private void begin(int number, Queue<Event> inFlight) {
    Lane lane = op(number).lane();
    drain(inFlight, STEPS_IN_FLIGHT - 1);
    for (int earlier : program.steps().get(number).waits()) {
      watch.await("the other ranks or the device", () -> ends.get(earlier) != null);
      workspace.await(lane, ends.get(earlier));
    }
    begins.set(number, workspace.record(lane));
  }

  private void end(int number, Queue<Event> inFlight) {
    ends.set(number, workspace.record(op(number).lane()));
    inFlight.add(ends.get(number));
  }

  private Op op(int number) {
    return ops.get(number);
  }

  private void drain(Queue<Event> inFlight, int keep) {
    while (inFlight.size() > keep) {
      watch.await("the other ranks or the device", inFlight.remove()::reached);
    }
  }

  private void start(Op op) {
    watch.checkBefore(op);
    if (op instanceof Op.Upload upload) {
      upload(upload);
    } else if (op instanceof Op.Download download) {
      workspace.download(download.source(), host.writer(download));
    } else if (op instanceof Op.Fill fill) {
      workspace.upload(fill.target(), fill.cells()::read);
    } else if (op instanceof Op.Listing listing) {
      list(listing);
    } else if (op instanceof Op.Compute step) {
      workspace.compute(step);
    } else {
      Objects.requireNonNull(collectives).start((Op.Communication) op, workspace, watch);
    }
  }

  private void list(Op.Listing op) {
    int[] status = new int[(int) op.status().cells()];
    do {
      workspace.compute(op);
      watch.await("the device", workspace.record(op.lane())::reached);
      workspace.download(op.status(), (first, chunk) -> chunk.asIntBuffer().get(status));
      for (long row = 0; row < status[0]; row += LISTED_ROWS_AT_ONCE) {
        View rows = op.list().rows(row, Math.min(LISTED_ROWS_AT_ONCE, status[0] - row));
        double[] cells = new double[(int) rows.cells()];
        workspace.download(
            rows,
            (first, chunk) ->
                chunk.asDoubleBuffer().get(cells, (int) first, chunk.limit() / Double.BYTES));
        host.append(op, cells);
      }
    } while (status[1] != 0);
  }

  private void upload(Op.Upload op) {
    DeviceRows present = host.deviceRows(op);
    Op.Upload rest = present == null ? op : present.rest(op);
    if (rest != null) {
      workspace.upload(rest.target(), host.reader(rest));
    }
    if (present != null) {
      workspace.gather(op, present);
    }
  }

  private Timeline timeline(Event origin) {
    List<Timeline.Span> spans = new ArrayList<>();
    for (int number = 0; number < program.steps().size(); number++) {
      double begin = begins.get(number).secondsSince(origin);
      double seconds = ends.get(number).secondsSince(begins.get(number));
      spans.add(Timeline.Span.of(op(number), begin, begin + seconds));
    }
    return new Timeline(spans);
  }
}
