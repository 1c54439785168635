package dev.gemmgrid.format.mtx;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.spark.sql.functions.col;

import dev.gemmgrid.format.common.ByteSink;
import dev.gemmgrid.format.common.MatrixOutput;
import dev.gemmgrid.format.common.SingleFile;
import java.io.IOException;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.catalyst.InternalRow;

/** Writes the coordinate form, which costs what a matrix holds, whatever its shape. */
public final class MatrixMarketWriter {
  private MatrixMarketWriter() {}

  public static Path write(MatrixOutput matrix, SingleFile file) {
    String header =
        "%%MatrixMarket matrix coordinate real general\n"
            + matrix.droppedIds().comment("% ", "\n")
            + (matrix.numRows() + " " + matrix.numCols() + " ");
    return file.write(
        matrix.indexedEntries().select(col("row"), col("col"), col("value").cast("double")),
        MatrixMarketWriter::writeEntry,
        count -> (header + count + "\n").getBytes(UTF_8));
  }

  private static void writeEntry(InternalRow entry, ByteSink out) throws IOException {
    out.whole(entry.getLong(0) + 1);
    out.symbol(' ');
    out.whole(entry.getLong(1) + 1);
    out.symbol(' ');
    out.number(entry.getDouble(2));
    out.symbol('\n');
  }
}
