package dev.gemmgrid.cluster;

import java.util.Locale;

/** The kind of device that ranks run on. */
public enum Backend {
  CUDA,
  CPU;

  /** The name that settings and plans use. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
