package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.Epilogue;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.View;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Records one rank's part of one operation, as a sequential loop over strips of its result. */
abstract class Loop {
  /** Where the operation's one or two results go. */
  record Sinks(Sink result, @Nullable Sink preActivation) {
    /** Hands a finished tile, and the pre-activation that its epilogue wrote, to their sinks. */
    void forEach(View data, @Nullable Epilogue epilogue, BiConsumer<Sink, View> delivery) {
      delivery.accept(result, data);
      View second = epilogue == null ? null : epilogue.preActivation();
      if (preActivation != null && second != null) {
        delivery.accept(preActivation, second);
      }
    }
  }

  final Studio studio;
  final Operation operation;
  final Plan plan;
  final int rank;

  Loop(Studio studio, Schedule.Step step) {
    this.studio = studio;
    this.operation = step.operation();
    this.plan = step.plan();
    this.rank = studio.rank;
  }

  /** How many strips there are; the same on all ranks. */
  abstract int strips();

  /** The rows of a strip that a rank has in the end, whole. */
  abstract Indices storedRows(int holder, int strip);

  abstract void record();

  final List<Indices> storedRows(int holder) {
    return IntStream.range(0, strips())
        .mapToObj(strip -> storedRows(holder, strip))
        .filter(rows -> !rows.isEmpty())
        .toList();
  }

  final Sinks openSinks() {
    Matrix second = operation.preActivation();
    return new Sinks(
        new Sink(studio, operation.result(), this),
        second == null ? null : new Sink(studio, second, this));
  }

  final void finish(Lane lane, View data, @Nullable Epilogue epilogue) {
    if (epilogue != null && !data.isEmpty()) {
      studio.recorder.add(new Op.Finish(lane, data, epilogue));
    }
  }

  /** Piece number {@code index} of an axis that is cut into pieces of a length. */
  static Indices piece(long size, int index, long length) {
    return Indices.range(index * length, Math.min(size, (index + 1L) * length));
  }

  static int pieces(long size, long length) {
    return Math.toIntExact(Sizes.ceilDiv(size, length));
  }
}
