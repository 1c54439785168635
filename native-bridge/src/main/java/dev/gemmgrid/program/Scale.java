package dev.gemmgrid.program;

import dev.gemmgrid.program.Buffer.View;
import org.jspecify.annotations.Nullable;

/**
 * What a copy multiplies by, in FP64: the factor, divided by the peak if there is one.
 *
 * @param peak FP64 cells on the device; its value is the largest of them, or 1 if that is zero
 */
public record Scale(double factor, @Nullable View peak) {
  public static final Scale NONE = new Scale(1, null);
}
