package dev.gemmgrid.format.common;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.io.NumberOutput;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;

/** A buffer in front of a stream that also spells numbers, with no lock to take for each. */
public final class ByteSink implements Closeable {
  private static final int LONGEST_NUMBER = 32;
  private static final double LARGEST_PLAIN = 1e15;

  private final OutputStream out;
  private final byte[] buffer = new byte[1 << 18];
  private int filled;

  ByteSink(OutputStream out) {
    this.out = out;
  }

  public void bytes(byte[] bytes) throws IOException {
    int count = bytes.length;
    reserve(count);
    if (count > buffer.length) {
      out.write(bytes, 0, count);
    } else {
      System.arraycopy(bytes, 0, buffer, filled, count);
      filled += count;
    }
  }

  public void text(String text) throws IOException {
    bytes(text.getBytes(UTF_8));
  }

  public void symbol(char ascii) throws IOException {
    reserve(1);
    buffer[filled++] = (byte) ascii;
  }

  public void whole(long value) throws IOException {
    reserve(LONGEST_NUMBER);
    filled = NumberOutput.outputLong(value, buffer, filled);
  }

  /** Writes the fewest digits that read back as this double. */
  public void number(double value) throws IOException {
    long whole = (long) value;
    if (Math.abs(value) < LARGEST_PLAIN && Double.compare((double) whole, value) == 0) {
      whole(whole);
    } else {
      // Jackson's Schubfach is several times as fast as Java 17's Double.toString.
      text(NumberOutput.toString(value, true));
    }
  }

  @Override
  public void close() throws IOException {
    try (out) {
      out.write(buffer, 0, filled);
    }
  }

  private void reserve(int count) throws IOException {
    if (count > buffer.length - filled) {
      out.write(buffer, 0, filled);
      filled = 0;
    }
  }
}
