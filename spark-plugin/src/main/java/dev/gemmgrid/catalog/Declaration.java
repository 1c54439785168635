package dev.gemmgrid.catalog;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.config.Setting;
import dev.gemmgrid.expr.Expression;
import dev.gemmgrid.expr.axis.Picks;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/** An operator as it is called by name: what it takes, what it builds, and of which type. */
public final class Declaration {
  private static final String RESULT_TYPE = "result.type";

  /** What may stand in an operand's place. */
  public enum Operand {
    MATRIX("a matrix"),
    /** Also any number of further matrices. */
    MATRICES("one or more matrices"),
    CELLS("a matrix or a number"),
    NUMBER("a number"),
    IDS("a table of ids");

    private final String words;

    Operand(String words) {
      this.words = words;
    }

    private boolean accepts(Operand found) {
      return found == this
          || (this == MATRICES && found == MATRIX)
          || (this == CELLS && found != IDS);
    }

    @Override
    public String toString() {
      return words;
    }
  }

  /** Operands that fit: expressions, doubles, and lists or DataFrames of ids. */
  record Operands(SparkSession session, List<?> all) {
    Expression matrix(int number) {
      return (Expression) all.get(number);
    }

    double number(int number) {
      return (Double) all.get(number);
    }

    Picks ids(int number) {
      return all.get(number) instanceof Dataset<?> table
          ? Picks.inFrame(table.toDF())
          : Picks.listed((List<?>) all.get(number));
    }

    /** With numbers as expressions too. */
    List<Expression> expressions() {
      Expression any =
          (Expression) all.stream().filter(Expression.class::isInstance).findFirst().orElseThrow();
      return all.stream()
          .map(each -> each instanceof Double number ? any.number(number) : (Expression) each)
          .toList();
    }
  }

  interface Builder {
    Expression build(Operands operands, Given given);
  }

  /** From the types of the operands, of which those that are no matrices have that of a number. */
  interface Rule {
    MatrixType type(List<MatrixType> operands, Given given);
  }

  private final String name;
  private final String description;
  private final List<Operand> operands;
  private final List<Parameter<?>> parameters;
  private final Builder builder;
  private final Rule rule;

  Declaration(
      String name,
      String description,
      List<Operand> operands,
      List<Parameter<?>> parameters,
      Builder builder,
      Rule rule) {
    this.name = name;
    this.description = description;
    this.operands = operands;
    this.parameters = parameters;
    this.builder = builder;
    this.rule = rule;
  }

  String description() {
    return description;
  }

  List<Parameter<?>> parameters() {
    return parameters;
  }

  public List<Operand> operands() {
    return operands;
  }

  /** Throws unless operands of these kinds fit. */
  public void require(List<Operand> found) {
    boolean fits =
        (operands.contains(Operand.MATRICES) ? !found.isEmpty() : found.size() == operands.size())
            && IntStream.range(0, found.size())
                .allMatch(
                    at -> operands.get(Math.min(at, operands.size() - 1)).accepts(found.get(at)));
    if (!fits) {
      throw new GemmGridException(
          "The operation %s takes %s, but was given %s."
              .formatted(name, listed(operands), listed(found)));
    }
    if (operands.contains(Operand.CELLS) && !found.contains(Operand.MATRIX)) {
      throw new GemmGridException("The operation " + name + " needs a matrix among its operands.");
    }
  }

  /**
   * The lazy result.
   *
   * @param values expressions, doubles, and lists or DataFrames of ids
   * @param texts the parameters, and any options of the operation
   */
  public Expression build(SparkSession session, List<?> values, Map<String, String> texts) {
    require(values.stream().map(Declaration::kindOf).toList());
    var given = new Given(name, parameters, texts);
    Expression result = builder.build(new Operands(session, values), given);
    for (Map.Entry<String, String> option : given.options().entrySet()) {
      result = result.withOption(option.getKey(), option.getValue());
    }
    return result;
  }

  /** What {@link #build} will give, as far as that is known before any row is read. */
  public MatrixType type(SparkSession session, List<MatrixType> types, Map<String, String> texts) {
    MatrixType type = rule.type(types, new Given(name, parameters, texts));
    String setting =
        type.followsSetting() ? session.conf().get(Setting.PREFIX + RESULT_TYPE, "auto") : "auto";
    String stored = texts.getOrDefault(RESULT_TYPE, setting).trim();
    if (!stored.equalsIgnoreCase("auto")) {
      return type.withFloats(!stored.equalsIgnoreCase("fp64"));
    }
    // It may take back an earlier choice, and doubles hold whatever was there before that.
    boolean takesBack = name.equals("none") && texts.containsKey(RESULT_TYPE);
    return type.withFloats(type.isFloat() && !takesBack);
  }

  static String listed(List<Operand> kinds) {
    return kinds.isEmpty()
        ? "no operand"
        : kinds.stream().map(Operand::toString).collect(Collectors.joining(", then "));
  }

  private static Operand kindOf(@Nullable Object value) {
    if (value instanceof Expression) {
      return Operand.MATRIX;
    } else if (value instanceof Double) {
      return Operand.NUMBER;
    } else if (value instanceof List || value instanceof Dataset) {
      return Operand.IDS;
    }
    throw new GemmGridException("An operand must be a matrix, a number or ids, not " + value + ".");
  }

  /** Its name, in kebab case. */
  @Override
  public String toString() {
    return name;
  }
}
