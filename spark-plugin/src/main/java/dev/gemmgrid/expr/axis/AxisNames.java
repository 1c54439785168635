package dev.gemmgrid.expr.axis;

/** Which axis of each operand is matched, for errors: "rows" or "columns". */
public record AxisNames(String leftAxis, String rightAxis) {
  public static final AxisNames SUMMED = new AxisNames("columns", "rows");
  public static final AxisNames ROWS = new AxisNames("rows", "rows");
  public static final AxisNames COLUMNS = new AxisNames("columns", "columns");

  String left() {
    return "the left operand's " + leftAxis;
  }

  String right() {
    return "the right operand's " + rightAxis;
  }
}
