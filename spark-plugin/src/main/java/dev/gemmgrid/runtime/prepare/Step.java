package dev.gemmgrid.runtime.prepare;

/** An adjustment of each row, or else of each column. */
public record Step(Adjustment adjustment, boolean eachRow) {
  /** What does the same to the transpose. */
  public Step transpose() {
    return new Step(adjustment, !eachRow);
  }

  public String describe() {
    return (eachRow ? "rows " : "columns ") + adjustment.participle;
  }
}
