package dev.gemmgrid.ml;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.gemmgrid.GemmGridException;
import java.io.IOException;
import java.util.function.BiFunction;
import org.apache.spark.ml.PipelineStage;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.util.MLReader;

/** Loads what {@link StageWriter} saved. */
final class StageReader<T extends PipelineStage> extends MLReader<T> {
  private static final int MOST_METADATA_BYTES = 1 << 20;

  private final Class<T> type;
  private final BiFunction<String, SavedStage, T> create;

  /** With a way to make the stage from its uid and its matrices. */
  StageReader(Class<T> type, BiFunction<String, SavedStage, T> create) {
    this.type = type;
    this.create = create;
  }

  @Override
  public T load(String path) {
    var saved = new SavedStage(sparkSession(), path);
    JsonNode metadata = metadata(saved);
    String found = metadata.path("class").asText();
    if (!found.equals(type.getName())) {
      throw new GemmGridException(
          "%s holds a %s, not a %s.".formatted(path, found, type.getName()));
    }
    int version = metadata.path(SavedStage.VERSION_KEY).asInt();
    if (version > SavedStage.VERSION) {
      throw new GemmGridException(
          "%s was saved in format %d, and this gemmgrid reads up to format %d. Use a newer release."
              .formatted(path, version, SavedStage.VERSION));
    }
    T stage = create.apply(metadata.path("uid").asText(), saved);
    JsonNode given = metadata.path("paramMap");
    given
        .fieldNames()
        .forEachRemaining(
            name -> {
              Param<Object> param = stage.getParam(name);
              stage.set(param, param.jsonDecode(given.get(name).toString()));
            });
    return stage;
  }

  private static JsonNode metadata(SavedStage saved) {
    try {
      return new ObjectMapper().readTree(saved.metadataFile().read(MOST_METADATA_BYTES));
    } catch (IOException e) {
      throw new GemmGridException("The metadata of " + saved.path() + " is not JSON.", e);
    }
  }
}
