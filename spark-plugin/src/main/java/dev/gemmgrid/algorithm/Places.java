package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.Indices;
import org.jspecify.annotations.Nullable;

/** Where a job's matrices are, as one rank sees it. */
public interface Places {
  /** Some rows of a matrix, one after another, in a buffer of one rank. */
  record Residence(Buffer buffer, Indices rows) {}

  /** Who uploads each row of an input. */
  Holders holders(Matrix input);

  /** The rows of an input that are on this rank's device already. */
  default @Nullable Residence residence(Matrix input) {
    return null;
  }

  /** Memory for this rank's rows of a result that should outlive the job, if there is room. */
  default @Nullable Buffer retain(Matrix result, Indices rows) {
    return null;
  }

  /** May throw, to stop a long recording. */
  default void onEachOp() {}
}
