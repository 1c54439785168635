package dev.gemmgrid.io;

import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;

/** An opened matrix file, as a DataFrame that has not been read yet. */
public sealed interface MatrixInput {
  /** How the file is read, in a few words: format, header, delimiter, ids. */
  String description();

  /** As they were when they were opened. None for a table whose format keeps its own versions. */
  List<InputFile> files();

  /**
   * One row of the DataFrame for each row of the matrix.
   *
   * @param idColumn null if rows count by position: partition by partition, in order
   * @param valueColumns one array or vector column, or numeric columns whose names label them
   * @param columnNames labels for the elements of one array column; null for positions
   * @param transposed whether the DataFrame's rows are the matrix's columns
   */
  record Rows(
      Dataset<Row> data,
      @Nullable String idColumn,
      List<String> valueColumns,
      @Nullable List<String> columnNames,
      boolean transposed,
      String description,
      List<InputFile> files)
      implements MatrixInput {}

  /** Columns {@code row}, {@code col} (longs from 0) and {@code value}; repeats are summed. */
  record Entries(
      Dataset<Row> data, long numRows, long numCols, String description, List<InputFile> files)
      implements MatrixInput {}
}
