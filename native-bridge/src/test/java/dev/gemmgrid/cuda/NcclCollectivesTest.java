package dev.gemmgrid.cuda;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.Script;
import dev.gemmgrid.program.Watch;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** What one process can show: NCCL refuses a second rank on its GPU. */
class NcclCollectivesTest {
  @Test
  void aMissingRankEndsInTheDeadlineAndTheNextAttemptWorks() {
    assumeFalse(Gpus.visible().isEmpty(), Gpus::whyNone);
    try (var device = CudaDevice.open(Gpus.visible().get(0), 1)) {
      byte[] id = NcclCollectives.uniqueId();
      var hasty = new Watch(Duration.ofSeconds(1), () -> {});
      var stall =
          assertThrows(
              Watch.StalledException.class, () -> NcclCollectives.connect(device, id, 0, 2, hasty));
      assertEquals(
          "No progress for 1 s while waiting for all 2 ranks to connect through NCCL",
          stall.getMessage());

      var alone =
          NcclCollectives.connect(device, NcclCollectives.uniqueId(), 0, 1, Script.patientWatch());
      alone.check();
      alone.abort();
      alone.abort();
      assertEquals(
          "The communicator of rank 0 has been aborted",
          assertThrows(DeviceException.class, alone::check).getMessage());
    }
  }
}
