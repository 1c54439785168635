package dev.gemmgrid.sql.plan;

import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/** What a call computes. It is a value: equal ones give equal results from equal inputs. */
public interface Computation {
  /** Known without a job. */
  StructType schema();

  /** Runs the jobs, and returns rows of the {@link #schema}. */
  Dataset<Row> run(SparkSession session, List<Dataset<Row>> inputs);

  /** Whether the metadata of its result, once it has run, describes a matrix's axes. */
  default boolean hasAxes() {
    return false;
  }

  /** One line for EXPLAIN. */
  String describe();
}
