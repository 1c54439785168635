package dev.gemmgrid.program;

import java.util.Locale;

/** The last step of an epilogue. GELU is the tanh form, with the constant 0.044715. */
public enum Activation {
  NONE,
  RELU,
  GELU,
  /** The value where the pre-activation is above zero, and otherwise zero. */
  RELU_BACKWARD,
  /** The value times GELU's slope at the pre-activation. */
  GELU_BACKWARD;

  public boolean isBackward() {
    return this == RELU_BACKWARD || this == GELU_BACKWARD;
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
