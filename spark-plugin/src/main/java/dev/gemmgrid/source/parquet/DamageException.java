package dev.gemmgrid.source.parquet;

/** Bytes that no writer of Parquet can have meant. Reading them again would not help. */
final class DamageException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  DamageException(String finding) {
    super(finding);
  }

  DamageException(String finding, Throwable cause) {
    super(finding, cause);
  }

  static void check(boolean sound, String finding) {
    if (!sound) {
      throw new DamageException(finding);
    }
  }
}
