package dev.gemmgrid.cuda.nccl;

import static org.bytedeco.cuda.global.nccl.NCCL_SHRINK_DEFAULT;
import static org.bytedeco.cuda.global.nccl.NCCL_UNIQUE_ID_BYTES;
import static org.bytedeco.cuda.global.nccl.ncclCommInitRankConfig;
import static org.bytedeco.cuda.global.nccl.ncclCommShrink;

import dev.gemmgrid.cuda.CudaDevice;
import dev.gemmgrid.cuda.context.Context;
import dev.gemmgrid.cuda.loader.Handles;
import dev.gemmgrid.cuda.loader.Nccl;
import dev.gemmgrid.program.Watch;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToIntFunction;
import org.bytedeco.cuda.nccl.ncclConfig_t;
import org.bytedeco.cuda.nccl.ncclUniqueId;
import org.bytedeco.javacpp.PointerPointer;

/**
 * A communicator that carries no data, and so is still sound after a rank has failed in a
 * collective. It shrinks and grows, and those that do the work are split from it. It starts empty,
 * is for one thread at a time, and must be aborted once a method has thrown.
 */
public final class NcclRoster {
  private static final int SHRINKS_SINCE = 22703;
  private static final int GROWS_SINCE = 22902;
  private static final String NAME = "NCCL's roster";

  /** What ncclCommGrow takes as the rank of one that is a member already. */
  private static final int SAME_POSITION = -1;

  private final Handles handles = new Handles();
  private final Context context;
  private final ncclConfig_t config;

  /** The communicator, and during a change its successor. */
  private final List<NcclHandle> live = new ArrayList<>();

  public NcclRoster(CudaDevice device) {
    Nccl.require();
    this.context = device.context();
    // With one SM it has the fewest buffers.
    this.config = Nccl.nonBlockingConfig(1, false, handles);
  }

  public static boolean isOffered() {
    Nccl.require();
    return Nccl.version() >= SHRINKS_SINCE;
  }

  public static boolean canGrow() {
    return Nccl.version() >= GROWS_SINCE && PresetCalls.bindsGrow();
  }

  /** A bootstrap, with an id from {@link NcclCollectives#uniqueId}. */
  public void connect(byte[] id, int position, int size, Watch watch) {
    change(
        "ncclCommInitRankConfig",
        slot -> ncclCommInitRankConfig(slot, size, toNative(id), position, config),
        watch);
  }

  /** All members call it but the lost ones, which need not be alive. The rest keep their order. */
  public void shrink(List<Integer> lost, Watch watch) {
    int[] positions = lost.stream().mapToInt(Integer::intValue).toArray();
    change(
        "ncclCommShrink",
        slot ->
            ncclCommShrink(
                live.get(0).get(), positions, positions.length, slot, config, NCCL_SHRINK_DEFAULT),
        watch);
  }

  /** The id for one growth. Position 0 makes it before any member grows, or they would block. */
  public byte[] invitation() {
    context.bind();
    try (var id = new ncclUniqueId()) {
      Nccl.check("ncclCommGetUniqueId", PresetCalls.commGetUniqueId(live.get(0).get(), id));
      byte[] bytes = new byte[NCCL_UNIQUE_ID_BYTES];
      id.internal().get(bytes);
      return bytes;
    }
  }

  /** Members keep their positions, and those whose roster is empty take the ones after them. */
  public void grow(byte[] invitation, int position, int size, Watch watch) {
    if (!canGrow()) {
      throw new IllegalStateException("This executor has an older NCCL than the others");
    }
    boolean isNew = live.isEmpty();
    change(
        "ncclCommGrow",
        slot ->
            PresetCalls.commGrow(
                isNew ? null : live.get(0).get(),
                size,
                isNew || position == 0 ? toNative(invitation) : null,
                isNew ? position : SAME_POSITION,
                slot,
                config),
        watch);
  }

  /**
   * A communicator of all members, in the order of their ranks. It shares nothing with this one.
   */
  public NcclCollectives split(int rank, int ranks, int maxCtas, boolean copyEngines, Watch watch) {
    var collectives = new NcclCollectives(context, rank, ranks, maxCtas, copyEngines);
    try {
      collectives.splitFrom(live.get(0));
      watch.await(
          "all " + ranks + " ranks to connect through NCCL",
          () -> isSettled() && collectives.settled());
      return collectives;
    } catch (RuntimeException | Error failure) {
      // Only the parent can end a split that is under way.
      abort();
      collectives.abort();
      throw failure;
    }
  }

  public void abort() {
    context.bindForCleanUp();
    NcclHandle.abortAll(live);
    live.clear();
    handles.close();
  }

  private void change(String name, ToIntFunction<PointerPointer<?>> call, Watch watch) {
    context.bind();
    NcclHandle successor = NcclHandle.empty(handles);
    live.add(successor);
    Nccl.check(name, call.applyAsInt(successor.slot()));
    watch.await("the other ranks in " + name, this::isSettled);
    List<NcclHandle> superseded = live.subList(0, live.size() - 1);
    NcclHandle.abortAll(superseded);
    superseded.clear();
  }

  private boolean isSettled() {
    return live.stream().allMatch(communicator -> communicator.isSettled(NAME));
  }

  private ncclUniqueId toNative(byte[] bytes) {
    var id = handles.own(new ncclUniqueId());
    id.internal().put(bytes);
    return id;
  }
}
