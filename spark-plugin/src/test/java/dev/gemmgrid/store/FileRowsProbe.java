package dev.gemmgrid.store;

import java.nio.ByteBuffer;
import java.util.List;

/** Reads pages as a rank does, from their block, for tests outside this package. */
public final class FileRowsProbe {
  private final FileRows rows;

  public FileRowsProbe(List<FilePage> pages) {
    this.rows = new FileRows(PageList.read(PageList.write(pages)));
  }

  public void read(int from, byte[] target, int length) {
    try (var files = new OpenFile()) {
      rows.read(from, ByteBuffer.wrap(target, from, length), files);
    }
  }

  /** Runs what is left to check, and counts it. */
  public int check() {
    List<Runnable> checks = rows.checks().toList();
    checks.forEach(Runnable::run);
    return checks.size();
  }
}
