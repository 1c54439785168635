package dev.gemmgrid.algorithm;

import dev.gemmgrid.GemmGridException;

/** Plans and records each kind of operation. */
public final class Operations {
  private Operations() {}

  /** Throws a {@link GemmGridException} if what was forced is impossible or nothing fits. */
  public static Decision decide(Operation operation, Machine machine, Choices choices) {
    if (operation instanceof MatrixProduct product) {
      return Planner.decide(product, machine, choices);
    } else if (operation instanceof Pass pass) {
      return PassPlanner.decide(pass, machine, choices);
    } else if (operation instanceof Merger merger) {
      return PassPlanner.decide(merger, machine);
    }
    return new SearchPlanner((BestRows) operation, machine, choices).decide();
  }

  static Loop loop(Studio studio, Operation operation, Plan plan) {
    if (operation instanceof MatrixProduct product) {
      return plan.shortcut() == Plan.Shortcut.TRIANGLE
          ? new Triangle(studio, product, plan)
          : switch (plan.algorithm()) {
            case BROADCAST -> new Broadcast(studio, product, plan);
            case ALL_GATHER -> new AllGather(studio, product, plan);
            case SUMMA -> new Summa(studio, product, plan);
            case REDUCE_SCATTER, ALL_REDUCE -> new SplitInner(studio, product, plan);
          };
    } else if (operation instanceof Pass pass) {
      return new PassLoop(studio, pass, plan);
    } else if (operation instanceof Merger merger) {
      return new MergeLoop(studio, merger, plan);
    }
    return new SearchLoop(studio, (BestRows) operation, plan);
  }
}
