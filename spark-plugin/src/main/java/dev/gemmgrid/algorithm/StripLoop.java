package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Program;
import dev.gemmgrid.program.Recorder;
import dev.gemmgrid.program.View;
import java.util.ArrayDeque;
import java.util.Queue;

/**
 * The loop that all algorithms share: for each strip of the result's rows, for each panel of the
 * inner axis, load a tile of A and one of B, and multiply. An algorithm says where the tiles come
 * from and where a finished strip goes.
 */
abstract class StripLoop {
  private record Finished(int strip, View c, long dueStep) {}

  final Product product;
  final Plan plan;
  final int rank;
  final Recorder recorder = new Recorder();
  final Fetcher fromA;
  final Fetcher fromB;

  StripLoop(Product product, Plan plan, int rank) {
    this.product = product;
    this.plan = plan;
    this.rank = rank;
    this.fromA = new Fetcher(recorder, product.a(), product.type(), plan, rank);
    this.fromB = new Fetcher(recorder, product.b(), product.type(), plan, rank);
  }

  /** How many strips there are; the same on all ranks that communicate. */
  abstract int strips();

  /** How many panels there are; the same on all ranks that communicate. */
  abstract int panels();

  /** Puts this rank's tile of A into a buffer, the way A is stored. */
  abstract View loadA(int strip, int panel, Buffer buffer);

  /** Puts this rank's tile of B into a buffer, the way B is stored. */
  abstract View loadB(int panel, Buffer buffer);

  abstract void store(int strip, View c);

  final Program record() {
    int strips = strips();
    int panels = Math.max(1, panels());
    int lookahead = plan.lookahead();
    var ringA = new Ring("a", product.type(), lookahead + 1);
    var ringB = new Ring("b", product.type(), plan.keepsB() ? panels : lookahead + 1);
    var ringC = new Ring("c", product.type(), 1 + (int) Sizes.ceilDiv(lookahead, panels));
    View[] tilesOfB = new View[panels];
    // A strip is stored only after the next loads, or they would queue behind it on the network.
    Queue<Finished> finished = new ArrayDeque<>();
    long step = 0;
    for (int strip = 0; strip < strips; strip++) {
      Buffer bufferC = ringC.next();
      for (int panel = 0; panel < panels; panel++, step++) {
        View a = loadA(strip, panel, ringA.next());
        if (strip == 0 || !plan.keepsB()) {
          tilesOfB[panel] = loadB(panel, ringB.next());
        }
        storeDue(finished, step);
        View c = multiply(a, tilesOfB[panel], bufferC, panel > 0);
        if (panel == panels - 1) {
          finished.add(new Finished(strip, c, step + lookahead));
          storeDue(finished, step);
        }
      }
    }
    storeDue(finished, Long.MAX_VALUE);
    return recorder.program();
  }

  private View multiply(View a, View b, Buffer bufferC, boolean accumulate) {
    boolean transposeA = product.a().transposed();
    boolean transposeB = product.b().transposed();
    View c = bufferC.view(0, transposeA ? a.cols() : a.rows(), transposeB ? b.rows() : b.cols());
    if (!c.isEmpty() && !a.isEmpty()) {
      recorder.add(new Op.Gemm(a, transposeA, b, transposeB, c, accumulate));
    } else if (!c.isEmpty() && !accumulate) {
      recorder.add(new Op.Zero(c));
    }
    return c;
  }

  private void storeDue(Queue<Finished> finished, long step) {
    while (!finished.isEmpty() && finished.element().dueStep <= step) {
      Finished next = finished.remove();
      store(next.strip, next.c);
    }
  }

  /**
   * How the inner axis is best shared among the ranks: as a factor that is stored by it is held.
   */
  final Distribution innerShares(long block) {
    if (!product.b().transposed()) {
      return Distribution.following(product.b().holders(), block, plan.ranks());
    }
    return product.a().transposed()
        ? Distribution.following(product.a().holders(), block, plan.ranks())
        : Distribution.spread(product.k(), block, plan.ranks());
  }

  final Tile tileOfA(Indices rows, Indices inner) {
    return new Tile(rows, inner).storedIn(product.a());
  }

  final Tile tileOfB(Indices inner, Indices cols) {
    return new Tile(inner, cols).storedIn(product.b());
  }

  final void collective(Op.Collective op) {
    if (op.group().size() > 1 && !op.data().isEmpty()) {
      recorder.add(op);
    }
  }

  final void download(View source, Indices rows, Indices cols) {
    if (!source.isEmpty()) {
      recorder.add(new Op.Download(source, rows, cols));
    }
  }
}
