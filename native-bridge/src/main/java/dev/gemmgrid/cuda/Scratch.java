package dev.gemmgrid.cuda;

import dev.gemmgrid.program.Lane;
import java.util.List;

/** Device memory for what one launch of a step leaves to the next. Each lane has its own. */
final class Scratch {
  static final long BYTES_A_LANE = 8 << 20;

  private static final List<Lane> LANES = List.of(Lane.values());

  private final long address;

  Scratch(Context context, Handles owner) {
    address = context.allocate(LANES.size() * BYTES_A_LANE, owner);
  }

  long of(Lane lane) {
    return address + LANES.indexOf(lane) * BYTES_A_LANE;
  }
}
