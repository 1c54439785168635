package dev.gemmgrid.ml;

import dev.gemmgrid.scalar.ScalarFunction;
import java.util.Map;
import org.apache.spark.ml.Model;
import org.apache.spark.ml.linalg.DenseMatrix;
import org.apache.spark.ml.linalg.DenseVector;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWritable;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;

/**
 * Appends each row's scores, as {@link Projection} appends a product. Unlike MLlib's model, it
 * subtracts the mean first.
 */
public final class PcaModel extends Model<PcaModel> implements VectorStage<PcaModel>, MLWritable {
  private static final long serialVersionUID = 1L;

  private final String uid;
  private final DenseMatrix components;
  private final DenseVector mean;
  private final DenseVector varianceRatios;

  PcaModel(String uid, DenseMatrix components, DenseVector mean, DenseVector varianceRatios) {
    this.uid = uid;
    this.components = components;
    this.mean = mean;
    this.varianceRatios = varianceRatios;
    VectorColumns.setDefaults(this);
  }

  /** The reader that a pipeline uses. */
  public static MLReader<PcaModel> read() {
    return new StageReader<>(
        PcaModel.class,
        (uid, saved) ->
            new PcaModel(
                uid,
                saved.matrix("components"),
                saved.vector("mean"),
                saved.vector("variance-ratios")));
  }

  /** Loads a saved stage. */
  public static PcaModel load(String path) {
    return read().load(path);
  }

  /** A column for each component, and a row for each feature. */
  public DenseMatrix components() {
    return components;
  }

  /** The mean of each feature. */
  public DenseVector mean() {
    return mean;
  }

  /** Each component's share of the total variance, which MLlib calls explained variance. */
  public DenseVector varianceRatios() {
    return varianceRatios;
  }

  @Override
  public String uid() {
    return uid;
  }

  @Override
  public StructType transformSchema(StructType schema) {
    return VectorColumns.of(this).append(schema, components.numCols());
  }

  @Override
  public Dataset<Row> transform(Dataset<?> data) {
    return new Layer(mean, components, null, ScalarFunction.CAST)
        .appendTo(data.toDF(), VectorColumns.of(this));
  }

  @Override
  public PcaModel copy(ParamMap extra) {
    return copyValues(new PcaModel(uid, components, mean, varianceRatios), extra)
        .setParent(parent());
  }

  @Override
  public MLWriter write() {
    return new StageWriter(
        this,
        Map.of(
            "components", LocalArrays.of(components),
            "mean", LocalArrays.of(mean),
            "variance-ratios", LocalArrays.of(varianceRatios)));
  }
}
