package dev.gemmgrid.store;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/**
 * Reads the rows of a shard that were left in their files, for any number of threads. What it has
 * read may be trusted only after its {@link #checks}.
 */
final class FileRows {
  private interface Check {
    void run() throws IOException;
  }

  private final PageReader[] pages;
  private final long[] starts;

  FileRows(List<FilePage> pages) {
    this.pages = pages.stream().map(PageReader::new).toArray(PageReader[]::new);
    this.starts = new long[pages.size() + 1];
    for (int number = 0; number < pages.size(); number++) {
      starts[number + 1] = starts[number] + pages.get(number).size();
    }
  }

  /** Fills what remains of the target, starting so many bytes into the rows. */
  void read(long from, ByteBuffer target, OpenFile files) {
    int found = Arrays.binarySearch(starts, from);
    int number = found >= 0 ? found : -found - 2;
    for (long at = from; target.hasRemaining(); number++) {
      int length = (int) Math.min(target.remaining(), starts[number + 1] - at);
      try {
        pages[number].read((int) (at - starts[number]), length, target, files);
      } catch (IOException e) {
        throw cannotRead(pages[number].page.file(), e);
      }
      at += length;
    }
  }

  /** What is left to do, in any order, to know that all that was read is what had been written. */
  Stream<Runnable> checks() {
    Stream<Runnable> unchanged =
        used()
            .map(reader -> reader.page.file())
            .distinct()
            .map(file -> on(file, file::requireUnchanged));
    Stream<Runnable> undamaged =
        used()
            .filter(reader -> !reader.isVerified())
            .map(reader -> on(reader.page.file(), reader::verify));
    return Stream.concat(unchanged, undamaged);
  }

  private Stream<PageReader> used() {
    return Stream.of(pages).filter(PageReader::isUsed);
  }

  private static Runnable on(FileStamp file, Check check) {
    return () -> {
      try {
        check.run();
      } catch (IOException e) {
        throw cannotRead(file, e);
      }
    };
  }

  private static UncheckedIOException cannotRead(FileStamp file, IOException cause) {
    return new UncheckedIOException("Cannot read file:" + file.path(), cause); // Worth a retry.
  }
}
