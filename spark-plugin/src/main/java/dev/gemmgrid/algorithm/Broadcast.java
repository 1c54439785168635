package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.Indices;

/**
 * The rows of A and C stay put, and each rank reads all of B from the host, which fetches what it
 * lacks. Ranks never talk to each other about the job's inputs, so they need no barrier stage.
 */
class Broadcast extends StripLoop {
  private final Layout layout;

  Broadcast(Studio studio, MatrixProduct operation, Plan plan) {
    super(studio, operation, plan);
    layout = Layout.byRows(operation.m(), operation.n(), plan, factors.rowsToFollow());
  }

  @Override
  final int strips() {
    return layout.strips();
  }

  @Override
  int panels() {
    return pieces(operation.k(), plan.panelSize());
  }

  @Override
  final int bands() {
    return layout.bands();
  }

  @Override
  final Indices rows(int worker, int strip) {
    return layout.rowsOf(worker, strip);
  }

  @Override
  Indices inner(int worker, int panel) {
    return piece(operation.k(), panel, plan.panelSize());
  }

  @Override
  Indices cols(int worker, int band) {
    return layout.colsOf(worker, band);
  }

  @Override
  final Indices storedRows(int holder, int strip) {
    return rows(holder, strip);
  }
}
