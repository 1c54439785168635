package dev.gemmgrid.cuda.loader;

import static org.bytedeco.cuda.global.nccl.ncclGetErrorString;
import static org.bytedeco.cuda.global.nccl.ncclGetLastError;
import static org.bytedeco.cuda.global.nccl.ncclGetVersion;
import static org.bytedeco.cuda.global.nccl.ncclInProgress;
import static org.bytedeco.cuda.global.nccl.ncclSuccess;

import dev.gemmgrid.program.DeviceException;
import java.util.Optional;
import org.bytedeco.cuda.nccl.ncclConfig_t;

/** The NCCL library: whether it is usable, its result codes and its configuration. */
public final class Nccl {
  /** The version whose fields of ncclConfig_t are set here. NCCL resets any later ones. */
  private static final int CONFIG_VERSION = 22703;

  private static final int CONFIG_MAGIC = 0xcafebeef;
  private static final int UNSET = Integer.MIN_VALUE;

  /** The policy under which copy engines gather windows. The preset for CUDA 12 lacks its name. */
  private static final int CTA_POLICY_ZERO = 2;

  /**
   * 2.27 has windows too, but never takes their addresses back, so a long session would run out.
   */
  private static final int WINDOWS_SINCE = 22803;

  /** Looked for once, since only the first failure to load a class says why. */
  private static final class Problem {
    static final Optional<String> FOUND = findProblem();
  }

  private Nccl() {}

  /** Comes before any other call: one to a function that the library lacks ends the process. */
  public static void require() {
    Gpus.requireAny();
    if (Problem.FOUND.isPresent()) {
      throw new DeviceException(
          "Several GPUs need NCCL "
              + versionText(NcclRelease.OLDEST_SAFE)
              + " or later, but "
              + Problem.FOUND.get());
    }
  }

  /** Whether a call has ended, as opposed to going on in the background. Throws if it failed. */
  public static boolean check(String call, int status) {
    if (status != ncclSuccess && status != ncclInProgress) {
      throw new DeviceException(
          Diagnosis.ofNccl(
              call,
              Pointers.text(ncclGetErrorString(status)),
              Pointers.text(ncclGetLastError(null))));
    }
    return status == ncclSuccess;
  }

  /** Only a non-blocking communicator can be aborted safely. All else is left to NCCL. */
  public static ncclConfig_t nonBlockingConfig(int maxCtas, boolean copyEngines, Handles owner) {
    var config = owner.own(new ncclConfig_t());
    config.zero();
    return config
        .size(config.sizeof())
        .magic(CONFIG_MAGIC)
        .version(CONFIG_VERSION)
        .blocking(0)
        .cgaClusterSize(UNSET)
        .minCTAs(UNSET)
        .maxCTAs(maxCtas == 0 ? UNSET : maxCtas)
        .splitShare(UNSET)
        .trafficClass(UNSET)
        .collnetEnable(UNSET)
        .CTAPolicy(copyEngines && offersWindows() ? CTA_POLICY_ZERO : UNSET)
        .shrinkShare(UNSET)
        .nvlsCTAs(UNSET);
  }

  /** Symmetric windows, and all-gathers on the copy engines. */
  public static boolean offersWindows() {
    return version() >= WINDOWS_SINCE;
  }

  public static int version() {
    int[] version = new int[1];
    check("ncclGetVersion", ncclGetVersion(version));
    return version[0];
  }

  private static Optional<String> findProblem() {
    try {
      String file =
          Libraries.load(Library.NCCL).map(copy -> copy.file().toString()).orElse("libnccl.so.2");
      return problemWith(file, version());
    } catch (LinkageError failure) {
      return Optional.of(Diagnosis.ofLoading(failure));
    }
  }

  static Optional<String> problemWith(String file, int version) {
    return version < NcclRelease.OLDEST_SAFE
        ? Optional.of(
            "the newest that was found, %s, is version %s. Set algorithm=broadcast, or install a newer one."
                .formatted(file, versionText(version)))
        : Optional.empty();
  }

  /** Until 2.8 the minor version had one digit in the code. */
  static String versionText(int code) {
    int major = code < 10_000 ? 1000 : 10_000;
    return code / major + "." + code % major / 100 + "." + code % 100;
  }
}
