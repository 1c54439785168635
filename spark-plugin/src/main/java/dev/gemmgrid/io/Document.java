package dev.gemmgrid.io;

import dev.gemmgrid.GemmGridException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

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

  /** Replaces the file, or makes it and its folders. */
  public void write(Content content) {
    try (OutputStream out = fileSystem().create(new Path(name))) {
      content.writeTo(out);
    } catch (IOException | IllegalArgumentException e) {
      throw failure("write", e);
    }
  }

  private FileSystem fileSystem() throws IOException {
    return Location.fileSystem(new Path(name), configuration);
  }

  private GemmGridException failure(String verb, Exception cause) {
    return new GemmGridException(
        "Cannot %s %s: %s".formatted(verb, name, cause.getMessage()), cause);
  }
}
