package dev.gemmgrid.runtime.store;

import dev.gemmgrid.program.Indices;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/** Finds the list that holds a position, among lists that together hold each position once. */
public final class RowLocator {
  /** Positions {@code first} up to {@code end} stand in list {@code list}, from {@code offset}. */
  public record Run(long first, long end, int list, long offset) {}

  private final List<Run> runs = new ArrayList<>();
  private final long[] firsts;

  public RowLocator(List<Indices> lists) {
    for (int list = 0; list < lists.size(); list++) {
      Indices positions = lists.get(list);
      for (int run = 0; run < positions.runs(); run++) {
        long first = positions.first(run);
        runs.add(new Run(first, first + positions.length(run), list, positions.offset(run)));
      }
    }
    runs.sort(Comparator.comparingLong(Run::first));
    firsts = runs.stream().mapToLong(Run::first).toArray();
  }

  /** All runs, ascending. */
  public List<Run> runs() {
    return runs;
  }

  Run find(long position) {
    int found = Arrays.binarySearch(firsts, position);
    int index = found >= 0 ? found : -found - 2;
    if (index < 0 || position >= runs.get(index).end) {
      throw new IllegalStateException("No shard holds row " + position);
    }
    return runs.get(index);
  }
}
