package dev.gemmgrid.sink;

import dev.gemmgrid.expr.axis.Ids;
import dev.gemmgrid.program.Indices;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * The rows of a matrix that one task reads.
 *
 * @param stored their places in the store, or {@link Indices#NONE} for zeros
 * @param ids null if the task must read them from the shuffle
 */
record OutputPiece(Indices stored, @Nullable Ids ids) implements Serializable {}
