package dev.gemmgrid.format.common;

import dev.gemmgrid.format.common.TableFormat.Table;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * All that lies at or under some paths, hidden or not.
 *
 * @param table the first that was met, at which the search stopped
 */
public record FolderTree(List<Entry> files, Optional<Table> table) {
  /**
   * A file or a folder.
   *
   * @param folders the names of those between the path that was searched and this entry
   * @param hidden whether Spark would pass over it, or over a folder on the way to it
   */
  public record Entry(FileStatus status, List<String> folders, boolean hidden) {
    public static Entry of(FileSystem files, Path root) throws IOException {
      return new Entry(files.getFileStatus(root), List.of(), false);
    }

    public Path path() {
      return status.getPath();
    }
  }

  /** Does not stop at a table. */
  public static FolderTree whole(FileSystem files, List<Entry> roots) throws IOException {
    return search(files, roots, false);
  }

  public static FolderTree untilTable(FileSystem files, List<Entry> roots) throws IOException {
    return search(files, roots, true);
  }

  /** Spark's rule, under which a name with = is a partition. */
  public static boolean isHidden(Path path) {
    return path.getName().matches("(?s)\\..*|_[^=]*|.*\\._COPYING_");
  }

  private static FolderTree search(FileSystem files, List<Entry> roots, boolean stops)
      throws IOException {
    List<Entry> found = new ArrayList<>();
    List<Entry> level = roots;
    for (int depth = 0; !level.isEmpty(); depth++) {
      level.stream().filter(entry -> !entry.status.isDirectory()).forEach(found::add);
      List<Entry> folders = level.stream().filter(entry -> entry.status.isDirectory()).toList();
      List<List<FileStatus>> contents =
          Parallel.map(folders, folder -> List.of(files.listStatus(folder.path())));
      List<Entry> next = new ArrayList<>();
      for (int index = 0; index < folders.size(); index++) {
        Entry folder = folders.get(index);
        Optional<TableFormat> format = TableFormat.of(files, contents.get(index));
        if (stops && format.isPresent()) {
          return new FolderTree(found, Optional.of(new Table(format.get(), folder.path())));
        }
        List<String> between = new ArrayList<>(folder.folders);
        if (depth > 0) {
          between.add(folder.path().getName());
        }
        for (FileStatus child : contents.get(index)) {
          next.add(new Entry(child, between, folder.hidden || isHidden(child.getPath())));
        }
      }
      level = next;
    }
    return new FolderTree(found, Optional.empty());
  }
}
