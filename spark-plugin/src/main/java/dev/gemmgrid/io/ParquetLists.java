package dev.gemmgrid.io;

import java.io.IOException;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileStatus;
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
 * @param columnNames labels for the elements; null for positions
 */
public record ParquetLists(
    List<FileStatus> files,
    HadoopSettings settings,
    StructField ids,
    String valueColumn,
    boolean singlePrecision,
    @Nullable List<String> columnNames,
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
      List<FileStatus> files = files(location);
      return files.stream().mapToLong(FileStatus::getLen).sum() > tooFewBytes
          ? of(location, files, settings)
          : null;
    } catch (Exception unusual) { // Spark throws checked exceptions that it does not declare.
      return null; // MatrixFiles.open will name it.
    }
  }

  /** None if there are folders too, which may be partitions, or the log of a table or a stream. */
  private static List<FileStatus> files(Location location) throws IOException {
    if (MatrixFiles.inputFormat(location) != FileFormat.PARQUET) {
      return List.of();
    }
    FileStatus[] all = location.fileSystem().listStatus(location.path());
    return Stream.of(all).anyMatch(FileStatus::isDirectory)
        ? List.of()
        : Stream.of(all)
            .filter(file -> ParquetFooter.isData(file.getPath()) && file.getLen() > 0)
            .filter(file -> !file.getPath().getName().endsWith("._COPYING_"))
            .sorted(Comparator.comparing(FileStatus::getPath))
            .toList();
  }

  private static @Nullable ParquetLists of(
      Location location, List<FileStatus> files, SQLConf settings) throws IOException {
    ParquetFooter footer =
        ParquetFooter.read(
            location, files.stream().max(Comparator.comparingLong(FileStatus::getLen)).get());
    List<StructField> fields = List.of(footer.schema(settings).fields());
    var options = new ReadOptions(location.name(), Map.of());
    int id = ParquetFile.inferIds(location, options, fields, footer);
    if (fields.size() != 2
        || id == ColumnChooser.NO_IDS
        || !ID_TYPES.contains(fields.get(id).dataType())
        || !(fields.get(1 - id).dataType() instanceof ArrayType lists)
        || !VALUE_TYPES.contains(lists.elementType())) {
      return null;
    }
    List<String> names = fields.stream().map(StructField::name).toList();
    var chooser = new ColumnChooser(location, options, names.size(), names);
    return new ParquetLists(
        files,
        location.settings(),
        fields.get(id),
        names.get(1 - id),
        lists.elementType().equals(DataTypes.FloatType),
        ParquetFile.labels(fields.get(1 - id)),
        "Parquet, " + chooser.describe(id, List.of(1 - id)));
  }
}
