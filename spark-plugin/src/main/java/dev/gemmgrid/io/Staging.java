package dev.gemmgrid.io;

import java.io.Closeable;
import java.io.IOException;
import java.util.UUID;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** A hidden folder beside an output, in which that is built. Closing removes it. */
final class Staging implements Closeable {
  private static final int DELETE_ATTEMPTS = 3;

  private final Location target;
  private final FileSystem files;
  private final Path folder;

  Staging(Location target) throws IOException {
    this.target = target;
    this.files = target.fileSystem();
    this.folder = new Path(target.path().getParent(), ".gemmgrid-" + UUID.randomUUID());
    if (!files.mkdirs(folder)) {
      throw new IOException("its folder is not writable.");
    }
    files.deleteOnExit(folder);
  }

  Path folder() {
    return folder;
  }

  /** Moves a finished output into place. An old one stays if that fails. */
  void publish(Path whole, boolean overwrite) throws IOException {
    Path path = target.path();
    if (!files.exists(path)) {
      rename(whole, path);
    } else if (!overwrite) {
      throw new IOException("it was created by someone else in the meantime.");
    } else if (!replaceAtOnce(whole, path)) {
      // Outside the staging folder, so that it survives even if it cannot be moved back.
      Path old = folder.suffix("-old");
      rename(path, old);
      try {
        rename(whole, path);
      } catch (IOException e) {
        rename(old, path);
        throw e;
      }
      files.delete(old, true);
    }
    // The checksum that Hadoop kept for an earlier file would make it reject this one.
    Path checksum = new Path(null, null, "./." + path.getName() + ".crc");
    files.delete(new Path(path.getParent(), checksum), false);
  }

  @Override
  public void close() throws IOException {
    // Tasks of a failed job may still add parts. What is left then goes when the JVM exits.
    for (int attempt = 0; attempt < DELETE_ATTEMPTS; attempt++) {
      if (files.delete(folder, true)) {
        files.cancelDeleteOnExit(folder);
        return;
      }
    }
  }

  /** Only a local rename replaces a file, and it does so atomically. */
  private boolean replaceAtOnce(Path whole, Path path) throws IOException {
    return "file".equals(files.getUri().getScheme())
        && files.getFileStatus(whole).isFile()
        && files.getFileStatus(path).isFile()
        && files.rename(whole, path);
  }

  private void rename(Path from, Path to) throws IOException {
    if (!files.rename(from, to)) {
      throw new IOException("the file system refused to rename " + from + " to " + to + ".");
    }
  }
}
