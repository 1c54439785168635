package dev.gemmgrid.tools;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.Collectives;
import dev.gemmgrid.program.Device;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Group;
import dev.gemmgrid.program.Host;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Meeting;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Recorder;
import dev.gemmgrid.program.Runner;
import dev.gemmgrid.program.Timeline;
import dev.gemmgrid.program.Watch;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.List;

/** One rank's part in a collective of one size: once with its values checked, then timed. */
final class Trial implements Host {
  /** A prime, so that a misplaced chunk shows, and small, so that sums of floats are exact. */
  private static final int PERIOD = 251;

  private final Collective collective;
  private final Group group;
  private final int self;
  private final View data;
  private final float[] sums = new float[PERIOD];

  Trial(Collective collective, Group group, int rank, long cells) {
    this.collective = collective;
    this.group = group;
    this.self = group.indexOf(rank);
    this.data = new Buffer("message", ElementType.FP32).view(0, cells, 1);
    for (int cell = 0; cell < PERIOD; cell++) {
      for (int member = 0; member < group.size(); member++) {
        sums[cell] += value(member, cell);
      }
    }
  }

  /** The mean time of collectives that run back to back. */
  double seconds(
      int iterations, Device device, Collectives collectives, Meeting meeting, Watch watch) {
    Op.Collective op = collective.op(group, self, data);
    View result = collective == Collective.REDUCE_SCATTER ? op.share(self) : data;
    Indices column = Indices.range(0, 1);
    var recorder = new Recorder();
    recorder.declare(group);
    recorder.add(new Op.Upload(0, Indices.range(0, data.rows()), column, data));
    recorder.add(op);
    recorder.add(new Op.Download(0, result, Indices.range(result.offset(), result.end()), column));
    // It writes what the check reads, so no rank starts its clock while another is checking.
    recorder.add(new Op.AllReduce(group, result.rows(0, 1)));
    for (int iteration = 0; iteration < iterations; iteration++) {
      recorder.add(op);
    }
    List<Timeline.Span> steps =
        Runner.run(recorder.program(), device, collectives, meeting, this, watch).spans();
    return (steps.get(steps.size() - 1).end() - steps.get(steps.size() - iterations).begin())
        / iterations;
  }

  @Override
  public Reader reader(Op.Upload op) {
    return (firstCell, chunk) -> {
      FloatBuffer cells = floats(chunk);
      for (int at = 0; at < cells.limit(); at++) {
        cells.put(at, value(self, firstCell + at));
      }
    };
  }

  @Override
  public Writer writer(Op.Download op) {
    return (firstCell, chunk) -> {
      FloatBuffer cells = floats(chunk);
      for (int at = 0; at < cells.limit(); at++) {
        long cell = op.source().offset() + firstCell + at;
        float found = cells.get(at);
        if (found != expected(cell)) {
          throw new GemmGridException(
              "The %s of %d bytes gave a wrong value: rank %d has %s in cell %d, and should have %s."
                  .formatted(
                      collective, data.bytes(), group.rank(self), found, cell, expected(cell)));
        }
      }
    };
  }

  private static FloatBuffer floats(ByteBuffer chunk) {
    return chunk.slice(0, chunk.limit()).order(ByteOrder.nativeOrder()).asFloatBuffer();
  }

  private float expected(long cell) {
    return switch (collective) {
      case ALL_REDUCE, REDUCE_SCATTER -> sums[(int) (cell % PERIOD)];
      case ALL_GATHER -> value((int) (cell / (data.cells() / group.size())), cell);
      case BROADCAST -> value(0, cell);
    };
  }

  private static float value(int member, long cell) {
    return (float) (1 + (cell + 7L * member) % PERIOD);
  }
}
