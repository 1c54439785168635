package dev.gemmgrid.cuda.loader;

import static org.bytedeco.cuda.global.nvrtc.NVRTC_SUCCESS;
import static org.bytedeco.cuda.global.nvrtc.nvrtcGetErrorString;
import static org.bytedeco.cuda.global.nvrtc.nvrtcGetNumSupportedArchs;
import static org.bytedeco.cuda.global.nvrtc.nvrtcGetSupportedArchs;
import static org.bytedeco.cuda.global.nvrtc.nvrtcVersion;

import dev.gemmgrid.program.DeviceException;
import java.util.Arrays;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The NVRTC library: whether it is usable, what it compiles for, and its result codes. */
public final class Nvrtc {
  /** Asked once, since only the first failure to load a class says why. */
  private record Answer(@Nullable Toolkit toolkit, String fault) {
    static final Answer GIVEN = ask();
  }

  private Nvrtc() {}

  /** Empty if NVRTC cannot be loaded, which products that need no kernel of ours get over. */
  static Optional<Toolkit> toolkit() {
    return Optional.ofNullable(Answer.GIVEN.toolkit);
  }

  /** Comes before any other call. */
  public static Toolkit require() {
    return toolkit()
        .orElseThrow(() -> new DeviceException("NVRTC is not available: " + Answer.GIVEN.fault));
  }

  public static void check(String call, int status) {
    if (status != NVRTC_SUCCESS) {
      throw Status.failure(call, status, nvrtcGetErrorString(status));
    }
  }

  private static Answer ask() {
    int[] major = new int[1];
    int[] minor = new int[1];
    int[] count = new int[1];
    try {
      Libraries.load(Library.NVRTC);
      check("nvrtcVersion", nvrtcVersion(major, minor));
      check("nvrtcGetNumSupportedArchs", nvrtcGetNumSupportedArchs(count));
      int[] capabilities = new int[count[0]];
      check("nvrtcGetSupportedArchs", nvrtcGetSupportedArchs(capabilities));
      return new Answer(
          new Toolkit(major[0], minor[0], Arrays.stream(capabilities).boxed().toList()), "");
    } catch (LinkageError | DeviceException failure) {
      return new Answer(null, Diagnosis.ofLoading(failure));
    }
  }
}
