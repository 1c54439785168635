package dev.gemmgrid.ml;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.scalar.ScalarFunction;
import java.util.Map;
import org.apache.spark.ml.Transformer;
import org.apache.spark.ml.linalg.Matrix;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWritable;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Appends {@code activation(x * weights + bias)} for each row's vector x, and keeps every other
 * column and the order of the rows.
 *
 * <p>A batch is multiplied on the devices, before {@code transform} returns. A streaming DataFrame
 * is multiplied within its query's tasks, in FP64, each on a device of its executor.
 */
public final class Projection extends Transformer implements VectorStage<Projection>, MLWritable {
  private static final long serialVersionUID = 1L;

  private final String uid;
  private final Param<String> activation;
  private final Matrix weights;
  private final @Nullable Vector bias;

  /** With weights that have a row for each input value and a column for each output value. */
  public Projection(Matrix weights) {
    this(weights, null);
  }

  /** With a bias too, which has a value for each column of the weights. */
  public Projection(Matrix weights, @Nullable Vector bias) {
    this(Identifiable.randomUID("projection"), weights, bias);
  }

  private Projection(String uid, Matrix weights, @Nullable Vector bias) {
    if (weights.numRows() == 0 || weights.numCols() == 0) {
      throw new GemmGridException(
          "The weights cannot be %d x %d.".formatted(weights.numRows(), weights.numCols()));
    }
    if (bias != null && bias.size() != weights.numCols()) {
      throw new GemmGridException(
          "The bias has %d values, but the weights have %d columns."
              .formatted(bias.size(), weights.numCols()));
    }
    this.uid = uid;
    this.activation = new Param<>(uid, "activation", "none, relu or gelu");
    this.weights = weights;
    this.bias = bias;
    VectorColumns.setDefaults(this);
    setDefault(activation, "none");
  }

  /** The reader that a pipeline uses. */
  public static MLReader<Projection> read() {
    return new StageReader<>(
        Projection.class,
        (uid, saved) -> new Projection(uid, saved.matrix("weights"), saved.vector("bias")));
  }

  /** Loads a saved stage. */
  public static Projection load(String path) {
    return read().load(path);
  }

  /** {@code none}, which is the default, {@code relu} or {@code gelu}. */
  public Param<String> activation() {
    return activation;
  }

  /** Sets {@link #activation}. */
  public Projection setActivation(String name) {
    parse(name);
    set(activation, name);
    return this;
  }

  @Override
  public String uid() {
    return uid;
  }

  @Override
  public StructType transformSchema(StructType schema) {
    return VectorColumns.of(this).append(schema, weights.numCols());
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    return new Layer(null, weights, bias, parse(getOrDefault(activation)))
        .appendTo(data.toDF(), VectorColumns.of(this));
  }

  @Override
  public Projection copy(ParamMap extra) {
    return copyValues(new Projection(uid, weights, bias), extra);
  }

  @Override
  public MLWriter write() {
    Vector added = bias == null ? Vectors.zeros(weights.numCols()) : bias;
    return new StageWriter(
        this, Map.of("weights", LocalArrays.of(weights), "bias", LocalArrays.of(added)));
  }

  private static ScalarFunction parse(String name) {
    return switch (name) {
      case "none" -> ScalarFunction.CAST;
      case "relu" -> ScalarFunction.RELU;
      case "gelu" -> ScalarFunction.GELU;
      default ->
          throw new GemmGridException(
              "The activation must be none, relu or gelu, not \"" + name + "\".");
    };
  }
}
