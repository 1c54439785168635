package dev.gemmgrid.format.common;

/** The patterns that a path to read may hold. */
public final class Globs {
  private Globs() {}

  /** Whether a path that does not exist is a glob. */
  public static boolean isPattern(String path) {
    return path.matches("(?s).*([*?]|\\[.+]|\\{.+}).*");
  }
}
