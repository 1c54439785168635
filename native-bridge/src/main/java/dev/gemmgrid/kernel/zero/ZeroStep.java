package dev.gemmgrid.kernel.zero;

import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Op;
import java.util.List;

/** Sets a view to zero: the product over an empty inner axis. */
public record ZeroStep(View target) implements Op.Compute {
  @Override
  public Kind kind() {
    return Kind.ZERO;
  }

  @Override
  public Lane lane() {
    return Lane.MATH;
  }

  @Override
  public List<View> writes() {
    return List.of(target);
  }
}
