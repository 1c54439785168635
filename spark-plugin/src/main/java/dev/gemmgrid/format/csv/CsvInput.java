package dev.gemmgrid.format.csv;

import dev.gemmgrid.format.common.DenseRow;
import dev.gemmgrid.format.common.DroppedIds;
import dev.gemmgrid.format.common.InputFile;
import dev.gemmgrid.format.common.Listing;
import dev.gemmgrid.format.common.MatrixInput;
import dev.gemmgrid.format.common.MetadataKeys;
import dev.gemmgrid.format.common.Parallel;
import dev.gemmgrid.format.common.RowReader;
import dev.gemmgrid.format.common.Scan;
import dev.gemmgrid.format.common.ValueRules;
import dev.gemmgrid.format.text.ReadOptions;
import dev.gemmgrid.format.text.Splits;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.MetadataBuilder;
import org.apache.spark.sql.types.StructType;

/** Files of delimited text as one table, in the layout of the largest. */
public final class CsvInput {
  private CsvInput() {}

  public static MatrixInput open(SparkSession session, Listing.Files listing, ReadOptions options)
      throws IOException {
    List<InputFile> files = listing.files();
    CsvFile model = CsvFile.open(listing.largest().location(), listing.format(), options);
    List<CsvFile> tables =
        files.get(0).path().equals(listing.location().path())
            ? List.of(model)
            : Parallel.map(files, file -> model.part(file.location(), options));
    // Most mistakes show in the first row, and then need no job to fail.
    try (RowReader first =
        new CsvRows(tables.get(0), Splits.whole(tables.get(0).bodyOffset()), 0)) {
      first.next();
    }
    long bytes = listing.bytes();
    List<Scan.Part> parts = new ArrayList<>();
    for (int index = 0; index < files.size(); index++) {
      CsvFile table = tables.get(index);
      Splits splits =
          table.quotedBreaks()
              ? Splits.whole(table.bodyOffset())
              : Splits.of(session, table.file(), table.bodyOffset(), bytes);
      parts.add(
          new Scan.Part(
              files.get(index), splits.count(), split -> new CsvRows(table, splits, split)));
    }
    return new MatrixInput.Rows(
        labelled(model, Scan.dataFrame(session, parts, schema(model))),
        model.hasIds() ? DenseRow.ID : null,
        model.hasIndex() ? MatrixInput.RowIds.INDEX : MatrixInput.RowIds.KEYS,
        List.of(DenseRow.VALUES),
        ValueRules.NONE,
        false,
        DroppedIds.NONE,
        model.description() + listing.describeOrder(),
        files,
        List.of());
  }

  private static StructType schema(CsvFile table) {
    return table.hasIds()
        ? DenseRow.schema(
            DataTypes.DoubleType, table.wholeIds() ? DataTypes.LongType : DataTypes.StringType)
        : DenseRow.schema(DataTypes.DoubleType);
  }

  private static Dataset<Row> labelled(CsvFile table, Dataset<Row> data) {
    List<String> labels = table.columnLabels();
    if (labels == null) {
      return data;
    }
    var tags =
        new MetadataBuilder().putStringArray(MetadataKeys.COLUMNS, labels.toArray(String[]::new));
    return data.withMetadata(DenseRow.VALUES, tags.build());
  }
}
