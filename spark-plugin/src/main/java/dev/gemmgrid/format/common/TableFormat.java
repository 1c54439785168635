package dev.gemmgrid.format.common;

import dev.gemmgrid.GemmGridException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.DataFrameReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** The kinds of folder that keep replaced or unfinished files. Only a log says which ones count. */
public enum TableFormat {
  // Delta comes first, since its tables may keep logs for the other formats too.
  DELTA("a Delta table", "delta", "_delta_log"),
  HUDI("a Hudi table", "hudi", ".hoodie"),
  ICEBERG("an Iceberg table", "iceberg", "metadata"),
  STREAM("the output of a stream", "text", "_spark_metadata");

  /** A folder of some format. */
  public record Table(TableFormat format, Path folder) {
    @Override
    public String toString() {
      return format.title + ", " + Location.nameOf(folder);
    }
  }

  private final String title;
  private final String source;
  private final String log;

  TableFormat(String title, String source, String log) {
    this.title = title;
    this.source = source;
    this.log = log;
  }

  public String title() {
    return title;
  }

  /** The format of a folder with these entries, if it has one. */
  static Optional<TableFormat> of(FileSystem files, List<FileStatus> entries) throws IOException {
    for (TableFormat format : values()) {
      for (FileStatus entry : entries) {
        if (entry.getPath().getName().equals(format.log) && format.isLog(files, entry)) {
          return Optional.of(format);
        }
      }
    }
    return Optional.empty();
  }

  /** A table that has any of these paths inside it. */
  public static Optional<Table> around(FileSystem files, List<Path> paths) throws IOException {
    List<Path> folders =
        paths.stream()
            .flatMap(path -> Stream.iterate(path.getParent(), p -> p != null, Path::getParent))
            .distinct()
            .toList();
    List<Table> candidates = new ArrayList<>();
    for (Path folder : folders) {
      Stream.of(values()).forEach(format -> candidates.add(new Table(format, folder)));
    }
    int found = Parallel.map(candidates, table -> exists(files, table)).indexOf(true);
    return found < 0 ? Optional.empty() : Optional.of(candidates.get(found));
  }

  /** The table's current rows, from its own reader. A stream's come as lines of text. */
  public Dataset<Row> load(SparkSession session, Location folder) throws IOException {
    if (this == ICEBERG && isInCatalog(folder)) {
      throw folder.error(
          "it is an Iceberg table whose current version only its catalog knows. Read it with spark.table and fromRows.");
    }
    try {
      return reader(session).format(source).load(folder.path().toString());
    } catch (Exception e) { // Spark throws checked exceptions that it does not declare.
      if (ExceptionUtils.getRootCause(e) instanceof ClassNotFoundException absent
          && String.valueOf(absent.getMessage()).contains(source + ".DefaultSource")) {
        throw new GemmGridException(
            "%s: it is %s, and the format \"%s\" is not on Spark's class path. Only that format knows which of the folder's files count, so add its jar."
                .formatted(folder.name(), title, source),
            e);
      }
      throw new GemmGridException(
          "Cannot read %s, which is %s: %s".formatted(folder.name(), title, e.getMessage()), e);
    }
  }

  /** A table that is known by its path alone numbers its versions v1, v2 and so on. */
  private boolean isInCatalog(Location folder) throws IOException {
    return icebergVersions(folder.fileSystem(), new Path(folder.path(), log))
        .anyMatch(name -> !name.matches("v\\d+\\..*"));
  }

  private static boolean exists(FileSystem files, Table table) {
    try {
      Path log = new Path(table.folder, table.format.log);
      return table.format.isLog(files, files.getFileStatus(log));
    } catch (IOException absentOrClosed) { // Users may often see only their part of a store.
      return false;
    }
  }

  private boolean isLog(FileSystem files, FileStatus entry) throws IOException {
    return entry.isDirectory()
        && (this != ICEBERG || icebergVersions(files, entry.getPath()).findAny().isPresent());
  }

  private static Stream<String> icebergVersions(FileSystem files, Path log) throws IOException {
    return Stream.of(files.listStatus(log))
        .map(file -> file.getPath().getName())
        .filter(
            name -> name.matches("(v\\d+|\\d+-[-\\p{XDigit}]+)(\\.gz)?\\.metadata\\.json(\\.gz)?"));
  }

  /** For paths that are known to exist. It skips no file, whatever the session's settings say. */
  public static DataFrameReader reader(SparkSession session) {
    return session
        .read()
        .option("__globPaths__", false)
        .option("ignoreCorruptFiles", false)
        .option("ignoreMissingFiles", false);
  }
}
