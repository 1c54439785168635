package dev.gemmgrid.runtime.parquet;

import static dev.gemmgrid.runtime.parquet.DamageException.check;

import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/** A decompressed data page without nulls, whose values are taken in order. */
final class Page {
  /** Level 0 starts a row, and level 1 continues one. */
  final Runs repetition;

  private final byte[] bytes;
  private final int valueBytes;
  private final @Nullable Indexed indexed;
  private int position;

  private record Indexed(Runs indices, Runs.Dictionary dictionary) {}

  private Page(
      Runs repetition, byte[] bytes, int position, int valueBytes, @Nullable Indexed indexed) {
    this.repetition = repetition;
    this.bytes = bytes;
    this.position = position;
    this.valueBytes = valueBytes;
    this.indexed = indexed;
  }

  static Page plain(Runs repetition, byte[] bytes, int start, int end, int count, int valueBytes) {
    check(end - start >= (long) count * valueBytes, "a page has fewer values than levels");
    return new Page(repetition, bytes, start, valueBytes, null);
  }

  static Page indexed(
      Runs repetition, byte[] bytes, int start, int end, int count, Runs.Dictionary dictionary) {
    int bits = start < end ? bytes[start] : -1;
    check(bits >= 0 && bits <= Integer.SIZE, "a page's indices have no valid width");
    var indices = new Runs(bytes, start + 1, end, bits, count);
    return new Page(
        repetition, bytes, start, dictionary.valueBytes(), new Indexed(indices, dictionary));
  }

  boolean isPlain() {
    return indexed == null;
  }

  /** Lends the next values of a plain page, until the next page is read. */
  void lend(int count, FlatRow row) {
    row.pointTo(bytes, Platform.BYTE_ARRAY_OFFSET + (long) position, count);
    position += count * valueBytes;
  }

  void copy(int count, byte[] target, int offset) {
    if (indexed != null) {
      indexed.indices.lookUp(indexed.dictionary, count, target, offset);
    } else {
      System.arraycopy(bytes, position, target, offset, count * valueBytes);
      position += count * valueBytes;
    }
  }
}
