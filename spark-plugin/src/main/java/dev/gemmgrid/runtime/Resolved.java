package dev.gemmgrid.runtime;

import java.util.List;

/**
 * What an operator makes of inputs whose schemas are known.
 *
 * @param padding a line for each place where matching has filled gaps with zeros
 */
record Resolved(Frame schema, Work work, Options options, List<String> padding) {
  Resolved with(Work other) {
    return new Resolved(schema, other, options, padding);
  }
}
