package dev.gemmgrid.expr.axis;

import org.apache.spark.sql.types.DataType;

/** The ids of an axis's stored rows or columns, in stored order. */
public sealed interface Labels permits Ids, ShuffledIds {
  DataType type();

  long size();

  /** All of them, on the driver. */
  Ids collect();

  LastMatch lastMatch();
}
