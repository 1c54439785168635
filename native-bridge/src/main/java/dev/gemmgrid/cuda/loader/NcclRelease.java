package dev.gemmgrid.cuda.loader;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Which NCCL a file holds. A loaded library stays, and a wheel's file has no version in its name,
 * so this is read from the banner in the file.
 *
 * @param version as NCCL codes it, such as 22803 for 2.28.3
 * @param cuda the major version of CUDA that it was built with
 */
public record NcclRelease(int version, int cuda) {
  /**
   * Earlier ones leave a non-blocking call's state with its thread, and crash the process when that
   * thread turns to a second communicator, as SUMMA does.
   */
  static final int OLDEST_SAFE = 22602;

  static final NcclRelease UNKNOWN = new NcclRelease(0, 0);

  private static final Pattern BANNER =
      Pattern.compile("NCCL version 2\\.(\\d{1,2})\\.(\\d{1,2})[\\w.-]{0,32}\\+cuda(\\d{1,2})\\.");
  private static final int LONGEST_BANNER = 64;
  private static final int CHUNK_BYTES = 1 << 20;

  /** The banner is among the first few of the file's hundreds of megabytes. */
  public static NcclRelease of(Path library) {
    try (InputStream in = Files.newInputStream(library)) {
      String text = "";
      for (byte[] chunk = in.readNBytes(CHUNK_BYTES);
          chunk.length > 0;
          chunk = in.readNBytes(CHUNK_BYTES)) {
        String overlap = text.substring(Math.max(0, text.length() - LONGEST_BANNER));
        text = overlap + new String(chunk, ISO_8859_1);
        Matcher banner = BANNER.matcher(text);
        if (banner.find()) {
          return new NcclRelease(
              20_000 + 100 * Integer.parseInt(banner.group(1)) + Integer.parseInt(banner.group(2)),
              Integer.parseInt(banner.group(3)));
        }
      }
      return UNKNOWN;
    } catch (IOException unreadable) {
      return UNKNOWN;
    }
  }

  /**
   * The newest first. But a build for a later CUDA than the jar's may need a later driver, so it
   * yields to any other that is safe; and one of unknown version may be safe, unlike an old one.
   */
  static Comparator<NcclRelease> bestFirst(int jarCuda) {
    return Comparator.comparing(
            (NcclRelease release) -> release.isSafe() && release.cuda <= jarCuda)
        .thenComparing(NcclRelease::isSafe)
        .thenComparing(UNKNOWN::equals)
        .thenComparingInt(NcclRelease::version)
        .reversed();
  }

  private boolean isSafe() {
    return version >= OLDEST_SAFE;
  }
}
