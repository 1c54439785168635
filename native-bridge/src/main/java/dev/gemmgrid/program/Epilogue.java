package dev.gemmgrid.program;

import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Turns each cell x of an FP32 or FP64 view into activation(alpha x + beta addend + bias). All its
 * views but the peaks have that view's type and, but for the bias, its shape.
 *
 * @param peaks each multiplies alpha by its value, as {@link Scale#peak} defines that
 * @param bias one row
 * @param preActivation read by a backward activation; any other writes it
 */
public record Epilogue(
    double alpha,
    List<View> peaks,
    @Nullable View addend,
    double beta,
    @Nullable View bias,
    Activation activation,
    @Nullable View preActivation) {

  List<View> reads() {
    Stream<@Nullable View> own =
        Stream.of(addend, bias, activation.isBackward() ? preActivation : null);
    return Stream.concat(peaks.stream(), own.filter(Objects::nonNull)).toList();
  }

  List<View> writes() {
    return preActivation == null || activation.isBackward() ? List.of() : List.of(preActivation);
  }
}
