package dev.gemmgrid.sql;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.spark.compat.CatalystCompat;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.CreateMap;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.FunctionTableSubqueryArgumentExpression;
import org.apache.spark.sql.catalyst.expressions.NamedArgumentExpression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.catalyst.util.MapData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StringType;
import org.jspecify.annotations.Nullable;

/** The arguments of a call, which all functions take in one form. */
record CallArguments(
    List<Argument> operands, Map<String, String> options, @Nullable LogicalPlan excluded) {
  /** A table or a number. */
  sealed interface Argument {}

  record Numeric(double value) implements Argument {}

  /**
   * A table, and the arguments that follow it.
   *
   * @param columns for each argument, the one name in a string or those in an array
   */
  record Table(LogicalPlan plan, List<List<String>> columns) implements Argument {}

  List<Table> tables() {
    return operands.stream().filter(Table.class::isInstance).map(Table.class::cast).toList();
  }

  static CallArguments of(List<Expression> arguments) {
    List<Argument> operands = new ArrayList<>();
    Map<String, String> options = null;
    LogicalPlan excluded = null;
    for (int index = 0; index < arguments.size(); index++) {
      Expression argument = arguments.get(index);
      String name = "Argument " + (index + 1);
      if (argument instanceof NamedArgumentExpression named) {
        if (!named.key().equalsIgnoreCase("excluding") || excluded != null) {
          throw new GemmGridException(
              "%s cannot be named %s. Only a search takes a named argument: one excluding => TABLE(...)."
                  .formatted(name, named.key()));
        }
        excluded = plan(named.value(), name);
      } else if (options != null) {
        throw new GemmGridException(name + " follows the options, which must come last.");
      } else if (argument.dataType() instanceof MapType type) {
        options = options(argument, type, name);
      } else if (argument.dataType() instanceof NumericType) {
        operands.add(new Numeric(Double.parseDouble(constant(argument, name).toString())));
      } else if (!(argument instanceof FunctionTableSubqueryArgumentExpression)
          && !operands.isEmpty()
          && operands.get(operands.size() - 1) instanceof Table last) {
        last.columns.add(names(argument, name));
      } else {
        operands.add(new Table(plan(argument, name), new ArrayList<>()));
      }
    }
    return new CallArguments(operands, options != null ? options : Map.of(), excluded);
  }

  private static LogicalPlan plan(Expression argument, String name) {
    if (!(argument instanceof FunctionTableSubqueryArgumentExpression table)) {
      throw new GemmGridException(name + " must be TABLE(name) or TABLE(SELECT ...).");
    }
    if (CatalystCompat.isPartitioned(table)) {
      throw new GemmGridException(name + " is one matrix, and cannot be partitioned.");
    }
    if (table.isCorrelated()) {
      throw new GemmGridException(name + " cannot refer to columns of the query around it.");
    }
    if (table.plan().isStreaming()) {
      throw new GemmGridException(name + " is a stream, which is no matrix; use foreachBatch.");
    }
    return table.plan();
  }

  private static List<String> names(Expression argument, String name) {
    if (argument.dataType() instanceof StringType) {
      return List.of(constant(argument, name).toString());
    }
    if (argument.dataType() instanceof ArrayType type && type.elementType() instanceof StringType) {
      Object[] names = ((ArrayData) constant(argument, name)).toObjectArray(type.elementType());
      return Arrays.stream(names).map(each -> present(each, name).toString()).toList();
    }
    throw new GemmGridException(
        "%s has type %s, but must be a table, a number, a column's name in quotes, an array of names or a map of options."
            .formatted(name, argument.dataType().simpleString()));
  }

  private static Map<String, String> options(Expression argument, MapType type, String name) {
    List<Object> keysAndValues = new ArrayList<>();
    if (argument instanceof CreateMap) {
      // In map('k', 10, 'metric', 'dot'), ANSI mode has cast 'dot' to a number.
      for (Expression part : CatalystCompat.children(argument)) {
        keysAndValues.add(constant(asWritten(part), name));
      }
    } else {
      MapData map = (MapData) constant(argument, name);
      for (int entry = 0; entry < map.numElements(); entry++) {
        keysAndValues.add(map.keyArray().get(entry, type.keyType()));
        keysAndValues.add(present(map.valueArray().toObjectArray(type.valueType())[entry], name));
      }
    }
    Map<String, String> options = new TreeMap<>();
    for (int index = 0; index < keysAndValues.size(); index += 2) {
      String key = keysAndValues.get(index).toString();
      if (options.put(key, keysAndValues.get(index + 1).toString()) != null) {
        throw new GemmGridException("The option " + key + " is given twice.");
      }
    }
    return options;
  }

  private static Expression asWritten(Expression value) {
    return value instanceof Cast cast && cast.getTagValue(Cast.USER_SPECIFIED_CAST()).isEmpty()
        ? asWritten(cast.child())
        : value;
  }

  private static Object constant(Expression argument, String name) {
    if (!argument.foldable()) {
      throw new GemmGridException(name + " must be a constant.");
    }
    return present(argument.eval(InternalRow.empty()), name);
  }

  private static Object present(@Nullable Object value, String name) {
    if (value == null) {
      throw new GemmGridException(name + " cannot be or hold NULL.");
    }
    return value;
  }
}
