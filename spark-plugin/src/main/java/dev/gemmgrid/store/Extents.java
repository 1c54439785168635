package dev.gemmgrid.store;

import java.nio.ByteBuffer;
import java.util.Arrays;

/** A sequence of bytes, of which the long stretches lie in a file and the rest is kept here. */
public final class Extents {
  /** Takes stretches in their order. */
  public interface Visitor<E extends Exception> {
    void kept(byte[] bytes, int offset, int length);

    /** The offset counts from the start of what is stored. */
    void stored(int offset, int length) throws E;
  }

  private int[] ends = new int[4];

  /** An offset in what is stored, or the complement of one in {@link #kept}. */
  private int[] sources = new int[4];

  private int count;
  private byte[] kept;
  private int keptBytes;

  public Extents() {
    this.kept = new byte[0];
  }

  /** All of an array, which it takes over. */
  Extents(byte[] bytes) {
    this.kept = bytes;
    this.keptBytes = bytes.length;
    add(~0, bytes.length);
  }

  /** Reads what {@link #toBytes} has made. */
  Extents(ByteBuffer in) {
    this.count = in.getInt();
    this.keptBytes = in.getInt();
    this.ends = new int[count];
    this.sources = new int[count];
    this.kept = new byte[keptBytes];
    in.asIntBuffer().get(ends).get(sources);
    in.position(in.position() + 2 * count * Integer.BYTES).get(kept);
  }

  byte[] toBytes() {
    byte[] bytes = new byte[2 * (1 + count) * Integer.BYTES + keptBytes];
    ByteBuffer.wrap(bytes)
        .asIntBuffer()
        .put(count)
        .put(keptBytes)
        .put(ends, 0, count)
        .put(sources, 0, count);
    System.arraycopy(kept, 0, bytes, bytes.length - keptBytes, keptBytes);
    return bytes;
  }

  public int size() {
    return count == 0 ? 0 : ends[count - 1];
  }

  public int keptBytes() {
    return keptBytes;
  }

  public void addStored(int offset, int length) {
    add(offset, length);
  }

  public void addKept(byte[] bytes, int offset, int length) {
    if (keptBytes + length > kept.length) {
      kept = Arrays.copyOf(kept, Math.max(keptBytes + length, kept.length * 3 / 2));
    }
    System.arraycopy(bytes, offset, kept, keptBytes, length);
    if (count > 0 && sources[count - 1] < 0) {
      ends[count - 1] += length;
    } else {
      add(~keptBytes, length);
    }
    keptBytes += length;
  }

  public <E extends Exception> void forEach(int from, int length, Visitor<E> visitor) throws E {
    int found = Arrays.binarySearch(ends, 0, count, from);
    for (int at = from, number = found >= 0 ? found + 1 : -found - 1;
        at < from + length;
        number++) {
      int skipped = at - (number == 0 ? 0 : ends[number - 1]);
      int part = Math.min(ends[number], from + length) - at;
      if (sources[number] < 0) {
        visitor.kept(kept, ~sources[number] + skipped, part);
      } else {
        visitor.stored(sources[number] + skipped, part);
      }
      at += part;
    }
  }

  private void add(int source, int length) {
    if (count == ends.length) {
      ends = Arrays.copyOf(ends, 2 * count);
      sources = Arrays.copyOf(sources, 2 * count);
    }
    ends[count] = size() + length;
    sources[count++] = source;
  }
}
