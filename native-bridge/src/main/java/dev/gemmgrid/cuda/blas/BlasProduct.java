package dev.gemmgrid.cuda.blas;

import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.ElementType;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** C = A B, plus the old C if {@code accumulate}, on blocks of device memory. */
public record BlasProduct(Block a, Block b, Block c, boolean accumulate) {
  /** One side of a block: how many cells it has, and how many cells apart they lie. */
  public record Axis(long size, long stride) {
    public boolean exceeds(long limit) {
      return size > limit || (size > 1 && stride > limit);
    }
  }

  /** A matrix as the product sees it. If {@code transposed}, its columns are the rows in memory. */
  public record Block(ElementType type, long address, Axis down, Axis across, boolean transposed) {
    public static Block of(View view, boolean transposed, long address) {
      var rows = new Axis(view.rows(), view.cols());
      var cols = new Axis(view.cols(), 1);
      return new Block(
          view.type(), address, transposed ? cols : rows, transposed ? rows : cols, transposed);
    }

    public Block rows(long from, long to) {
      return new Block(
          type,
          address + from * down.stride * type.bytes(),
          new Axis(to - from, down.stride),
          across,
          transposed);
    }

    public Block cols(long from, long to) {
      return new Block(
          type,
          address + from * across.stride * type.bytes(),
          down,
          new Axis(to - from, across.stride),
          transposed);
    }
  }

  /**
   * Cuts this in two until no size or stride is over {@code limit}. The pieces must run in order.
   */
  public void forEachPiece(long limit, Consumer<BlasProduct> action) {
    long m = c.down.size;
    long n = c.across.size;
    long k = a.across.size;
    if (a.down.exceeds(limit) || c.down.exceeds(limit)) {
      rows(0, cut(m)).forEachPiece(limit, action);
      rows(cut(m), m).forEachPiece(limit, action);
    } else if (b.across.exceeds(limit)) {
      cols(0, cut(n)).forEachPiece(limit, action);
      cols(cut(n), n).forEachPiece(limit, action);
    } else if (a.across.exceeds(limit) || b.down.exceeds(limit)) {
      terms(0, cut(k)).forEachPiece(limit, action);
      terms(cut(k), k).forEachPiece(limit, action);
    } else {
      action.accept(this);
    }
  }

  /**
   * Pieces of about one size, with at most {@code edge} rows and columns and {@code inner} terms.
   * They must run in order.
   */
  public List<BlasProduct> evenPieces(long edge, long inner) {
    return evenCuts(c.down.size, edge, this::rows)
        .flatMap(strip -> evenCuts(c.across.size, edge, strip::cols))
        .flatMap(tile -> evenCuts(a.across.size, inner, tile::terms))
        .toList();
  }

  long shortestEdge() {
    return Math.min(a.across.size, Math.min(c.down.size, c.across.size));
  }

  double flops() {
    return 2.0 * c.down.size * c.across.size * a.across.size;
  }

  private static Stream<BlasProduct> evenCuts(
      long size, long most, BiFunction<Long, Long, BlasProduct> part) {
    long parts = (size - 1) / most + 1;
    // A step of 32 doubles keeps the alignment, so that all pieces but the last share a kernel.
    long step = Math.min(most, ((size - 1) / parts / 32 + 1) * 32);
    return LongStream.iterate(0, from -> from < size, from -> from + step)
        .mapToObj(from -> part.apply(from, Math.min(size, from + step)));
  }

  /** A power of two, so that both pieces keep the alignment that 8-bit types need. */
  private static long cut(long size) {
    return Long.highestOneBit(size - 1);
  }

  private BlasProduct rows(long from, long to) {
    return new BlasProduct(a.rows(from, to), b, c.rows(from, to), accumulate);
  }

  private BlasProduct cols(long from, long to) {
    return new BlasProduct(a, b.cols(from, to), c.cols(from, to), accumulate);
  }

  private BlasProduct terms(long from, long to) {
    return new BlasProduct(a.cols(from, to), b.rows(from, to), c, accumulate || from > 0);
  }
}
