package dev.gemmgrid.program;

import dev.gemmgrid.kernel.copy.CopyStep;
import dev.gemmgrid.kernel.copy.Placement;
import dev.gemmgrid.kernel.gemm.GemmStep;
import dev.gemmgrid.program.Buffer.View;
import java.util.List;

/** Short ways to write programs. */
final class Programs {
  private Programs() {}

  static View square() {
    return Script.view(ElementType.FP64, 10, 10);
  }

  /** Spreads the operations that may run on any lane over all of them. */
  static Lane laneInTurn(int turn) {
    List<Lane> lanes = List.of(Lane.values());
    return lanes.get(turn % lanes.size());
  }

  static Op upload(View target) {
    return new Op.Upload(
        0, Indices.range(0, target.rows()), Indices.range(0, target.cols()), target);
  }

  static Op download(View source) {
    return new Op.Download(
        0, source, Indices.range(0, source.rows()), Indices.range(0, source.cols()));
  }

  static Op squareInto(View a, View c) {
    return new GemmStep(a, false, a, false, c, false);
  }

  static Op gather(View source, Indices rows, View target) {
    Indices cols = Indices.range(0, source.cols());
    return new CopyStep(
        Lane.NETWORK,
        source,
        rows,
        cols,
        Scale.NONE,
        new Placement.Straight(),
        target,
        Script.MATRIX);
  }

  static Op send(int peer, View view) {
    return new Op.Exchange(List.of(new Op.Message(peer, view)), List.of());
  }

  static Op receive(int peer, View view) {
    return new Op.Exchange(List.of(), List.of(new Op.Message(peer, view)));
  }

  static Program recorded(Op... ops) {
    var recorder = new Recorder();
    List.of(ops).forEach(recorder::add);
    return recorder.program();
  }
}
