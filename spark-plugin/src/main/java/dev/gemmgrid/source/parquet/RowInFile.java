package dev.gemmgrid.source.parquet;

import dev.gemmgrid.store.FilePage;
import dev.gemmgrid.store.FileStamp;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;

/** A row whose values stay in their file. Its one field is the id. A partition reuses one. */
public final class RowInFile extends GenericInternalRow {
  private static final long serialVersionUID = 1L;

  private final transient List<FilePage> pages = new ArrayList<>();
  private int width;
  private long fingerprint;

  RowInFile() {
    super(new Object[1]);
  }

  /** From now on, it stands for the rows of this split. */
  void enter(SplitMap split) {
    FileStamp file = split.file();
    pages.addAll(split.pages());
    width = split.width();
    fingerprint = Long.rotateLeft(file.bytes(), Integer.SIZE) ^ file.modifiedNanos();
  }

  public int width() {
    return width;
  }

  /** Takes the place of a checksum: it differs once the file has been written again. */
  public long fingerprint() {
    return fingerprint;
  }

  /** After the last row, these hold the values of all rows, in order. */
  public List<FilePage> pagesSoFar() {
    return pages;
  }
}
