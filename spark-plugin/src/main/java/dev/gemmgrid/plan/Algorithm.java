package dev.gemmgrid.plan;

import java.util.Locale;

/** The ways to multiply, in the order that the planner prefers among equals. */
public enum Algorithm {
  BROADCAST("rows of A stay put, and every rank reads all of B; no barrier stage"),
  ALL_GATHER("rows of A stay put, and panels of B are gathered"),
  REDUCE_SCATTER("the inner axis is split, and strips of C are summed and scattered"),
  SUMMA("C stays put, block-cyclic, and panels of A and B are broadcast"),
  ALL_REDUCE("the inner axis is split, and strips of C are summed on every rank");

  private final String summary;

  Algorithm(String summary) {
    this.summary = summary;
  }

  public String summary() {
    return summary;
  }

  public boolean needsBarrier() {
    return this != BROADCAST;
  }

  /** Whether each rank has whole rows of the result throughout. */
  public boolean keepsRows() {
    return this == BROADCAST || this == ALL_GATHER;
  }

  public boolean splitsInner() {
    return this == REDUCE_SCATTER || this == ALL_REDUCE;
  }

  /** The name that settings and plans use. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
