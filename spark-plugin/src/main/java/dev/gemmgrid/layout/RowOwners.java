package dev.gemmgrid.layout;

import dev.gemmgrid.program.Indices;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/** Which rank uploads each stored row of an operand: where the data is before an algorithm runs. */
public final class RowOwners implements Serializable {
  private static final long serialVersionUID = 1L;

  private final long[] ends;
  private final int[] ranks;

  private RowOwners(long[] ends, int[] ranks) {
    this.ends = ends;
    this.ranks = ranks;
  }

  /** Equal, contiguous shares. */
  public static RowOwners even(long rows, int ranks) {
    var builder = new Builder();
    for (int rank = 0; rank < ranks; rank++) {
      builder.add(rank, Sizes.shareStart(rows, rank + 1, ranks) - builder.size);
    }
    return builder.build();
  }

  /** From each rank's rows, which together are all rows. */
  public static RowOwners of(List<Indices> rowsOfRanks) {
    var builder = new Builder();
    new RowLocator(rowsOfRanks)
        .runs()
        .forEach(run -> builder.add(run.list(), run.end() - run.first()));
    return builder.build();
  }

  public long size() {
    return ends.length == 0 ? 0 : ends[ends.length - 1];
  }

  /** How many stretches of rows with one holder there are. */
  int runs() {
    return ends.length;
  }

  /** The holders of the given rows, in their order. Rows of zeros go to a neighbour's holder. */
  public RowOwners select(Indices rows) {
    var builder = new Builder();
    int neighbour = 0;
    for (int run = 0; run < rows.runs(); run++) {
      long at = rows.first(run);
      if (at == Indices.NONE) {
        builder.add(neighbour, rows.length(run));
        continue;
      }
      long end = at + rows.length(run);
      int found = Arrays.binarySearch(ends, at);
      for (int held = found >= 0 ? found + 1 : -found - 1; at < end; held++) {
        long stop = Math.min(end, ends[held]);
        neighbour = ranks[held];
        builder.add(neighbour, stop - at);
        at = stop;
      }
    }
    return builder.build();
  }

  /** The rows of one rank. */
  public Indices rowsOf(int rank) {
    var rows = new Indices.Builder();
    for (int run = 0; run < ends.length; run++) {
      if (ranks[run] == rank) {
        long start = run == 0 ? 0 : ends[run - 1];
        rows.addRun(start, ends[run] - start);
      }
    }
    return rows.build();
  }

  /** The rows of each rank that holds any. */
  public SortedMap<Integer, Indices> byRank() {
    Map<Integer, Indices.Builder> builders = new TreeMap<>();
    for (int run = 0; run < ends.length; run++) {
      long start = run == 0 ? 0 : ends[run - 1];
      builders
          .computeIfAbsent(ranks[run], rank -> new Indices.Builder())
          .addRun(start, ends[run] - start);
    }
    SortedMap<Integer, Indices> rows = new TreeMap<>();
    builders.forEach((rank, builder) -> rows.put(rank, builder.build()));
    return rows;
  }

  /** Takes the rows in order. */
  public static final class Builder {
    private long[] ends = new long[4];
    private int[] ranks = new int[4];
    private int runs;
    private long size;

    public Builder add(int rank, long rows) {
      if (rows == 0) {
        return this;
      }
      if (runs == 0 || ranks[runs - 1] != rank) {
        if (runs == ends.length) {
          ends = Arrays.copyOf(ends, 2 * runs);
          ranks = Arrays.copyOf(ranks, 2 * runs);
        }
        ranks[runs++] = rank;
      }
      size += rows;
      ends[runs - 1] = size;
      return this;
    }

    public RowOwners build() {
      return new RowOwners(Arrays.copyOf(ends, runs), Arrays.copyOf(ranks, runs));
    }
  }
}
