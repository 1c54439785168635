package dev.gemmgrid.kernel.sketch;

import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Score;
import java.util.List;

/**
 * Rounds rows to BF16, padded with zeros, and finds their Euclidean norms as FP32. A norm that is
 * neither zero nor within the bounds in {@link Score} becomes NaN, and its row may then overflow.
 */
public record SketchStep(Lane lane, View source, View rough, View norms) implements Op.Compute {
  @Override
  public Kind kind() {
    return Kind.SKETCH;
  }

  @Override
  public List<View> reads() {
    return List.of(source);
  }

  @Override
  public List<View> writes() {
    return List.of(rough, norms);
  }
}
