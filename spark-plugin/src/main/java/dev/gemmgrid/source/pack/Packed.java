package dev.gemmgrid.source.pack;

import dev.gemmgrid.expr.axis.Axis;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.store.Stored;
import org.jspecify.annotations.Nullable;

/**
 * A source in slabs.
 *
 * @param usedCols the columns that hold anything, if all rows were sparse and finite
 */
public record Packed(Stored stored, Axis rows, Axis cols, @Nullable Indices usedCols) {}
