package dev.gemmgrid.cuda.nccl;

import static dev.gemmgrid.program.MatrixAssertions.assertSameCells;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.gemmgrid.cuda.CudaDevice;
import dev.gemmgrid.cuda.loader.Gpus;
import dev.gemmgrid.cuda.loader.Libraries;
import dev.gemmgrid.cuda.loader.Library;
import dev.gemmgrid.cuda.loader.Nccl;
import dev.gemmgrid.cuda.loader.NcclRelease;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Group;
import dev.gemmgrid.program.Hints;
import dev.gemmgrid.program.Matrix;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Runner;
import dev.gemmgrid.program.Script;
import dev.gemmgrid.program.Watch;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What one process can show: NCCL refuses a second rank on its GPU. */
class NcclCollectivesTest {
  @Test
  void registersEachProgramsMemory() {
    assumeFalse(Gpus.visible().isEmpty(), Gpus::whyNone);
    Nccl.require();
    assertEquals(
        Nccl.version(),
        NcclRelease.of(Libraries.load(Library.NCCL).orElseThrow().file()).version());
    try (var device = CudaDevice.open(Gpus.visible().get(0), 1)) {
      var alone =
          NcclCollectives.connect(
              device, NcclCollectives.uniqueId(), 0, 1, 4, false, Script.patientWatch());
      try {
        for (ElementType type : ElementType.values()) {
          var script = new Script(new Hints(4, true, type.bytes() > 1));
          Matrix matrix = Matrix.random(31, 37, type, 1);
          View received = Script.view(type, 31, 37);
          script.add(
              new Op.Exchange(
                  List.of(new Op.Message(0, script.upload(matrix, type))),
                  List.of(new Op.Message(0, received))));
          Matrix result = script.download(received);
          Runner.run(script.program(), device, alone, script, Script.patientWatch());
          assertSameCells(matrix, result);
        }
      } finally {
        alone.abort();
      }
    }
  }

  @Test
  void eachProgramsWindowsAreFreedWithIt() {
    assumeFalse(Gpus.visible().isEmpty(), Gpus::whyNone);
    Nccl.require();
    assumeTrue(Nccl.offersWindows(), "This NCCL is older than 2.28");
    Group self = Group.everyone(1);
    int rows = 1 << 24;
    try (var device = CudaDevice.open(Gpus.visible().get(0), 1)) {
      var alone =
          NcclCollectives.connect(
              device, NcclCollectives.uniqueId(), 0, 1, 4, true, Script.patientWatch());
      try {
        long[] free = new long[6];
        for (int run = 0; run < free.length; run++) {
          var script = new Script(new Hints(4, true, false).withSymmetric(List.of(self)));
          Matrix matrix = Matrix.random(31, 16, ElementType.FP32, run);
          View data = script.upload(matrix, Script.view(ElementType.FP32, rows, 16).rows(5, 31));
          script.add(new Op.AllGather(self, 0, data));
          Matrix result = script.download(data);
          Runner.run(script.program(), device, alone, script, Script.patientWatch());
          assertSameCells(matrix, result);
          free[run] = device.freeBytes();
        }
        // A window that stayed registered would hold on to its gibibyte.
        assertTrue(free[0] - free[free.length - 1] < 2L << 30, Arrays.toString(free));
      } finally {
        alone.abort();
      }
    }
  }

  @Test
  void aMissingRankEndsInTheDeadlineAndTheNextAttemptWorks() {
    assumeFalse(Gpus.visible().isEmpty(), Gpus::whyNone);
    try (var device = CudaDevice.open(Gpus.visible().get(0), 1)) {
      byte[] id = NcclCollectives.uniqueId();
      var hasty = new Watch(Duration.ofSeconds(1), () -> {});
      var stall =
          assertThrows(
              Watch.StalledException.class,
              () -> NcclCollectives.connect(device, id, 0, 2, 0, false, hasty));
      assertEquals(
          "No progress for 1 s while waiting for all 2 ranks to connect through NCCL",
          stall.getMessage());

      var alone =
          NcclCollectives.connect(
              device, NcclCollectives.uniqueId(), 0, 1, 4, false, Script.patientWatch());
      alone.check();
      alone.abort();
      alone.abort();
      assertEquals(
          "The communicator of rank 0 has been aborted",
          assertThrows(DeviceException.class, alone::check).getMessage());
    }
  }
}
