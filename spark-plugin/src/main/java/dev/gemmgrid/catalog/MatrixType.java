package dev.gemmgrid.catalog;

import dev.gemmgrid.Direction;
import dev.gemmgrid.expr.axis.AxisTags;
import dev.gemmgrid.expr.axis.Ids;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import org.jspecify.annotations.Nullable;

/**
 * What is known of a matrix before any row is read.
 *
 * @param followsSetting whether the session's {@code result.type} has yet to have its say
 */
public record MatrixType(IdType rows, IdType cols, boolean isFloat, boolean followsSetting) {
  /** It meets every cell, and leaves floats as they are. */
  public static final MatrixType NUMBER = new MatrixType(IdType.ONE, IdType.ONE, true);

  static final MatrixType ARRAY = new MatrixType(IdType.POSITIONS, IdType.POSITIONS, false);

  /**
   * The ids of the rows or of the columns.
   *
   * @param isPositions also for whole numbers under a declared shape, which keep their type
   * @param isOne whether a reduction has left one position, which meets all of another axis
   * @param names empty unless the ids are the names of a table's columns
   */
  public record IdType(DataType type, boolean isPositions, boolean isOne, List<String> names) {
    public static final IdType POSITIONS = new IdType(DataTypes.LongType, true, false, List.of());
    static final IdType ONE = new IdType(DataTypes.LongType, true, true, List.of());

    public static IdType ids(DataType type) {
      return new IdType(type, false, false, List.of());
    }

    public static IdType named(List<String> names) {
      return new IdType(DataTypes.StringType, false, false, names);
    }

    /** The columns of a table's arrays. */
    public static IdType ofArrays(Metadata tags) {
      DataType type = AxisTags.columnType(tags);
      return type == null ? POSITIONS : new IdType(type, false, false, AxisTags.columnNames(tags));
    }

    /** The reverse. It is all that a cached or stored result keeps of its columns. */
    public Metadata asColumns() {
      if (isPositions) {
        return Metadata.empty();
      }
      return names.isEmpty() ? AxisTags.ofUnknownIds(type) : AxisTags.ofNames(names);
    }

    /** Under a declared shape. */
    IdType declared() {
      return Ids.isWhole(type) ? new IdType(type, true, false, List.of()) : this;
    }

    /** Some of them, in any order. */
    IdType some() {
      return new IdType(type, isPositions, false, List.of());
    }

    /** This axis of a left operand, laid over that of a right one. */
    IdType over(IdType right) {
      // Ids that cannot meet positions show that the left operand has one line, which meets all.
      boolean meetsAll =
          isOne
              || (isPositions && !Ids.isWhole(right.type) && right.names.isEmpty())
              || (names.size() == 1 && right.names.size() > 1);
      return meetsAll ? right : orWider(right);
    }

    /** This axis, and then another. */
    IdType before(IdType next) {
      if (isPositions || next.isPositions || !Ids.areComparable(type, next.type)) {
        return POSITIONS;
      }
      return names.isEmpty() || next.names.isEmpty()
          ? orWider(next).some()
          : named(Stream.concat(names.stream(), next.names.stream()).toList());
    }

    /** With room for the ids of another axis. */
    private IdType orWider(IdType right) {
      boolean isWider =
          Ids.isWhole(type)
              && Ids.isWhole(right.type)
              && !right.isOne
              && !right.equals(POSITIONS)
              && right.type.defaultSize() > type.defaultSize();
      return isWider ? right : this;
    }
  }

  public MatrixType(IdType rows, IdType cols, boolean isFloat) {
    this(rows, cols, isFloat, /* followsSetting= */ false);
  }

  public DataType valueType() {
    return isFloat ? DataTypes.FloatType : DataTypes.DoubleType;
  }

  MatrixType withFloats(boolean floats) {
    return new MatrixType(rows, cols, floats);
  }

  MatrixType withAxes(IdType down, IdType across) {
    return new MatrixType(down, across, isFloat);
  }

  MatrixType unlessSet() {
    return new MatrixType(rows, cols, isFloat, /* followsSetting= */ true);
  }

  MatrixType transpose() {
    return withAxes(cols, rows);
  }

  MatrixType times(MatrixType right) {
    return new MatrixType(rows, right.cols, isFloat && right.isFloat).unlessSet();
  }

  /** Of a cell-by-cell operation on this and another. */
  MatrixType over(MatrixType right) {
    return new MatrixType(rows.over(right.rows), cols.over(right.cols), isFloat && right.isFloat);
  }

  MatrixType above(MatrixType next) {
    return new MatrixType(rows.before(next.rows), cols.orWider(next.cols), isFloat && next.isFloat);
  }

  MatrixType beside(MatrixType next) {
    return transpose().above(next.transpose()).transpose();
  }

  /** Without a direction, to one cell. */
  MatrixType reduced(@Nullable Direction direction) {
    return withAxes(
        direction == Direction.EACH_ROW ? rows : IdType.ONE,
        direction == Direction.EACH_COLUMN ? cols : IdType.ONE);
  }
}
