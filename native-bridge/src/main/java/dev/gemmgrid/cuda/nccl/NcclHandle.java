package dev.gemmgrid.cuda.nccl;

import static org.bytedeco.cuda.global.nccl.ncclCommAbort;
import static org.bytedeco.cuda.global.nccl.ncclCommGetAsyncError;
import static org.bytedeco.cuda.global.nccl.ncclGroupEnd;
import static org.bytedeco.cuda.global.nccl.ncclGroupStart;

import dev.gemmgrid.cuda.loader.Handles;
import dev.gemmgrid.cuda.loader.Nccl;
import java.util.ArrayList;
import java.util.List;
import org.bytedeco.cuda.nccl.ncclComm;
import org.bytedeco.javacpp.PointerPointer;

/**
 * A non-blocking communicator. NCCL may fill {@code slot} from a thread of its own, some time after
 * the call that makes it has returned.
 */
record NcclHandle(PointerPointer<?> slot) {
  static NcclHandle empty(Handles owner) {
    var slot = owner.own(new PointerPointer<>(1));
    slot.zero();
    return new NcclHandle(slot);
  }

  /** A parent must come before its children, whose set-up may be waiting on its sockets. */
  static void abortAll(List<NcclHandle> communicators) {
    List<NcclHandle> existing = communicators.stream().filter(NcclHandle::exists).toList();
    abortTogether(existing);
    // A split that was under way has now ended, and may have left a communicator.
    List<NcclHandle> rest = new ArrayList<>(communicators);
    rest.removeAll(existing);
    abortTogether(rest.stream().filter(NcclHandle::exists).toList());
  }

  /** One at a time, the first would wait for a kernel of another that is still stuck. */
  private static void abortTogether(List<NcclHandle> communicators) {
    ncclGroupStart();
    communicators.forEach(communicator -> ncclCommAbort(communicator.get()));
    ncclGroupEnd();
  }

  ncclComm get() {
    return new ncclComm(slot.get(0));
  }

  /** Whether it exists, and no call is going on in the background. Throws if one has failed. */
  boolean isSettled(String owner) {
    if (!exists()) {
      return false;
    }
    int[] state = new int[1];
    Nccl.check("ncclCommGetAsyncError", ncclCommGetAsyncError(get(), state));
    return Nccl.check(owner, state[0]);
  }

  private boolean exists() {
    return !get().isNull();
  }
}
