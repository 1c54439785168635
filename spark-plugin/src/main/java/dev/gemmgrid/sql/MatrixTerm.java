package dev.gemmgrid.sql;

import dev.gemmgrid.GridMatrix;
import dev.gemmgrid.Operators;
import dev.gemmgrid.catalog.Declaration;
import dev.gemmgrid.catalog.MatrixType;
import dev.gemmgrid.catalog.MatrixType.IdType;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;

/** An operand in terms of a call's inputs. It is a value, as deep as the query's nesting. */
sealed interface MatrixTerm {
  /** What a term is built from. */
  interface Scope {
    SparkSession session();

    Dataset<Row> input(int number);

    Object value(MatrixTerm term);
  }

  default MatrixType type() {
    return MatrixType.NUMBER;
  }

  /** A new matrix, a number or a table of ids. */
  Object build(Scope scope);

  default Declaration.Operand kind() {
    return Declaration.Operand.MATRIX;
  }

  /** For another call, in which input n has the number {@code numbers.get(n)}. */
  default MatrixTerm renumbered(List<Integer> numbers) {
    return this;
  }

  String describe();

  /**
   * The matrix in a table.
   *
   * @param keys no column for rows by position, one for rows with ids, or two for entries
   */
  record Table(int input, List<String> keys, List<String> values, MatrixType type)
      implements MatrixTerm {
    static GridMatrix read(Dataset<Row> data, List<String> keys, List<String> values) {
      return switch (keys.size()) {
        case 0 -> GridMatrix.fromRows(data, values);
        case 1 -> GridMatrix.fromRows(data, keys.get(0), values);
        default -> GridMatrix.fromEntries(data, keys.get(0), keys.get(1), values.get(0));
      };
    }

    @Override
    public GridMatrix build(Scope scope) {
      return read(scope.input(input), keys, values);
    }

    @Override
    public MatrixTerm renumbered(List<Integer> numbers) {
      return new Table(numbers.get(input), keys, values, type);
    }

    @Override
    public String describe() {
      return (keys.size() == 2 ? "entries" : "rows") + " of table " + (input + 1);
    }
  }

  /** A number. */
  record Constant(double value) implements MatrixTerm {
    @Override
    public Declaration.Operand kind() {
      return Declaration.Operand.NUMBER;
    }

    @Override
    public Double build(Scope scope) {
      return value;
    }

    @Override
    public String describe() {
      return Double.toString(value);
    }
  }

  /** A table of ids. */
  record IdColumn(int input) implements MatrixTerm {
    @Override
    public Declaration.Operand kind() {
      return Declaration.Operand.IDS;
    }

    @Override
    public Dataset<Row> build(Scope scope) {
      return scope.input(input);
    }

    @Override
    public MatrixTerm renumbered(List<Integer> numbers) {
      return new IdColumn(numbers.get(input));
    }

    @Override
    public String describe() {
      return "ids of table " + (input + 1);
    }
  }

  /** A matrix of the Python package. Only a query that runs at once has one. */
  record Kept(GridMatrix matrix) implements MatrixTerm {
    /** It reads the sources, so it is exact. */
    @Override
    public MatrixType type() {
      StructField[] entry = Operators.types(matrix).fields();
      return new MatrixType(
          IdType.ids(entry[0].dataType()),
          IdType.ids(entry[1].dataType()),
          entry[2].dataType().equals(DataTypes.FloatType));
    }

    @Override
    public GridMatrix build(Scope scope) {
      return Operators.apply(scope.session(), "none", List.of(matrix), Map.of());
    }

    @Override
    public String describe() {
      return "a matrix of the client";
    }
  }

  /** An operator, with its parameters and options. */
  record Applied(
      Declaration operator, List<MatrixTerm> operands, Map<String, String> options, MatrixType type)
      implements MatrixTerm {
    @Override
    public GridMatrix build(Scope scope) {
      List<Object> values = operands.stream().map(scope::value).toList();
      return Operators.apply(scope.session(), operator.toString(), values, options);
    }

    @Override
    public MatrixTerm renumbered(List<Integer> numbers) {
      List<MatrixTerm> moved = operands.stream().map(each -> each.renumbered(numbers)).toList();
      return new Applied(operator, moved, options, type);
    }

    @Override
    public String describe() {
      return Stream.concat(
              operands.stream().map(MatrixTerm::describe),
              options.entrySet().stream().map(Object::toString))
          .collect(Collectors.joining(", ", operator + "(", ")"));
    }
  }
}
