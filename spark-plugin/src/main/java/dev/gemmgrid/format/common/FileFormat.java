package dev.gemmgrid.format.common;

import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/** The file formats, and the extensions that choose them. */
public enum FileFormat {
  MATRIX_MARKET("Matrix Market", ".mtx", ".mtx.gz"),
  CSV("CSV", ".csv", ".csv.gz"),
  TSV("TSV", ".tsv", ".tsv.gz"),
  TEXT("text", ".txt", ".txt.gz", ".dat", ".dat.gz"),
  NPY("NumPy", ".npy"),
  PARQUET("Parquet", ".parquet");

  public static final String ADVICE =
      "The name must end in .mtx, .csv, .tsv, .txt or .dat (each also with .gz), .npy or .parquet.";

  private final String title;

  @SuppressWarnings("ImmutableEnumChecker") // List.of is immutable.
  private final List<String> extensions;

  FileFormat(String title, String... extensions) {
    this.title = title;
    this.extensions = List.of(extensions);
  }

  public static Optional<FileFormat> of(String fileName) {
    String name = fileName.toLowerCase(Locale.ROOT);
    return Stream.of(values())
        .filter(format -> format.extensions.stream().anyMatch(name::endsWith))
        .findFirst();
  }

  public static boolean isGzip(String fileName) {
    return fileName.toLowerCase(Locale.ROOT).endsWith(".gz");
  }

  public String title() {
    return title;
  }
}
