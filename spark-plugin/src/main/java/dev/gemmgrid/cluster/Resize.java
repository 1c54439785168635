package dev.gemmgrid.cluster;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How the latest {@link Roster} becomes that of an attempt's ranks.
 *
 * @param lost the positions to take out
 * @param stayers how many members are left then
 * @param ranks by their new positions: the stayers in their old order, and then the newcomers
 */
record Resize(List<Integer> lost, int stayers, List<Integer> ranks) implements Serializable {
  /** A device's place in the roster from which the communicator of an epoch was made. */
  record Enrolment(long epoch, int position, int size, boolean canGrow) implements Serializable {}

  /**
   * Null if it takes a bootstrap. Only the latest epoch counts, since an attempt that failed as it
   * changed an earlier roster may have left messages in its sockets.
   *
   * @param held what each rank's device holds
   */
  static @Nullable Resize of(List<@Nullable Enrolment> held, long latestEpoch) {
    Map<Integer, Integer> stayers = new TreeMap<>();
    List<Integer> newcomers = new ArrayList<>();
    int size = 0;
    boolean canGrow = true;
    for (int rank = 0; rank < held.size(); rank++) {
      Enrolment enrolment = held.get(rank);
      if (enrolment == null || enrolment.epoch != latestEpoch) {
        newcomers.add(rank);
      } else {
        stayers.put(enrolment.position, rank);
        size = enrolment.size;
        canGrow &= enrolment.canGrow;
      }
    }
    if (stayers.size() < 2 || !(canGrow || newcomers.isEmpty())) {
      return null;
    }
    return new Resize(
        IntStream.range(0, size)
            .filter(position -> !stayers.containsKey(position))
            .boxed()
            .toList(),
        stayers.size(),
        Stream.concat(stayers.values().stream(), newcomers.stream()).toList());
  }

  boolean grows() {
    return ranks.size() > stayers;
  }
}
