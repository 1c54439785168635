package dev.gemmgrid.cuda.context;

import static org.bytedeco.cuda.global.cudart.cudaErrorNotReady;
import static org.bytedeco.cuda.global.cudart.cudaStreamQuery;

import dev.gemmgrid.cuda.loader.Handles;
import dev.gemmgrid.cuda.loader.Pointers;
import dev.gemmgrid.program.Lane;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import org.bytedeco.cuda.cudart.CUstream_st;

/** One non-blocking stream a lane. */
public final class Streams {
  private static final long PER_THREAD_HANDLE = 2;

  private final Map<Lane, CUstream_st> streams = new EnumMap<>(Lane.class);

  public Streams(Context context, Handles owner) {
    for (Lane lane : Lane.values()) {
      streams.put(lane, context.newStream(lane, owner));
    }
  }

  /** CUDA's default stream of the calling thread, which all libraries in the process share. */
  public static CUstream_st perThread() {
    return new CUstream_st(Pointers.at(PER_THREAD_HANDLE));
  }

  public CUstream_st of(Lane lane) {
    return Objects.requireNonNull(streams.get(lane));
  }

  /** Whether all work has ended, well or badly. */
  public boolean idle() {
    return streams.values().stream()
        .allMatch(stream -> cudaStreamQuery(stream) != cudaErrorNotReady);
  }
}
