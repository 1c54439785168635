package dev.gemmgrid.format;

import dev.gemmgrid.format.common.FileFormat;
import dev.gemmgrid.format.common.FolderTree;
import dev.gemmgrid.format.common.FolderTree.Entry;
import dev.gemmgrid.format.common.Globs;
import dev.gemmgrid.format.common.InputFile;
import dev.gemmgrid.format.common.Listing;
import dev.gemmgrid.format.common.Location;
import dev.gemmgrid.format.common.TableFormat;
import dev.gemmgrid.format.common.TableFormat.Table;
import dev.gemmgrid.format.parquet.ParquetFile;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SparkSession;

/** Finds all the data at a path, or refuses it. No file that may hold rows is passed over. */
final class Lister {
  private static final Pattern DIGITS = Pattern.compile("\\d+");
  private static final Pattern OTHER_CODEC =
      Pattern.compile("(?is).*\\.(csv|tsv|txt)\\.(bz2|deflate|lz4|snappy|zst)");

  private final Location location;
  private final FileSystem files;

  private Lister(Location location) throws IOException {
    this.location = location;
    this.files = location.fileSystem();
  }

  static Listing list(SparkSession session, Location location) throws IOException {
    return new Lister(location).list(session);
  }

  private Listing list(SparkSession session) throws IOException {
    // Brackets and stars are a pattern only in a path that does not exist.
    boolean literal = files.exists(location.path());
    List<Entry> roots = literal ? List.of(Entry.of(files, location.path())) : matches();
    Entry first = roots.get(0);
    if (literal && !first.status().isDirectory()) {
      return oneFile(first);
    }
    requireOutsideTables(roots);
    FolderTree tree = FolderTree.untilTable(files, roots);
    if (tree.table().isEmpty()) {
      return listing(roots, withoutMarkers(tree.files()));
    }
    Table table = tree.table().get();
    if (!literal || !table.folder().equals(first.path())) {
      throw location.error(
          "it takes in %s, whose log says which files count. Read that folder by itself."
              .formatted(table));
    }
    return table.format() == TableFormat.STREAM
        ? listing(roots, committed(session, roots))
        : new Listing.Managed(table.format());
  }

  private List<Entry> matches() throws IOException {
    FileStatus[] matches =
        Globs.isPattern(location.name()) ? files.globStatus(location.path()) : null;
    if (matches == null || matches.length == 0) {
      throw new FileNotFoundException("there is no such file.");
    }
    return Stream.of(matches)
        .map(match -> new Entry(match, List.of(), FolderTree.isHidden(match.getPath())))
        .toList();
  }

  private Listing oneFile(Entry file) throws IOException {
    FileFormat format =
        FileFormat.of(file.path().getName())
            .orElseThrow(() -> new IOException("its format is unknown. " + FileFormat.ADVICE));
    if (format == FileFormat.PARQUET) {
      requireOutsideTables(List.of(file));
      if (FolderTree.isHidden(file.path())) {
        throw hidden(file);
      }
    }
    List<InputFile> only = List.of(new InputFile(location, file.status()));
    return new Listing.Files(location, format, List.of(file.path()), only, List.of(), false);
  }

  private void requireOutsideTables(List<Entry> roots) throws IOException {
    Optional<Table> table = TableFormat.around(files, roots.stream().map(Entry::path).toList());
    if (table.isPresent()) {
      throw location.error(
          "it lies inside %s, whose log says which files count. Read that folder, or filter its DataFrame and use fromRows."
              .formatted(table.get()));
    }
  }

  /** Leaves out _SUCCESS, checksums, the ._ files of macOS and the like. */
  private List<Entry> withoutMarkers(List<Entry> all) {
    for (Entry file : all) {
      String name = file.path().getName();
      if (file.hidden()
          && file.status().getLen() > 0
          && !name.startsWith("._")
          && FileFormat.of(name.replace("._COPYING_", "")).isPresent()) {
        throw hidden(file);
      }
    }
    return all.stream().filter(file -> !file.hidden()).toList();
  }

  private RuntimeException hidden(Entry file) {
    return location.error(
        "%s is hidden from Spark by a name that starts with _ or a dot, or is still being written. Rename it if it holds rows of the matrix, and otherwise move it away."
            .formatted(Location.nameOf(file.path())));
  }

  /** The files that a stream's log lists. */
  private List<Entry> committed(SparkSession session, List<Entry> roots) throws IOException {
    Set<Path> logged = ParquetFile.pathsOf(TableFormat.STREAM.load(session, location));
    List<Entry> found =
        FolderTree.whole(files, roots).files().stream()
            .filter(file -> logged.contains(file.path()))
            .toList();
    if (found.size() < logged.size()) {
      throw location.error(
          "its log, _spark_metadata, lists files that are not in the folder. Move them back, or delete the log to read the files that are there.");
    }
    return found;
  }

  private Listing listing(List<Entry> roots, List<Entry> visible) {
    Map<String, Entry> sorted = new TreeMap<>();
    // Spark writes files without a byte for partitions without rows.
    visible.stream()
        .filter(file -> file.status().getLen() > 0)
        .forEach(file -> sorted.put(sortKey(file.path()), file));
    List<Entry> data = List.copyOf(sorted.values());
    if (data.isEmpty()) {
      throw location.error("it holds no data files.");
    }
    Entry first = data.get(0);
    FileFormat format = formatOf(first);
    List<String> keys = partitionColumns(first);
    for (Entry file : data) {
      if (formatOf(file) != format) {
        throw location.error(
            "it holds files of several formats, such as %s and %s. Choose some with a glob, such as *.csv."
                .formatted(Location.nameOf(first.path()), Location.nameOf(file.path())));
      }
      if (!partitionColumns(file).equals(keys)
          || (!keys.isEmpty() && file.folders().size() > keys.size())) {
        throw location.error(
            "%s and %s do not lie in the same levels of partition folders. Move them, or choose some with a glob."
                .formatted(Location.nameOf(first.path()), Location.nameOf(file.path())));
      }
    }
    return new Listing.Files(
        location,
        format,
        roots.stream().filter(root -> !root.hidden()).map(Entry::path).toList(),
        data.stream().map(file -> new InputFile(location.at(file.path()), file.status())).toList(),
        keys,
        keys.isEmpty() && data.stream().anyMatch(file -> !file.folders().isEmpty()));
  }

  /** Hive and Spark's RDDs write parts without an extension. */
  private FileFormat formatOf(Entry file) {
    String name = file.path().getName();
    if (OTHER_CODEC.matcher(name).matches()) {
      throw location
          .at(file.path())
          .error("of compressed text, only gzip is read. Write it with compression=gzip.");
    }
    return FileFormat.of(name)
        .or(() -> FileFormat.of(location.path().getName()))
        .orElse(FileFormat.PARQUET);
  }

  private static List<String> partitionColumns(Entry file) {
    return file.folders().stream()
        .filter(name -> name.contains("="))
        .map(name -> name.substring(0, name.indexOf('=')))
        .toList();
  }

  /** Puts part.2 before part.10. */
  private static String sortKey(Path file) {
    return DIGITS
            .matcher(file.toString())
            .replaceAll(run -> "0".repeat(Math.max(0, 20 - run.group().length())) + run.group())
        + file;
  }
}
