package dev.gemmgrid.cuda.nccl;

import static org.bytedeco.cuda.global.nccl.NCCL_UNIQUE_ID_BYTES;
import static org.bytedeco.cuda.global.nccl.ncclCommAbort;
import static org.bytedeco.cuda.global.nccl.ncclCommDeregister;
import static org.bytedeco.cuda.global.nccl.ncclCommGetAsyncError;
import static org.bytedeco.cuda.global.nccl.ncclCommInitRankConfig;
import static org.bytedeco.cuda.global.nccl.ncclCommRegister;
import static org.bytedeco.cuda.global.nccl.ncclCommSplit;
import static org.bytedeco.cuda.global.nccl.ncclGetUniqueId;
import static org.bytedeco.cuda.global.nccl.ncclGroupEnd;
import static org.bytedeco.cuda.global.nccl.ncclGroupStart;

import dev.gemmgrid.cuda.CudaDevice;
import dev.gemmgrid.cuda.CudaWorkspace;
import dev.gemmgrid.cuda.context.Context;
import dev.gemmgrid.cuda.loader.Handles;
import dev.gemmgrid.cuda.loader.Nccl;
import dev.gemmgrid.cuda.loader.Pointers;
import dev.gemmgrid.cuda.memory.Allocation;
import dev.gemmgrid.program.Collectives;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.Group;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Watch;
import dev.gemmgrid.program.Workspace;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.bytedeco.cuda.nccl.ncclComm;
import org.bytedeco.cuda.nccl.ncclConfig_t;
import org.bytedeco.cuda.nccl.ncclUniqueId;
import org.bytedeco.javacpp.Pointer;
import org.bytedeco.javacpp.PointerPointer;

/**
 * Collectives for a {@link CudaDevice}, on a non-blocking NCCL communicator and those split from
 * it. Every NCCL call holds this object's lock and no wait does, so an abort gets its turn at once
 * and never meets another thread inside NCCL.
 */
public final class NcclCollectives implements Collectives {
  /** The same on all ranks, so they agree on whether a split is needed. */
  private record Shape(int stride, int size) {
    static Shape of(Group group) {
      return new Shape(group.stride(), group.size());
    }
  }

  /** NCCL fills {@code slot} from a thread of its own, some time after a split has returned. */
  private record Communicator(Group group, PointerPointer<?> slot) {
    ncclComm handle() {
      return new ncclComm(slot.get(0));
    }

    boolean exists() {
      return !handle().isNull();
    }
  }

  private record Registration(Group group, Allocation memory) {}

  private final Handles handles = new Handles();
  private final Context context;
  private final int rank;
  private final ncclConfig_t config;
  private final Communicator everyone;
  private final Map<Shape, Communicator> subgroups = new HashMap<>();
  private final Set<Registration> registrations = new HashSet<>();
  private boolean aborted;

  private NcclCollectives(Context context, int rank, int ranks, int maxCtas) {
    this.context = context;
    this.rank = Objects.checkIndex(rank, ranks);
    this.config = Nccl.nonBlockingConfig(maxCtas, handles);
    this.everyone = newCommunicator(Group.everyone(ranks));
  }

  /** An id for one attempt to connect. It names a socket of this process, which must live on. */
  public static byte[] uniqueId() {
    Nccl.require();
    try (var id = new ncclUniqueId()) {
      Nccl.check("ncclGetUniqueId", ncclGetUniqueId(id));
      byte[] bytes = new byte[NCCL_UNIQUE_ID_BYTES];
      id.internal().get(bytes);
      return bytes;
    }
  }

  /**
   * Returns once all ranks have joined. If it throws, nothing is left to abort.
   *
   * @param maxCtas the most SMs that a collective takes, in subgroups too; 0 leaves that to NCCL
   */
  public static NcclCollectives connect(
      CudaDevice device, byte[] id, int rank, int ranks, int maxCtas, Watch watch) {
    Nccl.require();
    if (id.length != NCCL_UNIQUE_ID_BYTES) {
      throw new IllegalArgumentException(
          "An NCCL id has " + NCCL_UNIQUE_ID_BYTES + " bytes, not " + id.length);
    }
    if (maxCtas < 0) {
      throw new IllegalArgumentException("NCCL cannot be limited to " + maxCtas + " SMs");
    }
    var collectives = new NcclCollectives(device.context(), rank, ranks, maxCtas);
    try {
      collectives.join(id);
      watch.await("all " + ranks + " ranks to connect through NCCL", collectives::settled);
      return collectives;
    } catch (RuntimeException | Error failure) {
      collectives.abort();
      throw failure;
    }
  }

  @Override
  public void prepare(List<Group> groups, Watch watch) {
    for (Group group : groups) {
      if (group.size() > 1 && !group.equals(everyone.group)) {
        splitIfNew(group);
        watch.await("the other ranks to form a subgroup", this::settled);
      }
    }
  }

  @Override
  public void start(Op.Communication op, Workspace workspace, Watch watch) {
    enqueue(op, (CudaWorkspace) workspace);
    // Until then the kernel may not be on the stream, and an event would be recorded before it.
    watch.await("the other ranks to begin a collective", this::settled);
  }

  @Override
  public void check() {
    settled();
  }

  @Override
  public synchronized void abort() {
    if (aborted) {
      return;
    }
    aborted = true;
    context.bindForCleanUp();
    List<Communicator> all = communicators();
    List<Communicator> existing = all.stream().filter(Communicator::exists).toList();
    abortTogether(existing);
    // A split that was under way has now ended, and may have left a communicator.
    all.removeAll(existing);
    abortTogether(all.stream().filter(Communicator::exists).toList());
    handles.close();
  }

  /** One at a time, the first would wait for a kernel of another that is still stuck. */
  private static void abortTogether(List<Communicator> communicators) {
    ncclGroupStart();
    communicators.forEach(communicator -> ncclCommAbort(communicator.handle()));
    ncclGroupEnd();
  }

  private synchronized void join(byte[] id) {
    context.bind();
    var uniqueId = handles.own(new ncclUniqueId());
    uniqueId.internal().put(id);
    Nccl.check(
        "ncclCommInitRankConfig",
        ncclCommInitRankConfig(everyone.slot, everyone.group.size(), uniqueId, rank, config));
  }

  private synchronized void splitIfNew(Group group) {
    requireLive();
    if (!subgroups.containsKey(Shape.of(group))) {
      context.bind();
      Communicator subgroup = newCommunicator(group);
      subgroups.put(Shape.of(group), subgroup);
      Nccl.check(
          "ncclCommSplit",
          ncclCommSplit(everyone.handle(), group.first(), rank, subgroup.slot, config));
    }
  }

  private synchronized void enqueue(Op.Communication op, CudaWorkspace workspace) {
    requireLive();
    context.bind();
    Group group = op instanceof Op.Collective collective ? collective.group() : everyone.group;
    Communicator communicator =
        group.equals(everyone.group) ? everyone : subgroups.get(Shape.of(group));
    if (communicator == null || !communicator.group.equals(group)) {
      throw new IllegalStateException("Rank " + rank + " has not prepared " + group);
    }
    for (Allocation memory : workspace.toRegisterFor(op)) {
      registerIfNew(new Registration(communicator.group, memory), communicator.handle(), workspace);
    }
    new NcclCall(communicator.handle(), workspace).enqueue(op);
  }

  /** It takes no other rank, so one that has no memory or never communicates is not missed. */
  private void registerIfNew(
      Registration registration, ncclComm communicator, CudaWorkspace workspace) {
    Allocation memory = registration.memory;
    if (memory.bytes() > 0 && !registrations.contains(registration)) {
      var handle = new Pointer();
      Nccl.check(
          "ncclCommRegister",
          ncclCommRegister(communicator, Pointers.at(memory.address()), memory.bytes(), handle));
      registrations.add(registration);
      workspace.atClose(() -> deregister(registration, communicator, handle));
    }
  }

  /** An abort has dropped the registrations with their communicators. */
  private synchronized void deregister(
      Registration registration, ncclComm communicator, Pointer handle) {
    registrations.remove(registration);
    if (!aborted) {
      ncclCommDeregister(communicator, handle);
    }
  }

  /** Whether no call is going on in the background. Throws if one has failed. */
  private synchronized boolean settled() {
    requireLive();
    boolean settled = true;
    int[] state = new int[1];
    for (Communicator communicator : communicators()) {
      if (communicator.exists()) {
        Nccl.check("ncclCommGetAsyncError", ncclCommGetAsyncError(communicator.handle(), state));
        settled &= Nccl.check("NCCL on rank " + rank, state[0]);
      } else {
        settled = false;
      }
    }
    return settled;
  }

  private void requireLive() {
    if (aborted) {
      throw new DeviceException("The communicator of rank " + rank + " has been aborted");
    }
  }

  private List<Communicator> communicators() {
    List<Communicator> all = new ArrayList<>(List.of(everyone));
    all.addAll(subgroups.values());
    return all;
  }

  private Communicator newCommunicator(Group group) {
    var slot = handles.own(new PointerPointer<>(1));
    slot.zero();
    return new Communicator(group, slot);
  }
}
