package dev.gemmgrid.cuda;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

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
    long mebibytes = new File("/dev/shm").getTotalSpace() >> 20;
    assumeTrue(mebibytes > 0, "This machine has no /dev/shm");
    String message =
        Diagnosis.ofNccl(
            "ncclCommInitRankConfig",
            "unhandled system error",
            "Error while creating shared memory segment /dev/shm/nccl-x1 (size 9637888)");
    assertTrue(message.contains("/dev/shm has " + mebibytes + " MiB"), message);
    assertTrue(message.contains("Mount a larger one"), message);
    assertTrue(message.contains("NCCL_SHM_DISABLE=1"), message);
  }
}
