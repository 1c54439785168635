package dev.gemmgrid.integration

import dev.gemmgrid.benchmark.Arithmetic
import dev.gemmgrid.benchmark.Arithmetic.{Fp16, Fp8, Int8}

/** One value that does not fit its type. Only one rank sees it, while the others wait. */
trait OverflowTests extends EngineSuite {
  private def right = signed(29, 23, 2)

  private lazy val spiked = {
    val cells = Matrix.signed(37, 29, 1)
    cells.rows(31)(17) = -1e6
    checked(cells)
  }

  private def assertOverflows(result: Checked)(words: String*): Unit =
    assertRefused(result.matrix.toLocal())("overflows" +: words: _*)

  test("an operand that overflows is an error that names it and the type") {
    assertOverflows(spiked.times(right, Fp16).options("algorithm" -> "summa"))("left", "fp16")
    assertOverflows(
      right.t.times(spiked.t, Fp8, rightScale = Some(1)).options("algorithm" -> "all-gather")
    )("right", "e4m3")
    assertOverflows(
      spiked.times(right, Int8, leftScale = Some(100)).options("algorithm" -> "broadcast")
    )("left", "int8")
  }

  test("a result that overflows result.type is an error") {
    assertOverflows(spiked.times(right).options("result.type" -> "fp16"))("result", "fp16")
  }

  if (ranks > 1) test("a partial sum that overflows reduce.type is an error") {
    val options = Seq("algorithm" -> "reduce-scatter", "reduce.type" -> "fp16", "block-size" -> 4)
    val large = checked(Matrix.signed(37, 29, 1).map(_ * 1e6))
    assertOverflows(large.times(right).options(options: _*))("fp16")
  }

  test("after those errors, the same value fits bf16 and a scale that is found") {
    for (arithmetic <- Seq(Arithmetic.Bf16, Fp8)) {
      assertRight(spiked.times(right, arithmetic).options("algorithm" -> "summa"))
    }
  }
}
