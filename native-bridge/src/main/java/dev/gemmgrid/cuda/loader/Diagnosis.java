package dev.gemmgrid.cuda.loader;

import java.io.File;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Turns what the dynamic linker and NCCL report into what a user can act on. */
public final class Diagnosis {
  private static final Pattern MISSING_LIBRARY =
      Pattern.compile("(lib[\\w.+-]+): cannot open shared object file");
  private static final Pattern SHARED_MEMORY =
      Pattern.compile("/dev/shm|shared memory", Pattern.CASE_INSENSITIVE);

  private Diagnosis() {}

  /** One line. JavaCPP's own error names only its shim; the innermost cause has the reason. */
  static String ofLoading(Throwable failure) {
    Throwable reason = failure;
    while (reason.getCause() != null) {
      reason = reason.getCause();
    }
    String report = reason.toString().lines().findFirst().orElse("");
    Matcher missing = MISSING_LIBRARY.matcher(report);
    return missing.find()
        ? missing.group(1) + " was not found; install it, or add its folder to LD_LIBRARY_PATH"
        : "a native library could not be loaded (" + report + ")";
  }

  /**
   * The message for a failed NCCL call.
   *
   * @param status the text of its result code
   * @param detail what ncclGetLastError says, which may be empty
   */
  static String ofNccl(String call, String status, String detail) {
    return ofNccl(call, status, detail, new File("/dev/shm"));
  }

  static String ofNccl(String call, String status, String detail, File sharedMemory) {
    String message = call + " failed: " + status + (detail.isBlank() ? "" : ". " + detail.strip());
    if (!SHARED_MEMORY.matcher(detail).find()) {
      return message;
    }
    return message
        + ". NCCL needs shared memory, and /dev/shm "
        + describeMount(sharedMemory)
        + ". Mount a larger one (with Docker, --shm-size=1g), or set NCCL_SHM_DISABLE=1 in the executors' environment.";
  }

  /** For a GPU without room for a context, which CUDA would need to say how much is free. */
  public static String ofFullGpu(Gpu gpu) {
    String free =
        LocalCommand.lines(
                "nvidia-smi",
                "--id=" + gpu.uuid(),
                "--query-gpu=memory.free",
                "--format=csv,noheader")
            .stream()
            .filter(line -> line.endsWith("MiB"))
            .findFirst()
            .orElse("less");
    return "Too little memory on GPU %d (%s) to start CUDA: some hundred MiB needed, %s free. End the processes that nvidia-smi lists on it."
        .formatted(gpu.ordinal(), gpu.name(), free);
  }

  private static String describeMount(File mount) {
    return mount.getTotalSpace() == 0
        ? "is not mounted"
        : "has %d MiB, of which %d MiB are free"
            .formatted(mount.getTotalSpace() >> 20, mount.getUsableSpace() >> 20);
  }
}
