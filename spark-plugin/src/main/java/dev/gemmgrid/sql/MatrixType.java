package dev.gemmgrid.sql;

import dev.gemmgrid.runtime.axis.AxisTags;
import dev.gemmgrid.runtime.axis.Ids;
import java.util.List;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;

/** What is known of a matrix before any row is read. */
record MatrixType(Axis rows, Axis cols, boolean isFloat) {
  /**
   * The ids of the rows or of the columns.
   *
   * @param isPositions also for whole numbers under a declared shape, which keep their type
   * @param names empty unless the ids are the names of a table's columns
   */
  record Axis(DataType idType, boolean isPositions, List<String> names) {
    static final Axis POSITIONS = new Axis(DataTypes.LongType, true, List.of());

    static Axis ids(DataType type) {
      return new Axis(type, false, List.of());
    }

    static Axis named(List<String> names) {
      return new Axis(DataTypes.StringType, false, names);
    }

    /** The columns of a table's arrays. */
    static Axis ofArrays(Metadata tags) {
      DataType type = AxisTags.columnType(tags);
      return type == null ? POSITIONS : new Axis(type, false, AxisTags.columnNames(tags));
    }

    /** The reverse. It is all that a cached or stored result keeps of its columns. */
    Metadata asColumns() {
      if (isPositions) {
        return Metadata.empty();
      }
      return names.isEmpty() ? AxisTags.ofUnknownIds(idType) : AxisTags.ofNames(names);
    }

    /** Under a declared shape. */
    Axis declared() {
      return Ids.isWhole(idType) ? new Axis(idType, true, List.of()) : this;
    }

    /** This axis of a sum's left operand, with room for the ids of the right one. */
    Axis orWider(Axis right) {
      boolean isWider =
          Ids.isWhole(idType)
              && Ids.isWhole(right.idType)
              && !right.equals(POSITIONS)
              && right.idType.defaultSize() > idType.defaultSize();
      return isWider ? right : this;
    }
  }

  DataType valueType() {
    return isFloat ? DataTypes.FloatType : DataTypes.DoubleType;
  }

  /** Of a cell-by-cell operation on this and another. */
  MatrixType over(MatrixType right) {
    // Such ids cannot meet positions, so the left operand is one row that is added to all.
    boolean isBias =
        rows.isPositions && !Ids.isWhole(right.rows.idType) && right.rows.names.isEmpty();
    return new MatrixType(
        isBias ? right.rows : rows.orWider(right.rows),
        cols.orWider(right.cols),
        isFloat && right.isFloat);
  }
}
