package dev.gemmgrid.program;

import static dev.gemmgrid.program.ElementType.BF16;
import static dev.gemmgrid.program.ElementType.E4M3;
import static dev.gemmgrid.program.ElementType.E5M2;
import static dev.gemmgrid.program.ElementType.FP16;
import static dev.gemmgrid.program.ElementType.FP32;
import static dev.gemmgrid.program.ElementType.FP64;
import static dev.gemmgrid.program.ElementType.INT32;
import static dev.gemmgrid.program.ElementType.INT8;

import dev.gemmgrid.kernel.gemm.GemmStep;
import dev.gemmgrid.kernel.map.MapStep;
import dev.gemmgrid.program.Buffer.View;
import org.jspecify.annotations.Nullable;

/** The ways to multiply. {@code roundoff} is that of the coarser operand. */
enum Precision {
  DOUBLE(FP64, FP64, FP64, 0x1p-53),
  SINGLE(FP32, FP32, FP32, 0x1p-24),
  TF32(FP32, FP32, FP32, 0x1p-11),
  BRAIN(BF16, BF16, FP32, 0x1p-8),
  HALF(FP16, FP16, FP32, 0x1p-11),
  E4M3_BY_E4M3(E4M3, E4M3, FP32, 0x1p-4),
  E5M2_BY_E4M3(E5M2, E4M3, FP32, 0x1p-3),
  E4M3_BY_E5M2(E4M3, E5M2, FP32, 0x1p-3),
  INTEGER(INT8, INT8, INT32, 0);

  final ElementType a;
  final ElementType b;
  final ElementType c;
  final double roundoff;

  Precision(ElementType a, ElementType b, ElementType c, double roundoff) {
    this.a = a;
    this.b = b;
    this.c = c;
    this.roundoff = roundoff;
  }

  /** Uploads the operands and adds their product, in the one layout that every type allows. */
  void multiply(
      Script script,
      Matrix left,
      Matrix right,
      View result,
      boolean accumulate,
      @Nullable MapStep epilogue) {
    View first = script.upload(left, a);
    View second = script.upload(right.transposedIf(true), b);
    script.add(
        new GemmStep(first, false, second, true, result, accumulate, this == TF32, epilogue));
  }
}
