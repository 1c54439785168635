package dev.gemmgrid.format.text;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sigpwned.chardet4j.com.ibm.icu.text.CharsetDetector;
import com.sigpwned.chardet4j.com.ibm.icu.text.CharsetMatch;
import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.format.common.FileFormat;
import dev.gemmgrid.format.common.Location;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Serializable;
import java.nio.charset.Charset;
import java.util.Arrays;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.commons.compress.compressors.gzip.GzipCompressorInputStream;
import org.apache.commons.io.input.ReaderInputStream;
import org.apache.hadoop.fs.FSDataInputStream;

/**
 * A text file as bytes in which ASCII stands for itself. Offsets count those bytes, so they are the
 * file's own unless it has to be unzipped or recoded on the way.
 *
 * @param start the offset past any byte-order mark
 */
public record TextFile(
    Location location, long length, boolean gzipped, String encoding, boolean recoded, int start)
    implements Serializable {

  /** An offset past the end of any file. */
  public static final long END = Long.MAX_VALUE;

  private static final int PROBE_BYTES = 1 << 16;
  private static final int BEST_GZIP_RATIO = 1032;
  private static final Set<String> DETECTED = Set.of("UTF-8", "UTF-16LE", "UTF-16BE");

  /** The detector's confidence that any bytes at all are UTF-16. */
  private static final int NO_CLUE = 10;

  private static final String ASCII_PROBE = "09azAZ,;\"\t\r\n";

  /** Finds out how the file is compressed and, unless given, how it is encoded. */
  public static TextFile open(Location location, Optional<Charset> given) throws IOException {
    long length = location.fileSystem().getFileStatus(location.path()).getLen();
    boolean gzipped;
    try (InputStream in = location.open()) {
      byte[] magic = in.readNBytes(2);
      gzipped = GzipCompressorInputStream.matches(magic, magic.length);
    }
    byte[] head;
    try (InputStream in = new TextFile(location, length, gzipped, "UTF-8", false, 0).stream(0)) {
      head = in.readNBytes(PROBE_BYTES);
    }
    Charset charset = given.orElseGet(() -> guessEncoding(head));
    boolean recoded = !charset.equals(UTF_8) && !extendsAscii(charset);
    String text = new String(head, charset);
    if (text.substring(0, Math.min(text.length(), 64)).indexOf('\0') >= 0) {
      throw location.error(
          "it is not %s text. If it is text at all, give the read option encoding."
              .formatted(charset.name()));
    }
    int start = text.startsWith("\ufeff") ? "\ufeff".getBytes(UTF_8).length : 0;
    return new TextFile(location, length, gzipped, charset.name(), recoded, start);
  }

  /** Whether a reader can start in the middle. */
  public boolean splittable() {
    return !gzipped && !recoded;
  }

  /** The most characters that the file can hold. */
  public long maxCharacters() {
    return gzipped ? length * BEST_GZIP_RATIO : length;
  }

  /** The encoding of the bytes that readers get. */
  Charset charset() {
    return recoded ? UTF_8 : Charset.forName(encoding);
  }

  /** The format's name, with the compression and encoding if they are worth a mention. */
  public String describe(FileFormat format) {
    return (gzipped ? "gzipped " : "")
        + format.title()
        + (encoding.equals("UTF-8") ? "" : " in " + encoding);
  }

  /** The lines that start at or after {@code from} and before {@code to}. */
  public LineReader lines(long from, long to) throws IOException {
    if (from <= start) {
      return new LineReader(charset(), this::errorAt, stream(start), start, to);
    }
    // The line that holds the byte before belongs to another reader.
    LineReader lines = new LineReader(charset(), this::errorAt, stream(from - 1), from - 1, to);
    try {
      lines.next();
      return lines;
    } catch (IOException | RuntimeException e) {
      lines.close();
      throw e;
    }
  }

  /** An error in the line that holds an offset. Only now are the lines before it counted. */
  public GemmGridException errorAt(long offset, String problem) {
    long line = 1;
    try (InputStream in = stream(0)) {
      byte[] chunk = new byte[PROBE_BYTES];
      byte previous = 0;
      for (long left = offset; left > 0; left -= chunk.length) {
        int count = in.readNBytes(chunk, 0, (int) Math.min(chunk.length, left));
        for (int i = 0; i < count; previous = chunk[i++]) {
          if (chunk[i] == '\r' || (chunk[i] == '\n' && previous != '\r')) {
            line++;
          }
        }
      }
    } catch (IOException e) {
      return location.cannotRead(e);
    }
    return location.error(line, problem);
  }

  // Spark 3.5's versions of these libraries lack the builders that replace the constructors.
  @SuppressWarnings("deprecation")
  private InputStream stream(long offset) throws IOException {
    FSDataInputStream raw = location.open();
    try {
      if (splittable()) {
        raw.seek(offset);
        return raw;
      }
      InputStream in = new BufferedInputStream(raw, PROBE_BYTES);
      if (gzipped) {
        // The JDK's stream can stop silently between the members of a remote file.
        in = new GzipCompressorInputStream(in, true);
      }
      if (recoded) {
        in = new ReaderInputStream(new InputStreamReader(in, Charset.forName(encoding)), UTF_8);
      }
      in.skipNBytes(offset);
      return in;
    } catch (IOException e) {
      raw.close();
      throw e;
    }
  }

  /** A table has too few words to tell the other encodings apart, so they count as Windows'. */
  private static Charset guessEncoding(byte[] head) {
    return Charset.forName(
        Stream.of(new CharsetDetector().setText(head).detectAll())
            .filter(match -> DETECTED.contains(match.getName()) && match.getConfidence() > NO_CLUE)
            .map(CharsetMatch::getName)
            .findFirst()
            .orElse("windows-1252"));
  }

  private static boolean extendsAscii(Charset charset) {
    return charset.canEncode()
        && charset.newEncoder().maxBytesPerChar() == 1
        && Arrays.equals(ASCII_PROBE.getBytes(charset), ASCII_PROBE.getBytes(UTF_8));
  }
}
