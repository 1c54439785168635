package dev.gemmgrid.source.pack;

import dev.gemmgrid.layout.Occupancy;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.source.parquet.RowInFile;
import dev.gemmgrid.store.ShardWriter;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Leaves rows in their files, and stores where they lie. */
final class FileFiller implements Filler {
  private final RowInFile row;
  private final ShardWriter writer;
  private final int rowBytes;
  private long rows;

  /** For a row that is reused for all of a partition's. */
  FileFiller(RowInFile row, ShardWriter writer, int rowBytes) {
    this.row = row;
    this.writer = writer;
    this.rowBytes = rowBytes;
  }

  @Override
  public long add() {
    rows++;
    return row.fingerprint();
  }

  @Override
  public void store() {
    writer.putPages(row.pagesSoFar());
  }

  /** Those that the rows would have, and get if they are copied after all. */
  @Override
  public Indices slabEnds() {
    var ends = new Indices.Builder();
    for (long end = 0; end < rows; ) {
      end = Math.min(rows, end + writer.slabRows(rowBytes));
      ends.add(end);
    }
    return ends.build();
  }

  @Override
  public @Nullable List<Occupancy.Band> bands(Indices order) {
    return null;
  }
}
