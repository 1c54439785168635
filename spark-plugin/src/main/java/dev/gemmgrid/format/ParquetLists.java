package dev.gemmgrid.format;

import dev.gemmgrid.format.common.FileFormat;
import dev.gemmgrid.format.common.HadoopSettings;
import dev.gemmgrid.format.common.InputFile;
import dev.gemmgrid.format.common.Listing;
import dev.gemmgrid.format.common.Location;
import dev.gemmgrid.format.parquet.ParquetSchema;
import dev.gemmgrid.format.parquet.TableColumns;
import dev.gemmgrid.format.text.ReadOptions;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/**
 * Local Parquet files in the usual form: ids, and lists of floats or doubles. Nothing about them
 * needs a DataFrame, which takes Spark as long to plan as a GPU takes to read a gigabyte.
 *
 * @param files in the order of their names
 */
public record ParquetLists(
    List<InputFile> files,
    HadoopSettings settings,
    StructField ids,
    StructField values,
    boolean singlePrecision,
    String description) {
  private static final List<DataType> ID_TYPES = List.of(DataTypes.LongType, DataTypes.StringType);
  private static final List<DataType> VALUE_TYPES =
      List.of(DataTypes.FloatType, DataTypes.DoubleType);

  /**
   * What {@link MatrixFiles#open} would find without options, or null for anything else, and for
   * files of no more than {@code tooFewBytes} in all.
   */
  public static @Nullable ParquetLists find(SparkSession session, String path, long tooFewBytes) {
    Location location = Location.of(session, path);
    SQLConf settings = session.sessionState().conf();
    if (!"file".equals(location.path().toUri().getScheme())
        || settings.isParquetSchemaMergingEnabled()
        || settings.parquetFieldIdReadEnabled()) {
      return null;
    }
    try {
      return Lister.list(session, location) instanceof Listing.Files listing
              && listing.format() == FileFormat.PARQUET
              && listing.partitionColumns().isEmpty()
              && listing.bytes() > tooFewBytes
          ? of(listing, settings)
          : null;
    } catch (Exception unusual) { // Spark throws checked exceptions that it does not declare.
      return null; // MatrixFiles.open will name it.
    }
  }

  private static @Nullable ParquetLists of(Listing.Files listing, SQLConf settings)
      throws IOException {
    Location location = listing.location();
    ParquetSchema schema = ParquetSchema.read(listing, settings);
    var options = new ReadOptions(location.name(), Map.of());
    var columns =
        TableColumns.choose(location, options, schema.fields(), schema.footer().indexColumns());
    StructField ids = columns.ids();
    StructField values = columns.values().get(0);
    if (schema.fields().size() != 2
        || !schema.obstacles().isEmpty()
        || ids == null
        || columns.hasIndex(schema.footer().indexColumns())
        || !ID_TYPES.contains(ids.dataType())
        || !(values.dataType() instanceof ArrayType lists)
        || !VALUE_TYPES.contains(lists.elementType())) {
      return null;
    }
    return new ParquetLists(
        listing.files(),
        location.settings(),
        ids,
        values,
        lists.elementType().equals(DataTypes.FloatType),
        "Parquet, " + columns.description());
  }
}
