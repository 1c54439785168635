package dev.gemmgrid.expr;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;

/** Visits a graph without recursion, since a loop of lazy steps makes one of any depth. */
public final class GraphWalk {
  private record Visit<T>(T node, Iterator<T> inputs) {}

  private GraphWalk() {}

  /**
   * Visits all that the roots lead to, each once.
   *
   * @param enter gives a node's inputs, when the node is first met
   * @param leave takes the node once all of those have been left
   */
  public static <T> void afterInputs(List<T> roots, Function<T, List<T>> enter, Consumer<T> leave) {
    Set<T> seen = new HashSet<>();
    Deque<Visit<T>> path = new ArrayDeque<>();
    Iterator<T> starts = roots.iterator();
    while (!path.isEmpty() || starts.hasNext()) {
      Iterator<T> next = path.isEmpty() ? starts : path.element().inputs;
      if (!next.hasNext()) {
        leave.accept(path.pop().node);
        continue;
      }
      T node = next.next();
      if (seen.add(node)) {
        path.push(new Visit<>(node, enter.apply(node).iterator()));
      }
    }
  }
}
