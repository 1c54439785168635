package dev.gemmgrid.cuda.memory;

import dev.gemmgrid.cuda.context.Context;
import dev.gemmgrid.cuda.loader.Handles;
import dev.gemmgrid.program.Lane;
import java.util.List;

/** Device memory for what one launch of a step leaves to the next. Each lane has its own. */
public final class LaneScratch {
  public static final long BYTES_A_LANE = 8 << 20;

  private static final List<Lane> LANES = List.of(Lane.values());

  private final long address;

  public LaneScratch(Context context, Handles owner) {
    address = context.allocate(LANES.size() * BYTES_A_LANE, owner);
  }

  public long of(Lane lane) {
    return address + LANES.indexOf(lane) * BYTES_A_LANE;
  }
}
