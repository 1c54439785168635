package dev.gemmgrid.ml;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import dev.gemmgrid.GridMatrix;
import java.util.Map;
import org.apache.spark.ml.PipelineStage;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.util.MLWriter;

/** Saves a stage: the metadata that a pipeline expects, and a NumPy file for each matrix. */
final class StageWriter extends MLWriter {
  private final PipelineStage stage;
  private final Map<String, double[][]> matrices;

  StageWriter(PipelineStage stage, Map<String, double[][]> matrices) {
    this.stage = stage;
    this.matrices = matrices;
  }

  @Override
  public void saveImpl(String path) {
    var saved = new SavedStage(sparkSession(), path);
    var json = new ObjectMapper();
    ObjectNode metadata =
        json.createObjectNode()
            .put("class", stage.getClass().getName())
            .put(SavedStage.VERSION_KEY, SavedStage.VERSION)
            .put("timestamp", System.currentTimeMillis())
            .put("sparkVersion", sparkSession().version())
            .put("uid", stage.uid());
    ObjectNode given = metadata.putObject("paramMap");
    for (Param<?> param : stage.params()) {
      if (stage.isSet(param)) {
        given.putRawValue(param.name(), encode(param));
      }
    }
    metadata.putObject("defaultParamMap");
    saved.metadataFile().write(out -> out.write(json.writeValueAsBytes(metadata)));
    matrices.forEach(
        (name, rows) -> {
          try (GridMatrix matrix = GridMatrix.of(sparkSession(), rows)) {
            matrix.write(saved.matrixPath(name));
          }
        });
  }

  private <T> RawValue encode(Param<T> param) {
    return new RawValue(param.jsonEncode(stage.getOrDefault(param)));
  }
}
