package dev.gemmgrid.expr;

import dev.gemmgrid.config.Options;
import java.util.List;

/**
 * What an operator makes of inputs whose schemas are known.
 *
 * @param padding a line for each place where matching has filled gaps with zeros
 */
public record Resolved(
    MatrixSchema schema, DeviceWork work, Options options, List<String> padding) {
  public Resolved with(DeviceWork other) {
    return new Resolved(schema, other, options, padding);
  }
}
