package dev.gemmgrid.cuda;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.gemmgrid.program.Device;
import dev.gemmgrid.program.DeviceContract;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Matrix;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Script;
import dev.gemmgrid.program.View;
import dev.gemmgrid.program.Workspace;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CudaDeviceTest extends DeviceContract {
  @Override
  protected Device openDevice() {
    assumeFalse(Gpus.visible().isEmpty(), Gpus::whyNone);
    return CudaDevice.open(Gpus.visible().get(0), THREADS);
  }

  @Test
  void freesAProgramsMemoryAtItsEnd() {
    long mostOfIt = ((CudaDevice) device).freeBytes() * 2 / 3;
    var script = new Script();
    script.add(new Op.Zero(Script.view(ElementType.FP64, 1, mostOfIt / Double.BYTES)));
    script.runOn(device);
    assertTrue(((CudaDevice) device).freeBytes() > mostOfIt);
  }

  /** All is zero but the first and last cells of A and of B, so only C's corners are not. */
  @ParameterizedTest
  @CsvSource({"2147483653, 2, 2", "2, 2147483653, 2", "2, 2, 2147483653"})
  void multipliesSizesBeyond32Bits(long m, long n, long k) {
    assumeTrue(((CudaDevice) device).freeBytes() > 35e9, "The GPU has too little memory");
    for (boolean transpose : new boolean[] {false, true}) {
      var script = new Script();
      View a = withCorners(script, transpose ? k : m, transpose ? m : k, 2, 3);
      View b = withCorners(script, transpose ? n : k, transpose ? k : n, 5, 7);
      View c = withCorners(script, m, n, Double.NaN, Double.NaN);
      script.add(new Op.Gemm(a, transpose, b, transpose, c, false));
      Matrix first = script.download(cell(c, 0));
      Matrix last = script.download(cell(c, c.cells() - 1));
      script.runOn(device);
      assertEquals(10, first.get(0, 0));
      assertEquals(21, last.get(0, 0));
    }
  }

  private static View withCorners(Script script, long rows, long cols, double first, double last) {
    View view = Script.view(ElementType.FP32, rows, cols);
    script.add(new Op.Zero(view));
    script.upload(Matrix.of(1, 1, (row, col) -> first), cell(view, 0));
    script.upload(Matrix.of(1, 1, (row, col) -> last), cell(view, view.cells() - 1));
    return view;
  }

  private static View cell(View view, long index) {
    return view.buffer().view(index, 1, 1);
  }

  @Test
  void warmsUpBesideAProgram() {
    var warmUp = CompletableFuture.runAsync(((CudaDevice) device)::warmUp);
    var script = new Script();
    script.add(new Op.Zero(Script.view(ElementType.FP64, 8, 8)));
    assertEquals(1, script.runOn(device).spans().size());
    warmUp.join();
  }

  @Test
  void letsARunningProgramEndBeforeItCloses() {
    var script = new Script();
    var zero = new Op.Zero(Script.view(ElementType.FP64, 8, 8));
    script.add(zero);
    try (Workspace workspace = device.open(script.program(), Script.patientWatch())) {
      device.close();
      workspace.zero(zero);
    }
    var refusal = assertThrows(DeviceException.class, () -> script.runOn(device));
    assertEquals("The device " + device.name() + " has been closed", refusal.getMessage());
  }
}
