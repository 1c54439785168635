package dev.gemmgrid.sql;

import dev.gemmgrid.Direction;
import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.GridMatrix;
import java.util.List;
import java.util.Optional;

/** The methods of {@link GridMatrix} that make a matrix, and the types of what they make. */
enum Operation {
  MULTIPLY,
  GRAM,
  COVARIANCE,
  CORRELATION,
  NONE,
  TRANSPOSE,
  WITH_SHAPE,
  SCALE,
  ADD,
  SUBTRACT,
  RELU,
  GELU,
  RELU_BACKWARD,
  GELU_BACKWARD,
  BIAS_GRADIENT,
  FILL_MISSING,
  CENTER,
  NORMALIZE;

  static final List<Operation> OF_GRAM = List.of(GRAM, COVARIANCE, CORRELATION);
  static final List<Operation> OF_APPLY =
      List.of(values()).stream()
          .filter(each -> each != MULTIPLY && !OF_GRAM.contains(each))
          .toList();

  int operands() {
    return switch (this) {
      case MULTIPLY, ADD, SUBTRACT, RELU_BACKWARD, GELU_BACKWARD -> 2;
      default -> 1;
    };
  }

  /** Whether the session's {@code result.type} governs it. */
  boolean runsOnDevices() {
    return switch (this) {
      case NONE, TRANSPOSE, WITH_SHAPE, FILL_MISSING, CENTER, NORMALIZE -> false;
      default -> true;
    };
  }

  /** The method's arguments that are not matrices. */
  List<?> takeParameters(CallOptions options) {
    return switch (this) {
      case WITH_SHAPE -> required(options.shape("shape"), "shape");
      case SCALE -> List.of(required(options.number("factor"), "factor"));
      case FILL_MISSING, CENTER, NORMALIZE ->
          List.of(required(options.choice("direction", List.of(Direction.values())), "direction"));
      default -> List.of();
    };
  }

  /** With one operand, both are that one. */
  GridMatrix apply(GridMatrix left, GridMatrix right, List<?> parameters) {
    return switch (this) {
      case MULTIPLY -> left.multiply(right);
      case GRAM -> left.gram();
      case COVARIANCE -> left.covariance();
      case CORRELATION -> left.correlation();
      case NONE -> left;
      case TRANSPOSE -> left.transpose();
      case WITH_SHAPE -> left.withShape((Long) parameters.get(0), (Long) parameters.get(1));
      case SCALE -> left.scale((Double) parameters.get(0));
      case ADD -> left.add(right);
      case SUBTRACT -> left.subtract(right);
      case RELU -> left.relu();
      case GELU -> left.gelu();
      case RELU_BACKWARD -> left.reluBackward(right);
      case GELU_BACKWARD -> left.geluBackward(right);
      case BIAS_GRADIENT -> left.biasGradient();
      case FILL_MISSING -> left.fillMissing((Direction) parameters.get(0));
      case CENTER -> left.center((Direction) parameters.get(0));
      case NORMALIZE -> left.normalize((Direction) parameters.get(0));
    };
  }

  /** As {@link #apply}, where {@code result.type} is {@code auto}. */
  MatrixType type(MatrixType left, MatrixType right) {
    return switch (this) {
      case MULTIPLY -> new MatrixType(left.rows(), right.cols(), left.isFloat() && right.isFloat());
      case GRAM, COVARIANCE, CORRELATION ->
          new MatrixType(left.cols(), left.cols(), left.isFloat());
      case TRANSPOSE ->
          new MatrixType(/* rows= */ left.cols(), /* cols= */ left.rows(), left.isFloat());
      case BIAS_GRADIENT -> new MatrixType(MatrixType.Axis.POSITIONS, left.cols(), left.isFloat());
      case WITH_SHAPE ->
          new MatrixType(left.rows().declared(), left.cols().declared(), left.isFloat());
      default -> left.over(right);
    };
  }

  private <T> T required(Optional<T> value, String key) {
    return value.orElseThrow(
        () ->
            new GemmGridException(
                "The operation %s needs the option %s.".formatted(CallOptions.word(this), key)));
  }
}
