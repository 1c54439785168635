package dev.gemmgrid.source.parquet;

import java.io.Closeable;
import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.ChecksumFileSystem;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;

/** Positioned reads from a file, beneath the slow layer that verifies Hadoop's .crc files. */
final class FileBytes implements Closeable {
  /** The JDK reads a local file through native memory that it allocates for each call. */
  private static final int LOCAL_READ_BYTES = 120 << 10;

  private final FSDataInputStream in;
  private final boolean isLocal;
  private final boolean skipsChecksums;

  FileBytes(Path path, Configuration settings) throws IOException {
    FileSystem files = path.getFileSystem(settings);
    if (files instanceof ChecksumFileSystem checked) {
      files = checked.getRawFileSystem();
      skipsChecksums = files.exists(checked.getChecksumFile(path));
    } else {
      skipsChecksums = false;
    }
    isLocal = files instanceof RawLocalFileSystem;
    in = files.open(path);
  }

  /** Whether the file has checksums beside it that Spark's reader would verify. */
  boolean skipsChecksums() {
    return skipsChecksums;
  }

  boolean isLocal() {
    return isLocal;
  }

  void read(long position, byte[] target, int offset, int length) throws IOException {
    int readBytes = isLocal ? LOCAL_READ_BYTES : Scratch.MAX_BYTES;
    for (int done = 0; done < length; done += readBytes) {
      in.readFully(position + done, target, offset + done, Math.min(readBytes, length - done));
    }
  }

  @Override
  public void close() throws IOException {
    in.close();
  }
}
