package dev.gemmgrid.cuda;

import static dev.gemmgrid.program.MatrixAssertions.assertSameCells;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.gemmgrid.cuda.loader.Gpus;
import dev.gemmgrid.kernel.gemm.GemmStep;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Matrix;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Script;
import dev.gemmgrid.program.Workspace;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What a rank does on its GPU only if others share its process, which takes several GPUs. */
class PreloadTest {
  @ParameterizedTest
  @EnumSource(names = {"FP64", "FP32"})
  void loadsAProductWithoutRunningIt(ElementType type) {
    assumeFalse(Gpus.visible().isEmpty(), Gpus::whyNone);
    var script = new Script();
    View operand = script.upload(Matrix.of(64, 64, (row, col) -> 1), type);
    View sum = script.upload(Matrix.of(64, 64, (row, col) -> 5), type);
    var gemm = new GemmStep(operand, false, operand, false, sum, true);
    script.add(gemm);
    Matrix result = script.download(sum);
    var program = script.program();
    var watch = Script.patientWatch();
    try (var device = CudaDevice.open(Gpus.visible().get(0), 1);
        Workspace workspace = device.open(program, watch)) {
      program.ops(Op.Upload.class).forEach(op -> workspace.upload(op.target(), script.reader(op)));
      watch.await("the uploads", workspace.record(Lane.UPLOAD)::reached);
      workspace.preload(program.ops().toList());
      workspace.compute(gemm);
      watch.await("the product", workspace.record(Lane.MATH)::reached);
      program.ops(Op.Download.class).forEach(op -> workspace.download(sum, script.writer(op)));
    }
    assertSameCells(Matrix.of(64, 64, (row, col) -> 5 + 64), result);
  }
}
