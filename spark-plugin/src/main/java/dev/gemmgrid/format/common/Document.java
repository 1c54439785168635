package dev.gemmgrid.format.common;

import dev.gemmgrid.GemmGridException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSError;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;

/**
 * A file that the driver reads or writes by itself, on any of Hadoop's file systems.
 *
 * @param name the path as the user wrote it
 */
public record Document(String name, Configuration configuration) {
  /** What goes into a file. */
  public interface Content {
    void writeTo(OutputStream out) throws IOException;
  }

  /** A file outside any Spark session. */
  public Document(String name) {
    this(name, new Configuration());
  }

  public boolean exists() {
    try {
      return fileSystem().exists(new Path(name));
    } catch (IOException | IllegalArgumentException e) {
      throw failure("use", e);
    }
  }

  /** Its first bytes, up to a limit. */
  public byte[] read(int limit) {
    try (InputStream in = fileSystem().open(new Path(name))) {
      return in.readNBytes(limit);
    } catch (IOException | IllegalArgumentException e) {
      throw failure("read", e);
    }
  }

  /** Fails if the file exists and may not be replaced. */
  public void checkOutput(boolean overwrite) {
    if (!overwrite && exists()) {
      throw failure("write", new IOException("it exists. Replace it with --overwrite."));
    }
  }

  /** Makes the file and its folders. An old one is replaced once the new one is whole. */
  public void write(Content content) {
    try {
      FileSystem files = fileSystem();
      Path path = files.makeQualified(new Path(name));
      if (files.exists(path) && !isPlainFile(files, path)) {
        throw new IOException("it is not a plain file.");
      }
      try (StagingFolder staging = new StagingFolder(files, path)) {
        Path whole = new Path(staging.folder(), "document");
        try (OutputStream out = files.create(whole)) {
          content.writeTo(out);
        }
        staging.publish(whole, /* overwrite= */ true);
      }
    } catch (IOException | IllegalArgumentException e) {
      throw failure("write", e);
    } catch (FSError e) {
      throw failure("write", StagingFolder.unwrap(e));
    }
  }

  /** To Hadoop a device or a pipe is a file too, and a rename would replace it. */
  private static boolean isPlainFile(FileSystem files, Path path) throws IOException {
    return files instanceof RawLocalFileSystem local
        ? local.pathToFile(path).isFile()
        : files.getFileStatus(path).isFile();
  }

  private FileSystem fileSystem() throws IOException {
    return Location.fileSystem(new Path(name), configuration);
  }

  private GemmGridException failure(String verb, Exception cause) {
    return new GemmGridException(
        "Cannot %s %s: %s".formatted(verb, name, cause.getMessage()), cause);
  }
}
