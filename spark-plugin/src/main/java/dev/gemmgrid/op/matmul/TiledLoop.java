package dev.gemmgrid.op.matmul;

import dev.gemmgrid.plan.Plan;
import dev.gemmgrid.plan.builder.Loop;
import dev.gemmgrid.plan.builder.ProgramBuilder;
import dev.gemmgrid.program.Indices;

/** Which tiles of a product each rank multiplies. */
abstract class TiledLoop extends Loop {
  TiledLoop(ProgramBuilder builder, Plan plan) {
    super(builder, plan);
  }

  abstract int bands();

  /** The rows of C, with any padding, that a rank multiplies for. */
  abstract Indices rows(int worker, int strip);

  abstract Indices inner(int worker, int panel);

  abstract Indices cols(int worker, int band);
}
