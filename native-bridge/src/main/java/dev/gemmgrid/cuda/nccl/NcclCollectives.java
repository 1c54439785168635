package dev.gemmgrid.cuda.nccl;

import static org.bytedeco.cuda.global.nccl.NCCL_UNIQUE_ID_BYTES;
import static org.bytedeco.cuda.global.nccl.NCCL_WIN_COLL_SYMMETRIC;
import static org.bytedeco.cuda.global.nccl.ncclCommDeregister;
import static org.bytedeco.cuda.global.nccl.ncclCommInitRankConfig;
import static org.bytedeco.cuda.global.nccl.ncclCommRegister;
import static org.bytedeco.cuda.global.nccl.ncclCommSplit;
import static org.bytedeco.cuda.global.nccl.ncclCommWindowRegister;
import static org.bytedeco.cuda.global.nccl.ncclGetUniqueId;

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
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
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

  private record Communicator(Group group, NcclHandle handle) {}

  private record Registration(Group group, Allocation memory) {}

  private final Handles handles = new Handles();
  private final Context context;
  private final int rank;
  private final ncclConfig_t config;
  private final Communicator everyone;
  private final Map<Shape, Communicator> subgroups = new HashMap<>();
  private final Set<Registration> registrations = new HashSet<>();
  private boolean aborted;

  NcclCollectives(Context context, int rank, int ranks, int maxCtas, boolean copyEngines) {
    this.context = context;
    this.rank = Objects.checkIndex(rank, ranks);
    this.config = Nccl.nonBlockingConfig(maxCtas, copyEngines, handles);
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
   * @param copyEngines whether all-gathers in windows should take no SMs, where NCCL offers that
   */
  public static NcclCollectives connect(
      CudaDevice device,
      byte[] id,
      int rank,
      int ranks,
      int maxCtas,
      boolean copyEngines,
      Watch watch) {
    Nccl.require();
    if (id.length != NCCL_UNIQUE_ID_BYTES) {
      throw new IllegalArgumentException(
          "An NCCL id has " + NCCL_UNIQUE_ID_BYTES + " bytes, not " + id.length);
    }
    if (maxCtas < 0) {
      throw new IllegalArgumentException("NCCL cannot be limited to " + maxCtas + " SMs");
    }
    var collectives = new NcclCollectives(device.context(), rank, ranks, maxCtas, copyEngines);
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
  public void prepare(List<Group> groups, Workspace workspace, Watch watch) {
    for (Group group : groups) {
      if (group.size() > 1 && !group.equals(everyone.group)) {
        splitIfNew(group);
        watch.await("the other ranks to form a subgroup", this::settled);
      }
    }
    var cuda = (CudaWorkspace) workspace;
    cuda.forEachWindow(
        (group, memory) -> {
          openWindow(group, memory, cuda);
          watch.await("the other ranks to register a window", this::settled);
        });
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
    NcclHandle.abortAll(communicators());
    handles.close();
  }

  private synchronized void join(byte[] id) {
    context.bind();
    var uniqueId = handles.own(new ncclUniqueId());
    uniqueId.internal().put(id);
    Nccl.check(
        "ncclCommInitRankConfig",
        ncclCommInitRankConfig(
            everyone.handle.slot(), everyone.group.size(), uniqueId, rank, config));
  }

  synchronized void splitFrom(NcclHandle parent) {
    context.bind();
    Nccl.check(
        "ncclCommSplit", ncclCommSplit(parent.get(), 0, rank, everyone.handle.slot(), config));
  }

  private synchronized void splitIfNew(Group group) {
    requireLive();
    if (!subgroups.containsKey(Shape.of(group))) {
      context.bind();
      Communicator subgroup = newCommunicator(group);
      subgroups.put(Shape.of(group), subgroup);
      Nccl.check(
          "ncclCommSplit",
          ncclCommSplit(
              everyone.handle.get(), group.first(), rank, subgroup.handle.slot(), config));
    }
  }

  private synchronized void enqueue(Op.Communication op, CudaWorkspace workspace) {
    requireLive();
    context.bind();
    Group group = op instanceof Op.Collective collective ? collective.group() : everyone.group;
    ncclComm communicator = communicatorOf(group).handle.get();
    for (Allocation memory : workspace.toRegisterFor(op)) {
      registerIfNew(new Registration(group, memory), communicator, workspace);
    }
    new NcclCall(communicator, workspace).enqueue(op);
  }

  /**
   * All members take part. NCCL fills the slot later, or leaves it empty if it offers no window.
   */
  private synchronized void openWindow(Group group, Allocation memory, CudaWorkspace workspace) {
    requireLive();
    context.bind();
    ncclComm communicator = communicatorOf(group).handle.get();
    var slot = new PointerPointer<>(1);
    slot.zero();
    workspace.atClose(() -> closeWindow(communicator, slot));
    Nccl.check(
        "ncclCommWindowRegister",
        ncclCommWindowRegister(
            communicator,
            Pointers.at(memory.address()),
            memory.bytes(),
            slot,
            NCCL_WIN_COLL_SYMMETRIC));
  }

  private synchronized void closeWindow(ncclComm communicator, PointerPointer<?> slot) {
    try (slot) {
      Pointer window = slot.get(0);
      if (!aborted && window != null) {
        PresetCalls.commWindowDeregister(communicator, window);
      }
    }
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
  synchronized boolean settled() {
    requireLive();
    boolean settled = true;
    for (NcclHandle communicator : communicators()) {
      settled &= communicator.isSettled("NCCL on rank " + rank);
    }
    return settled;
  }

  private void requireLive() {
    if (aborted) {
      throw new DeviceException("The communicator of rank " + rank + " has been aborted");
    }
  }

  private List<NcclHandle> communicators() {
    return Stream.concat(Stream.of(everyone), subgroups.values().stream())
        .map(Communicator::handle)
        .toList();
  }

  private Communicator communicatorOf(Group group) {
    Communicator communicator =
        group.equals(everyone.group) ? everyone : subgroups.get(Shape.of(group));
    if (communicator == null || !communicator.group.equals(group)) {
      throw new IllegalStateException("Rank " + rank + " has not prepared " + group);
    }
    return communicator;
  }

  private Communicator newCommunicator(Group group) {
    return new Communicator(group, NcclHandle.empty(handles));
  }
}
