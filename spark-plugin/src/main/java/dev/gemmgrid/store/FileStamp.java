package dev.gemmgrid.store;

import dev.gemmgrid.GemmGridException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.concurrent.TimeUnit;

/** A local file, as it was at some time. */
public record FileStamp(String path, long bytes, long modifiedNanos) {
  public static FileStamp of(Path file) throws IOException {
    BasicFileAttributes found = Files.readAttributes(file, BasicFileAttributes.class);
    return new FileStamp(
        file.toString(), found.size(), found.lastModifiedTime().to(TimeUnit.NANOSECONDS));
  }

  void requireUnchanged() throws IOException {
    try {
      if (!equals(of(Path.of(path)))) {
        throw error("has changed");
      }
    } catch (NoSuchFileException e) {
      throw error("is gone");
    }
  }

  private GemmGridException error(String what) {
    return new GemmGridException(
        "file:%s %s since a matrix was opened on it. Open the matrix again. To keep one while its files change, call persist() first, or set spark.gemmgrid.parquet.in-place=false."
            .formatted(path, what));
  }
}
