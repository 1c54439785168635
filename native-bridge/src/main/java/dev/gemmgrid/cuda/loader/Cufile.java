package dev.gemmgrid.cuda.loader;

import static org.bytedeco.cuda.global.cufile.CU_FILE_SUCCESS;
import static org.bytedeco.cuda.global.cufile.cuFileDriverOpen;

import dev.gemmgrid.program.DeviceException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.bytedeco.cuda.cufile.CUfileError_t;
import org.jspecify.annotations.Nullable;

/** The cuFile library: whether the host has GPUDirect Storage for it, and its result codes. */
public final class Cufile {
  /** Asked once, since only the first failure to load a class says why. */
  private record Start(@Nullable String fault) {
    static final Start ONLY = start();
  }

  private Cufile() {}

  /**
   * Why cuFile would have to copy through the host's memory, in its compatibility mode. It does not
   * ask cuFile, which can end the process on a host that it does not expect.
   */
  public static Optional<String> whyNotDirect(Path root) {
    if (!Files.exists(root.resolve("proc/driver/nvidia-fs"))) {
      return Optional.of("the kernel module nvidia-fs is not loaded");
    } else if (!Files.exists(root.resolve("dev/nvidia-fs0"))) {
      return Optional.of("there is no /dev/nvidia-fs0");
    }
    return Files.isDirectory(root.resolve("run/udev"))
        ? Optional.empty()
        : Optional.of("there is no /run/udev");
  }

  /** The first call loads and starts it, on the calling thread's GPU. */
  public static void require() {
    if (Start.ONLY.fault != null) {
      throw new DeviceException("cuFile is not available: " + Start.ONLY.fault);
    }
  }

  /** Frees {@code status}. */
  public static void check(String call, CUfileError_t status) {
    try (status) {
      if (status.err() != CU_FILE_SUCCESS) {
        throw new DeviceException(call + " failed: code " + status.err());
      }
    }
  }

  /**
   * Its log would go to the working folder. With GPUDirect Storage, a file that cannot use that
   * should be refused, since our own reader is the better way through the host.
   */
  static Map<String, String> defaults(boolean isDirect) {
    return Map.of(
        "CUFILE_LOGFILE_PATH", "/dev/null",
        "CUFILE_ALLOW_COMPAT_MODE", Boolean.toString(!isDirect),
        "CUFILE_FORCE_COMPAT_MODE", Boolean.toString(!isDirect));
  }

  private static Start start() {
    try {
      defaults(whyNotDirect(Path.of("/")).isEmpty())
          .forEach(
              (name, value) -> {
                if (ProcessEnvironment.get(name).isEmpty()) {
                  ProcessEnvironment.set(name, value);
                }
              });
      Libraries.load(Library.CUFILE);
      check("cuFileDriverOpen", cuFileDriverOpen());
      return new Start(null);
    } catch (DeviceException complaint) {
      return new Start(String.valueOf(complaint.getMessage()));
    } catch (LinkageError failure) {
      return new Start(Diagnosis.ofLoading(failure));
    }
  }
}
