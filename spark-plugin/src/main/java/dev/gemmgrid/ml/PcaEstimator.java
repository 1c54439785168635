package dev.gemmgrid.ml;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.GridMatrix;
import dev.gemmgrid.Pca;
import java.util.Map;
import org.apache.spark.ml.Estimator;
import org.apache.spark.ml.linalg.DenseVector;
import org.apache.spark.ml.param.IntParam;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.param.ParamValidators;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWritable;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.types.StructType;

/** Finds principal components with {@link GridMatrix#pca}, for any number of features. */
public final class PcaEstimator extends Estimator<PcaModel>
    implements VectorStage<PcaEstimator>, MLWritable {
  private static final long serialVersionUID = 1L;

  private final String uid;
  private final IntParam k;

  /** An estimator that still needs {@link #setK}. */
  public PcaEstimator() {
    this(Identifiable.randomUID("pca"));
  }

  private PcaEstimator(String uid) {
    this.uid = uid;
    this.k = new IntParam(uid, "k", "the number of components", ParamValidators.gt(0));
    VectorColumns.setDefaults(this);
  }

  /** The reader that a pipeline uses. */
  public static MLReader<PcaEstimator> read() {
    return new StageReader<>(PcaEstimator.class, (uid, saved) -> new PcaEstimator(uid));
  }

  /** Loads a saved stage. */
  public static PcaEstimator load(String path) {
    return read().load(path);
  }

  /** The number of components. It has no default. */
  public IntParam k() {
    return k;
  }

  /** Sets {@link #k}. */
  public PcaEstimator setK(int count) {
    set(k, count);
    return this;
  }

  @Override
  public String uid() {
    return uid;
  }

  @Override
  public StructType transformSchema(StructType schema) {
    return VectorColumns.of(this).append(schema, count());
  }

  @Override
  public PcaModel fit(Dataset<?> data) {
    transformSchema(data.schema());
    try (GridMatrix rows = GridMatrix.fromRows(data.toDF(), VectorColumns.of(this).input());
        Pca pca = rows.pca(count())) {
      var model =
          new PcaModel(
              uid,
              LocalArrays.matrix(pca.components().toLocal()),
              new DenseVector(pca.mean().toLocal()[0]),
              new DenseVector(pca.varianceRatios()));
      return copyValues(model.setParent(this), ParamMap.empty());
    }
  }

  @Override
  public PcaEstimator copy(ParamMap extra) {
    return copyValues(new PcaEstimator(uid), extra);
  }

  @Override
  public MLWriter write() {
    return new StageWriter(this, Map.of());
  }

  private int count() {
    if (!isSet(k)) {
      throw new GemmGridException("The number of components is not set. Call setK.");
    }
    return (Integer) getOrDefault(k);
  }
}
