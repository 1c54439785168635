package dev.gemmgrid.cuda;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Turns what the dynamic linker and NCCL report into what a user can act on. */
final class Diagnosis {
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
    String message = call + " failed: " + status + (detail.isBlank() ? "" : ". " + detail.strip());
    if (!SHARED_MEMORY.matcher(detail).find()) {
      return message;
    }
    return message
        + ". NCCL needs shared memory, and /dev/shm "
        + describeMount(Path.of("/dev/shm"))
        + ". Mount a larger one (with Docker, --shm-size=1g), or set NCCL_SHM_DISABLE=1 in the executors' environment.";
  }

  private static String describeMount(Path mount) {
    try {
      var store = Files.getFileStore(mount);
      return "has "
          + (store.getTotalSpace() >> 20)
          + " MiB, of which "
          + (store.getUsableSpace() >> 20)
          + " MiB are free";
    } catch (IOException missing) {
      return "is not mounted";
    }
  }
}
