package dev.gemmgrid.integration

import dev.gemmgrid.{GridMatrix, ProductReport}

/** Doubles by cuBLAS's emulation of FP64. It needs cuBLAS 13.1, and compute capability 8.0. */
class GpuEmulationSuite extends GpuEngineSuite {
  private val WorkspaceBytes = 530L << 20

  private lazy val reference = Reference.signed(300, 520, 270)

  /** In one GEMM, since short strips or panels would stay plain. */
  private def forced(product: GridMatrix) =
    product.option("fp64-emulation", "on").option("strip-size", 300L).option("panel-size", 520L)

  private def emulatedShare(report: ProductReport) =
    total(report)(_.emulatedFlops()) / flops(report)

  private def assertEmulated(product: GridMatrix) = {
    val share = emulatedShare(product.report())
    assert(
      share > 0.9 && share <= 1,
      s"of the operations were emulated, in\n${product.explainString()}"
    )
  }

  private def large(mode: String) = GridMatrix
    .random(spark, 2500, 4500, 1)
    .multiply(GridMatrix.random(spark, 4500, 2100, 2))
    .option("fp64-emulation", mode)
    .option("strip-size", 2500L)
    .option("panel-size", 4500L)
    .persist()

  test("forced, it is right in every transposition, and its workspace is planned") {
    def operand(cells: Matrix, flip: Boolean) =
      if (flip) grid(cells.transpose).transpose() else grid(cells)
    for (left <- Seq(false, true); right <- Seq(false, true)) withClue(s"$left, $right:") {
      val product = forced(operand(reference.left, left).multiply(operand(reference.right, right)))
      assertMentions(product.explainString(), "doubles:   emulated where cuBLAS can")
      reference.check(local(product))
      assertEmulated(product)
      assert(total(product.report())(_.deviceBytes()) > WorkspaceBytes)
    }
  }

  test("it goes with an epilogue, and with sums over several panels") {
    val product = signed(300, 1024, 1)
      .times(signed(1024, 270, 2))
      .options("strip-size" -> 300, "panel-size" -> 1024)
    val result = (product * 0.5 + signed(300, 270, 3)).options("fp64-emulation" -> "on")
    assertRight(result)
    assertEmulated(result.matrix)
    val inPanels = signed(300, 1024, 1)
      .times(signed(1024, 270, 2))
      .options("fp64-emulation" -> "on", "strip-size" -> 300, "panel-size" -> 512)
    assertRight(inPanels)
    assertEmulated(inPanels.matrix)
  }

  test("a product that is cut into pieces agrees with plain FP64, and repeats its bits") {
    val (emulated, plain) = (large("on"), large("off"))
    assertEmulated(emulated)
    assert(emulatedShare(plain.report()) == 0)
    val error = emulated.subtract(plain).abs().max().item() / plain.abs().max().item()
    info(f"largest difference: $error%.1e of the largest cell")
    assert(error < 1e-13)
    assert(emulated.subtract(large("on")).abs().max().item() == 0)
  }

  test("the guard leaves NaN, infinity and a wide range to plain FP64") {
    def changed(matrix: Matrix, row: Int, col: Int, value: Double) = {
      val copy = matrix.map(identity)
      copy.rows(row)(col) = value
      copy
    }
    // Every term of the sums matters, but a row's values lie 2^400 apart.
    def scaled(matrix: Matrix, sign: Int) = new Matrix(
      matrix.rows.map(_.zipWithIndex.map { case (cell, k) =>
        Math.scalb(cell, sign * 400 * (k % 2))
      })
    )
    val (a, b) = (reference.left, reference.right)
    for (
      (name, hard) <- Seq(
        "NaN" -> new Reference(changed(a, 3, 5, Double.NaN), b),
        "infinity" -> new Reference(a, changed(b, 7, 2, Double.NegativeInfinity)),
        "a wide range" -> new Reference(scaled(a, 1), scaled(b.transpose, -1).transpose)
      )
    ) withClue(s"$name:") {
      val product = forced(grid(hard.left).multiply(grid(hard.right)))
      hard.check(local(product))
      assert(emulatedShare(product.report()) == 0, "of the operations were emulated")
    }
  }

  test("the trial decides once, and the result is right either way") {
    val (first, second) = (large("if-faster"), large("if-faster"))
    val share = emulatedShare(first.report())
    info(s"$share of the operations were emulated")
    assert(emulatedShare(second.report()) == share)
    assert(first.subtract(large("off")).abs().max().item() < 1e-13 * first.abs().max().item())
  }

  test("with little memory the product is plain, and explain says why") {
    val product = forced(productOf(reference)).option("memory.limit", "1g")
    assertMentions(product.explainString(), "doubles:   not emulated", "of free memory")
    reference.check(local(product))
    assert(emulatedShare(product.report()) == 0)
  }

  // Several GPUs in one executor load their kernels by such a capture.
  test("a CUDA graph can hold it") {
    val (a, b) = (grid(reference.left), grid(reference.right))
    val reports = Seq.fill(3) {
      val product = forced(a.multiply(b)).option("cuda.graphs", "true")
      reference.check(local(product))
      assertEmulated(product)
      product.report()
    }
    assert(total(reports.last)(_.graphReplays()) > 0)
  }
}
