package dev.gemmgrid.python;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.GridMatrix;
import dev.gemmgrid.Operators;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;

/**
 * The matrices and ids that one Python process holds, under names of its choosing. So one call can
 * make or drop any number of them.
 */
public final class ClientValues implements AutoCloseable {
  private static final JsonMapper JSON =
      JsonMapper.builder()
          .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
          .enable(DeserializationFeature.USE_LONG_FOR_INTS)
          .build();

  /** An operand is the name of a value, a number, or a list of ids. */
  record Step(
      String result, String operator, List<Object> operands, Map<String, String> parameters) {}

  private final Map<String, Object> values = new ConcurrentHashMap<>();

  /** Takes the matrix over. */
  public void keep(String name, GridMatrix matrix) {
    release(values.put(name, matrix));
  }

  /** Keeps a column of ids: if it came from a list, as that list. */
  public void keepIds(String name, Dataset<Row> ids, boolean isList) {
    values.put(name, isList ? ids.collectAsList().stream().map(row -> row.get(0)).toList() : ids);
  }

  /** Makes the lazy results of a JSON array of steps, in order. */
  public void apply(SparkSession session, String steps) {
    try {
      for (Step step : JSON.readValue(steps, Step[].class)) {
        List<Object> operands =
            step.operands.stream()
                .map(each -> each instanceof String name ? get(name) : each)
                .toList();
        keep(step.result, Operators.apply(session, step.operator, operands, step.parameters));
      }
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  public GridMatrix matrix(String name) {
    return (GridMatrix) get(name);
  }

  public boolean holdsFloats(String name) {
    return Operators.types(matrix(name)).apply("value").dataType().equals(DataTypes.FloatType);
  }

  /** Names are joined by commas, here and in {@link #drop}. */
  public void persist(String names) {
    List<GridMatrix> all = List.of(names.split(",")).stream().map(this::matrix).toList();
    GridMatrix.persistAll(all.get(0), all.stream().skip(1).toArray(GridMatrix[]::new));
  }

  /** Names that it does not hold are passed over. */
  public void drop(String names) {
    List.of(names.split(",")).forEach(name -> release(values.remove(name)));
  }

  @Override
  public void close() {
    values.keySet().forEach(this::drop);
  }

  private Object get(String name) {
    Object value = values.get(name);
    if (value == null) {
      throw new GemmGridException("This matrix has been closed.");
    }
    return value;
  }

  private static void release(@Nullable Object value) {
    if (value instanceof GridMatrix matrix) {
      matrix.close();
    }
  }
}
