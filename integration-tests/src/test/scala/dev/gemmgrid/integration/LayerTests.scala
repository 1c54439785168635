package dev.gemmgrid.integration

import dev.gemmgrid.ProductReport
import dev.gemmgrid.benchmark.{Arithmetic, Precision}

/** Products of operands that lie on several ranks' devices. */
trait LayerTests extends EngineSuite {

  /** The planner's choice of order depends on the device's speeds, and these sizes suit the CPU. */
  private def assertOrder(result: Checked, words: String*): Unit =
    if (!onGpu) assertMentions(result.matrix.explainString(), words: _*)

  private def withResident(shapes: (Int, Int)*)(body: Seq[Checked] => Unit): Unit = {
    val all = shapes.zipWithIndex.map { case ((rows, cols), seed) =>
      ordered(Matrix.signed(rows, cols, seed).map(_ / 8), Precision.Fp32).persist()
    }
    try {
      all.foreach(_.matrix.abs().sum().toLocal())
      body(all)
    } finally all.foreach(_.matrix.unpersist())
  }

  private def overPcie(report: ProductReport) =
    uploaded(report) + total(report)(_.bytesDownloaded())

  test("a tensor-parallel layer moves nothing between the hosts and the devices") {
    val (tokens, width, hidden) = (301, 263, 1103)
    withResident((tokens, width), (hidden, width), (hidden, width)) { operands =>
      val (x, up, down) = (operands(0), operands(1), operands(2))
      val layer = up.times(x.t, Arithmetic.Fp32).gelu.t.times(down, Arithmetic.Fp32).persist()
      assertOrder(layer, "algorithm: all-gather", "own first", "reduce-scatter (", "own last")
      val report = assertRight(layer)
      assert(steps(report).size == 2)
      assert(overPcie(report) == 0)
      // Only the tokens go round, once before and once after; the weights stay.
      val once = 4L * tokens * width * (ranks - 1)
      assert(total(report)(_.bytesCommunicated()) <= 2.1 * once)
      layer.matrix.unpersist()
    }
  }

  test("persisted operands in every transposition, with an epilogue") {
    withResident((397, 397), (397, 397)) { operands =>
      val (a, b) = (operands(0), operands(1))
      val bias = signed(1, 397, 4, Precision.Fp32)
      for ((left, right) <- Seq((a, b), (a.t, b), (a, b.t), (a.t, b.t))) {
        val product = left.times(right, Arithmetic.Fp32)
        val wanted = (product + bias).relu.wanted
        def checkWith(options: (String, Any)*) = withClue(s"$options:") {
          val result = product.options(options: _*).matrix.add(bias.matrix).relu()
          assertRight(product.copy(result, wanted))
          result.explainString()
        }
        val gathered = checkWith("algorithm" -> "all-gather")
        if (!onGpu && (left eq a)) assertMentions(gathered, "own first")
        checkWith("algorithm" -> "reduce-scatter")
        checkWith("grid" -> "2x2", "strip-size" -> 75, "panel-size" -> 51)
        checkWith("grid" -> "1x4", "strip-size" -> 150, "panel-size" -> 83)
      }
    }
  }

  test("partial sums that go round in turn may be compressed, and reduced") {
    withResident((2903, 301), (2903, 263)) { operands =>
      val (a, b) = (operands(0).t, operands(1))
      val plain =
        a.times(b, Arithmetic.Fp32).options("algorithm" -> "reduce-scatter", "strip-size" -> 38)
      val magnitudes = new Reference(a.wanted.values.map(_.abs), b.wanted.values.map(_.abs))
      val compressed = plain
        .options("reduce.type" -> "fp16")
        .copy(wanted = plain.wanted.widenedBy(magnitudes.product.map(Math.scalb(_, -11))))
      assertOrder(compressed, "own last")
      val sums = local(plain.matrix.sum(dev.gemmgrid.Direction.EACH_ROW)).entries.toSeq
      val bounds = plain.wanted.slack.rows.map(_.sum)
      for (row <- sums.indices) {
        assert((sums(row) - plain.wanted.values.rows(row).sum).abs <= bounds(row))
      }
      val bytes =
        Seq(compressed, plain).map(each => total(assertRight(each))(_.bytesCommunicated()))
      // Two bytes less for each sum that a peer sends. Between executors, operands move in both.
      if (context.isLocal) assert(2 * bytes(0) == bytes(1))
      val paddedRows = (bytes(1) - bytes(0)).toDouble / (2 * 3 * 263)
      assert(paddedRows >= 301 && paddedRows <= 8 * 40)
    }
  }
}
