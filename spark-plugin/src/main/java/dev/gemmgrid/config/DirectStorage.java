package dev.gemmgrid.config;

import java.util.Locale;

/** Whether cuFile reads files into a GPU's memory. */
public enum DirectStorage {
  OFF,
  /** On hosts with GPUDirect Storage. */
  IF_SUPPORTED,
  /** On the others too, in cuFile's compatibility mode. */
  ON;

  /** The name that settings use. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
