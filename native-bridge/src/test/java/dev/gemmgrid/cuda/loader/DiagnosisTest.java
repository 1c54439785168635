package dev.gemmgrid.cuda.loader;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.File;
import org.junit.jupiter.api.Test;

class DiagnosisTest {
  @Test
  void namesTheMissingLibraryAndNotTheShim() {
    var failure = new UnsatisfiedLinkError("no jninccl in java.library.path");
    failure.initCause(
        new UnsatisfiedLinkError(
            "/cache/libjninccl.so: libnccl.so.2: cannot open shared object file: No such file"));
    assertEquals(
        "libnccl.so.2 was not found; install it, or add its folder to LD_LIBRARY_PATH",
        Diagnosis.ofLoading(failure));
  }

  @Test
  void passesOnAnyOtherLinkErrorInOneLine() {
    assertEquals(
        "a native library could not be loaded (java.lang.UnsatisfiedLinkError: no GLIBC_2.34)",
        Diagnosis.ofLoading(new UnsatisfiedLinkError("no GLIBC_2.34\nrequired by libjnicudart")));
  }

  @Test
  void addsWhatNcclLastLogged() {
    assertEquals(
        "ncclSend failed: remote error. Connection closed",
        Diagnosis.ofNccl("ncclSend", "remote error", "Connection closed\n"));
    assertEquals("ncclSend failed: remote error", Diagnosis.ofNccl("ncclSend", "remote error", ""));
  }

  @Test
  void namesTheSizeOfSharedMemoryAndTheRemedies() {
    @SuppressWarnings("serial")
    File small =
        new File("/dev/shm") {
          @Override
          public long getTotalSpace() {
            return 64 << 20;
          }

          @Override
          public long getUsableSpace() {
            return 3 << 20;
          }
        };
    String detail = "Error while creating shared memory segment /dev/shm/nccl-x1 (size 9637888)";
    assertEquals(
        "ncclCommInitRankConfig failed: unhandled system error. "
            + detail
            + ". NCCL needs shared memory, and /dev/shm has 64 MiB, of which 3 MiB are free. Mount a larger one (with Docker, --shm-size=1g), or set NCCL_SHM_DISABLE=1 in the executors' environment.",
        Diagnosis.ofNccl("ncclCommInitRankConfig", "unhandled system error", detail, small));
  }
}
