package dev.gemmgrid.source;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.config.DirectStorage;
import dev.gemmgrid.config.Options;
import dev.gemmgrid.config.Settings;
import dev.gemmgrid.expr.MatrixSchema;
import dev.gemmgrid.expr.axis.Axis;
import dev.gemmgrid.expr.axis.AxisTags;
import dev.gemmgrid.format.MatrixFiles;
import dev.gemmgrid.format.common.DroppedIds;
import dev.gemmgrid.format.common.InputFile;
import dev.gemmgrid.format.common.MatrixInput;
import dev.gemmgrid.format.common.MatrixInput.RowIds;
import dev.gemmgrid.rapids.Rapids;
import dev.gemmgrid.source.pack.DirectSource;
import dev.gemmgrid.source.pack.EntrySource;
import dev.gemmgrid.source.pack.PackInput;
import dev.gemmgrid.spark.JobNames;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/** A matrix in a file. */
final class FileSource implements Source {
  private final SparkSession session;
  private final String path;
  private final Map<String, String> options;
  private @Nullable MatrixInput input;
  private @Nullable Source rowSource;
  private volatile @Nullable DirectSource direct;

  FileSource(SparkSession session, String path, Map<String, String> options) {
    this.session = session;
    this.path = path;
    this.options = options;
  }

  private synchronized MatrixInput input() {
    if (input == null) {
      input =
          JobNames.during(
              session.sparkContext(),
              "open a file",
              () -> MatrixFiles.open(session, path, options));
    }
    return input;
  }

  /** Those whose headers have been read, as for a description, perhaps long ago. */
  private synchronized List<InputFile> openedFiles() {
    return input == null ? List.of() : input.files();
  }

  private synchronized Source sourceOf(MatrixInput.Rows rows) {
    if (rowSource == null) {
      Dataset<Row> data =
          rows.rowIds() == RowIds.INDEX
              ? rows.data().withMetadata(rows.idColumn(), AxisTags.inRowOrder())
              : rows.data();
      var plain =
          Source.Rows.of(
              data, rows.idColumn(), rows.valueColumns(), rows.rules(), rows.description());
      plain.rows().requireUnchanged(rows.files());
      rowSource = Rapids.isLoaded(session.sparkContext().conf()) ? new RapidsSource(plain) : plain;
    }
    return rowSource;
  }

  @Override
  public PackInput open() {
    InputFile.requireUnchanged(openedFiles());
    if (input() instanceof MatrixInput.Rows rows) {
      DirectStorage wish = new Options(session).get(Settings.DIRECT_STORAGE);
      DirectSource own =
          wish == DirectStorage.OFF || rows.raw().isEmpty()
              ? null
              : new DirectSource(session, rows.raw(), wish == DirectStorage.ON);
      direct = own;
      return own != null ? own.open() : sourceOf(rows).open();
    }
    var entries = (MatrixInput.Entries) input();
    return new EntrySource(entries.data(), "row", "col", "value")
        .openAs(entries.numRows(), entries.numCols());
  }

  @Override
  public MatrixSchema adjust(MatrixSchema packed) {
    MatrixSchema schema =
        input() instanceof MatrixInput.Entries entries
            ? packed.asArray(entries.numRows(), entries.numCols())
            : adjust(packed, (MatrixInput.Rows) input());
    DroppedIds dropped = input().droppedIds();
    return schema.withAxes(
        AxisTags.withDroppedNumbers(schema.rows(), dropped.rows()),
        AxisTags.withDroppedNumbers(schema.cols(), dropped.cols()));
  }

  private MatrixSchema adjust(MatrixSchema packed, MatrixInput.Rows rows) {
    MatrixSchema schema = sourceOf(rows).adjust(packed);
    if (rows.rowIds() == RowIds.POSITIONS) {
      schema =
          schema.withAxes(AxisTags.asPositions(schema.rows(), Axis.Kind.POSITIONS), schema.cols());
    }
    return rows.transposed() ? schema.transpose() : schema;
  }

  @Override
  public @Nullable TableAxes table() {
    return input() instanceof MatrixInput.Rows rows && !rows.transposed()
        ? sourceOf(rows).table()
        : null;
  }

  @Override
  public boolean keepsRowOrder() {
    return input() instanceof MatrixInput.Rows rows && sourceOf(rows).keepsRowOrder();
  }

  @Override
  public String description() {
    String how =
        input() instanceof MatrixInput.Rows rows
            ? sourceOf(rows).description()
            : input().description();
    DirectSource own = direct;
    return path + ": " + how + (own == null ? "" : own.route());
  }

  @Override
  public Source withOption(String key, String value) {
    if (!MatrixFiles.READ_OPTIONS.contains(key)) {
      throw new GemmGridException(
          "Reading a file has no option \"%s\". Its options are %s."
              .formatted(key, String.join(", ", new TreeSet<>(MatrixFiles.READ_OPTIONS))));
    }
    Map<String, String> all = new HashMap<>(options);
    all.put(key, value);
    return new FileSource(session, path, all);
  }
}
