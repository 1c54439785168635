package dev.gemmgrid.format.common;

import java.util.Comparator;
import java.util.List;
import org.apache.hadoop.fs.Path;

/** What a path to read stands for: a table, or all the data in a file, a folder or a glob. */
public sealed interface Listing {
  /** A folder that only its own format can read. */
  record Managed(TableFormat format) implements Listing {}

  /**
   * Plain files of one format.
   *
   * @param roots the files and folders that the path names
   * @param files at least one, in the order of their names
   * @param partitionColumns those that subfolders such as {@code year=2024} stand for
   * @param nested whether there are other subfolders instead
   */
  record Files(
      Location location,
      FileFormat format,
      List<Path> roots,
      List<InputFile> files,
      List<String> partitionColumns,
      boolean nested)
      implements Listing {

    /** The one that shows best what all of them hold. */
    public InputFile largest() {
      return files.stream().max(Comparator.comparingLong(InputFile::bytes)).orElseThrow();
    }

    public long bytes() {
      return files.stream().mapToLong(InputFile::bytes).sum();
    }

    /** An addition to the description of one file. */
    public String describeOrder() {
      return files.size() == 1
          ? ""
          : ", %s in the order of their names".formatted(Words.count(files.size(), "file"));
    }
  }
}
