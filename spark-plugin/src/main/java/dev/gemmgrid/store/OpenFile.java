package dev.gemmgrid.store;

import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * The file that one thread has read last. It serves one copy, so a matrix of any number of files
 * holds few descriptors, and an interrupt closes no other thread's.
 */
final class OpenFile implements AutoCloseable {
  private @Nullable FileStamp open;
  private @Nullable FileChannel channel;

  /** Fills what remains of the target. A direct one takes the bytes without a further copy. */
  void read(FileStamp file, long position, ByteBuffer target) throws IOException {
    try {
      if (channel == null || !file.equals(open)) {
        close();
        channel = FileChannel.open(Path.of(file.path()));
        open = file;
      }
      long origin = position - target.position();
      while (target.hasRemaining()) {
        if (channel.read(target, origin + target.position()) < 0) {
          throw new EOFException("it ends too early");
        }
      }
    } catch (IOException failure) {
      file.requireUnchanged();
      throw failure;
    }
  }

  @Override
  public void close() {
    FileChannel closing = channel;
    channel = null;
    try {
      if (closing != null) {
        closing.close();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
