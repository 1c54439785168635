package dev.gemmgrid;

/** Bad input, an impossible choice or a failed device. The message names the cause and a remedy. */
public final class GemmGridException extends RuntimeException {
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
