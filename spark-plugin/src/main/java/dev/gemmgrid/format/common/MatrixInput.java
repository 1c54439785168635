package dev.gemmgrid.format.common;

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

  DroppedIds droppedIds();

  /** What a column of row ids holds. */
  enum RowIds {
    /** Ids like those of any DataFrame, or there is no such column. */
    KEYS,
    /** A frame's index, which keeps the order of the file. */
    INDEX,
    /** No ids of the user's, only each row's position. */
    POSITIONS
  }

  /**
   * One row of the DataFrame for each row of the matrix.
   *
   * @param idColumn null if rows count by position: partition by partition, in order
   * @param valueColumns one array or vector column, whose metadata may label its elements, or
   *     numeric columns whose names label them
   * @param transposed whether the DataFrame's rows are the matrix's columns
   * @param raw the same partitions as bytes in local files, if they are that; otherwise none
   */
  record Rows(
      Dataset<Row> data,
      @Nullable String idColumn,
      RowIds rowIds,
      List<String> valueColumns,
      ValueRules rules,
      boolean transposed,
      DroppedIds droppedIds,
      String description,
      List<InputFile> files,
      List<RawRows> raw)
      implements MatrixInput {}

  /** Columns {@code row}, {@code col} (longs from 0) and {@code value}; repeats are summed. */
  record Entries(
      Dataset<Row> data,
      long numRows,
      long numCols,
      DroppedIds droppedIds,
      String description,
      List<InputFile> files)
      implements MatrixInput {}
}
