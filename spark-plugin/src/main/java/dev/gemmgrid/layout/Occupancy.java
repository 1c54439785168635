package dev.gemmgrid.layout;

import dev.gemmgrid.program.Indices;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;

/** Which segments of a matrix's rows may hold anything but zeros. */
public final class Occupancy implements Serializable {
  private static final long serialVersionUID = 1L;

  /** The cells of a row that are zero, or not, together. */
  public static final int SEGMENT = 128;

  /** Some rows, and the segments that any of them uses. */
  public record Band(long rows, BitSet segments) implements Serializable {}

  private final NavigableMap<Long, BitSet> segmentsFromRow = new TreeMap<>();

  /** From lists of rows that together are all rows, each with the bands that cover it in order. */
  public Occupancy(List<Indices> rowLists, List<List<Band>> bandLists) {
    for (int list = 0; list < rowLists.size(); list++) {
      long done = 0;
      for (Band band : bandLists.get(list)) {
        Indices rows = rowLists.get(list).slice(done, done + band.rows);
        for (int run = 0; run < rows.runs(); run++) {
          segmentsFromRow.put(rows.first(run), band.segments);
        }
        done += band.rows;
      }
    }
  }

  public static int segments(long cols) {
    return (int) Sizes.ceilDiv(cols, SEGMENT);
  }

  /** The segments that these columns lie in. */
  public static BitSet segmentsOf(Indices cols) {
    var segments = new BitSet();
    for (int run = 0; run < cols.runs(); run++) {
      if (cols.first(run) != Indices.NONE) {
        segments.set(
            (int) (cols.first(run) / SEGMENT), segments(cols.first(run) + cols.length(run)));
      }
    }
    return segments;
  }

  /** The segments that any of these rows uses. */
  public BitSet usedBy(Indices rows) {
    var used = new BitSet();
    for (int run = 0; run < rows.runs(); run++) {
      Long from =
          rows.first(run) == Indices.NONE ? null : segmentsFromRow.floorKey(rows.first(run));
      if (from != null) {
        segmentsFromRow.subMap(from, rows.first(run) + rows.length(run)).values().forEach(used::or);
      }
    }
    return used;
  }

  /** Joins adjacent rows with the same segments into bands. */
  public static final class Bands {
    // Past so many bands, short ones are joined, so that handles stay small.
    private static final int EXACT_BANDS = 256;
    private static final int FEWEST_ROWS = 256;

    private final List<Band> bands = new ArrayList<>();

    public void add(long rows, BitSet segments) {
      Band last = bands.isEmpty() ? null : bands.get(bands.size() - 1);
      boolean mayEnd = last != null && (bands.size() < EXACT_BANDS || last.rows >= FEWEST_ROWS);
      if (last == null || (mayEnd && !last.segments.equals(segments))) {
        bands.add(new Band(rows, (BitSet) segments.clone()));
      } else {
        last.segments.or(segments);
        bands.set(bands.size() - 1, new Band(last.rows + rows, last.segments));
      }
    }

    public List<Band> build() {
      return List.copyOf(bands);
    }
  }
}
