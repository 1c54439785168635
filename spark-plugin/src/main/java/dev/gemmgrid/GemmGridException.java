package dev.gemmgrid;

/**
 * Bad input, an impossible choice or a failed device. The message names the cause and a remedy.
 * PySpark shows an exception of its superclass without a Py4J trace, also from a SQL query.
 */
public final class GemmGridException extends IllegalArgumentException {
  private static final long serialVersionUID = 1L;

  /** Creates an exception with a message that is fit for the user. */
  public GemmGridException(String message) {
    super(message);
  }

  /** Creates an exception with a message that is fit for the user, and what led to it. */
  public GemmGridException(String message, Throwable cause) {
    super(message, cause);
  }
}
