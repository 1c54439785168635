package dev.gemmgrid.plan;

import dev.gemmgrid.layout.Grid;
import org.jspecify.annotations.Nullable;

/** The parts of a plan that the user has forced; the planner chooses those that are null. */
public record Choices(
    @Nullable Algorithm algorithm,
    @Nullable Grid grid,
    @Nullable Long blockSize,
    @Nullable Long stripSize,
    @Nullable Long panelSize,
    int lookahead) {}
