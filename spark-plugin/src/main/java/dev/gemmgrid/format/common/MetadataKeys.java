package dev.gemmgrid.format.common;

/**
 * The keys in a column's metadata that the readers of files must know. They are a stored format.
 */
public final class MetadataKeys {
  /** The ids of an array column's elements, as text. */
  public static final String COLUMNS = "gemmgrid.columns";

  /** How an axis's ids match. A column of ids has it if we wrote it. */
  public static final String KIND = "gemmgrid.kind";

  private MetadataKeys() {}
}
