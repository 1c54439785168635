package dev.gemmgrid.cli;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.format.common.Globs;
import java.io.File;
import java.util.regex.Pattern;

/** Finds the usual slips in paths on this machine at once, where Spark takes seconds to start. */
final class LocalFiles {
  static final String EXTENSIONS =
      ".mtx, .csv, .tsv, .txt or .dat (each also with .gz), .npy or .parquet";

  private static final Pattern KNOWN_FORMAT =
      Pattern.compile("(?is).*\\.((mtx|csv|tsv|txt|dat)(\\.gz)?|npy|parquet)");
  private static final Pattern WITH_SCHEME = Pattern.compile("[^/]*:.*");

  private LocalFiles() {}

  static void checkInput(String path) {
    if (WITH_SCHEME.matcher(path).matches()) {
      return;
    }
    File file = new File(path);
    if (!file.exists()) {
      if (Globs.isPattern(path)) {
        return;
      }
      throw new GemmGridException("Cannot read " + path + ": there is no such file.");
    }
    if (!file.isDirectory()) {
      checkFormat("read", path);
    }
  }

  static void checkOutput(String path, boolean overwrite) {
    if (WITH_SCHEME.matcher(path).matches()) {
      return;
    }
    checkFormat("write", path);
    File file = new File(path).getAbsoluteFile();
    if (file.exists() && !overwrite) {
      throw new GemmGridException(
          "Cannot write " + path + ": it exists. Replace it with --overwrite.");
    }
    File folder = file.getParentFile();
    if (!folder.isDirectory() || !folder.canWrite()) {
      throw new GemmGridException(
          "Cannot write " + path + ": there is no writable folder " + folder + ".");
    }
  }

  private static void checkFormat(String verb, String path) {
    if (!KNOWN_FORMAT.matcher(new File(path).getName()).matches()) {
      throw new GemmGridException(
          "Cannot %s %s: its format is unknown. The name must end in %s."
              .formatted(verb, path, EXTENSIONS));
    }
  }
}
