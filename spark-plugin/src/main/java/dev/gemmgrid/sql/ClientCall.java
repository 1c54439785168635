package dev.gemmgrid.sql;

import static org.apache.spark.sql.types.DataTypes.DoubleType;
import static org.apache.spark.sql.types.DataTypes.StringType;
import static org.apache.spark.sql.types.DataTypes.createArrayType;

import dev.gemmgrid.Doctor;
import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.GridMatrix;
import dev.gemmgrid.Pca;
import dev.gemmgrid.Svd;
import dev.gemmgrid.compat.SparkCompat;
import dev.gemmgrid.sql.MatrixType.Axis;
import dev.gemmgrid.sql.plan.Computation;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * A call of {@code gemmgrid_python}: what the Python package needs on Spark Connect beyond the
 * other functions, above all matrices that last from one query to the next. None of it is API.
 *
 * @param views those that the action uses, and then those that it makes
 * @param formula what {@code KEEP} keeps
 */
record ClientCall(
    Action action, List<String> views, Map<String, String> options, @Nullable Formula formula)
    implements Computation {
  /** Goes up with any change that a wheel of another release would trip over. */
  static final String PROTOCOL = "2";

  private static final StructType NOTHING = new StructType().add("nothing", DoubleType);
  private static final StructType SPECTRUM =
      new StructType()
          .add("values", createArrayType(DoubleType, false), false)
          .add("ratios", createArrayType(DoubleType, false), false);
  private static final StructType FINDINGS =
      new StructType()
          .add("problems", createArrayType(StringType, false), false)
          .add("warnings", createArrayType(StringType, false), false)
          .add("text", StringType, false);

  enum Action {
    /** Makes a view of a matrix, and starts no job. */
    KEEP,
    /** Runs a call of another function, and makes a view of its stored result. */
    STORE,
    RANDOM,
    READ,
    PERSIST,
    UNPERSIST,
    PCA,
    SVD,
    CELLS,
    WRITE,
    DOCTOR,
    DROP
  }

  @Override
  public StructType schema() {
    return switch (action) {
      case PCA, SVD -> SPECTRUM;
      case CELLS -> CellBlocks.SCHEMA;
      case DOCTOR -> FINDINGS;
      default -> NOTHING;
    };
  }

  @Override
  public Dataset<Row> run(SparkSession session, List<Dataset<Row>> inputs) {
    ClientSession client = ClientSession.of(session);
    var given = new CallOptions(options);
    String view = views.get(0);
    switch (action) {
      case KEEP -> {
        Formula kept = Objects.requireNonNull(formula);
        try (var matrices = new Matrices(inputs)) {
          client.keep(view, Matrices.anotherReference(matrices.of(kept)), kept.type());
        }
      }
      case STORE -> {
        Dataset<Row> call = inputs.get(0);
        SparkCompat.dataFrame(session, call.queryExecution().toRdd(), call.schema())
            .createOrReplaceTempView(view);
      }
      case RANDOM ->
          client.keep(
              view,
              GridMatrix.random(
                  session, whole(given, "rows"), whole(given, "cols"), whole(given, "seed")),
              doubles(Axis.POSITIONS, Axis.POSITIONS));
      case READ -> read(client, GridMatrix.read(session, text(given, "path")), given.rest());
      case PERSIST ->
          GridMatrix.persistAll(
              client.get(view).matrix(),
              views.stream()
                  .skip(1)
                  .map(more -> client.get(more).matrix())
                  .toArray(GridMatrix[]::new));
      case UNPERSIST -> client.get(view).matrix().unpersist();
      case PCA -> {
        Pca pca = client.get(view).matrix().pca(Math.toIntExact(whole(given, "k")));
        MatrixType type = keepFactors(client, pca.scores(), pca.components());
        client.keep(views.get(3), pca.mean(), doubles(Axis.POSITIONS, type.cols()));
        return Tables.oneRow(session, SPECTRUM, pca.variances(), pca.varianceRatios());
      }
      case SVD -> {
        Svd svd = client.get(view).matrix().svd(Math.toIntExact(whole(given, "k")));
        keepFactors(client, svd.u(), svd.v());
        return Tables.oneRow(session, SPECTRUM, svd.singularValues(), new double[0]);
      }
      case CELLS -> {
        return CellBlocks.of(session, client.get(view), whole(given, "rows"), whole(given, "cols"));
      }
      case WRITE -> {
        SaveMode mode = given.flag("overwrite") ? SaveMode.Overwrite : SaveMode.ErrorIfExists;
        client.get(view).matrix().write(text(given, "path"), mode);
      }
      case DOCTOR -> {
        Doctor.Report found = Doctor.examine(session, options);
        return Tables.oneRow(
            session,
            FINDINGS,
            found.problems().toArray(),
            found.warnings().toArray(),
            found.toString());
      }
      case DROP -> client.drop(view);
    }
    // Without rows, it takes no job to return.
    return session.createDataFrame(List.<Row>of(), NOTHING);
  }

  @Override
  public String describe() {
    return CallOptions.word(action) + " " + (formula != null ? formula.describe() : views.get(0));
  }

  private void read(ClientSession client, GridMatrix file, Map<String, String> readOptions) {
    GridMatrix matrix = file;
    for (Map.Entry<String, String> option : readOptions.entrySet()) {
      matrix = matrix.option(option.getKey(), option.getValue());
    }
    StructField[] entry = matrix.toEntries().schema().fields();
    var type =
        new MatrixType(
            Axis.ids(entry[0].dataType()),
            Axis.ids(entry[1].dataType()),
            !entry[2].dataType().equals(DoubleType));
    client.keep(views.get(0), matrix, type);
  }

  /** Keeps the factors that have the first view's row ids and its column ids; returns its type. */
  private MatrixType keepFactors(ClientSession client, GridMatrix ofRows, GridMatrix ofCols) {
    MatrixType type = client.get(views.get(0)).type();
    client.keep(views.get(1), ofRows, doubles(type.rows(), Axis.POSITIONS));
    client.keep(views.get(2), ofCols, doubles(type.cols(), Axis.POSITIONS));
    return type;
  }

  private static MatrixType doubles(Axis down, Axis across) {
    return new MatrixType(down, across, /* isFloat= */ false);
  }

  private static long whole(CallOptions given, String key) {
    return Long.parseLong(text(given, key));
  }

  static String text(CallOptions given, String key) {
    return given
        .take(key, "text", text -> text)
        .orElseThrow(() -> new GemmGridException("The option " + key + " is missing."));
  }
}
