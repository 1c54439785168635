package dev.gemmgrid.integration

import com.fasterxml.jackson.databind.ObjectMapper
import dev.gemmgrid.GridMatrix
import dev.gemmgrid.benchmark.Arithmetic
import dev.gemmgrid.benchmark.Precision.Fp32
import scala.jdk.CollectionConverters._

/** What the planner makes of an expression with several operations. */
trait ExpressionTests extends EngineSuite {
  private def layers(algorithm: String, count: Int, arithmetic: Arithmetic) =
    (1 to count).foldLeft(signed(48, 32, 1, Fp32)) { (x, layer) =>
      val product = x.times(signed(32, 32, 10 + layer, Fp32), arithmetic)
      (product.options("algorithm" -> algorithm) * 0.25 + signed(1, 32, 20 + layer, Fp32)).gelu
    }

  test("layers run in one barrier stage, with one upload of each operand and one download") {
    for (algorithm <- Seq("summa", "reduce-scatter")) withClue(s"$algorithm:") {
      val network = layers(algorithm, 3, Arithmetic.Fp32)
      assert(barrierStages(network.matrix.report()) == 1)
      val report = assertRight(network)
      assert(steps(report).size == 3)
      // Each rank needs the biases for itself.
      assert(uploaded(report) <= 4 * (48 * 32 + 3 * 32 * 32 + 3 * 32 * ranks))
      assert(total(report)(_.bytesDownloaded()) == 4 * 48 * 32)
    }
  }

  test("a step of training, whose shared matrices are computed once") {
    val (x, first, second) = (signed(37, 29, 1), signed(29, 23, 2), signed(23, 5, 5))
    val hidden = x.times(first) + signed(1, 23, 4)
    val error = hidden.gelu.times(second) - signed(37, 5, 6)
    val gradient = x.t.times(error.times(second.t).geluBackward(hidden))
    assert(steps(assertRight(gradient)).count(_.startsWith("multiply")) == 4)
  }

  test("an activation and its pre-activation are two results of one GEMM") {
    for (
      (arithmetic, turn) <- Seq(Arithmetic.Fp64, Arithmetic.Bf16, Arithmetic.Int8).zipWithIndex
    ) {
      val product = signed(37, 29, 1).times(signed(29, 23, 2), arithmetic)
      val z = product.options("algorithm" -> algorithmNumber(2 * turn)) + signed(1, 23, 4)
      val h = if (turn == 2) z.relu else z.gelu
      GridMatrix.persistAll(z.matrix, h.matrix)
      for (result <- Seq(z, h)) {
        val ran = steps(assertRight(result))
        assert(ran.size == 1)
        assertMentions(ran.head, "elu(A B + row)")
        result.matrix.close()
      }
    }
  }

  test("(A B) v runs as A (B v), unless its products round differently") {
    val (a, b, v) = (signed(64, 128, 1), signed(128, 64, 2), signed(64, 1, 3))
    val written = a.times(b).times(v)
    val report = assertRight(written.copy(wanted = a.times(b.times(v)).wanted))
    assertMentions(steps(report).head, "128 x 64 by 64 x 1")
    assert(flops(report) < 2.0 * 64 * 128 * 64 / 10)
    assertMentions(
      steps(assertRight(a.times(b, Arithmetic.Bf16).times(v))).head,
      "64 x 128 by 128 x 64"
    )
  }

  test("X'X and XX' upload X once, and compute one triangle") {
    val algorithms = if (ranks == 1) Algorithms.All else Seq("reduce-scatter", "all-reduce")
    for ((algorithm, turn) <- algorithms.zipWithIndex) withClue(s"$algorithm:") {
      // Columns come in the order of their ids, so XX' is stored symmetric only if rows do too.
      val x = if (turn % 2 == 0) signed(128, 64, 2) else ordered(Matrix.signed(64, 128, 1)).t
      val arithmetic = if (turn % 2 == 0) Arithmetic.Fp64 else Arithmetic.Bf16
      val gram = x.t.times(x, arithmetic).options("algorithm" -> algorithm, "strip-size" -> 16)
      val report = assertRight(gram)
      assert(flops(report) == 2.0 * 128 * 16 * 16 * (4 + 3 + 2 + 1))
      assert(uploaded(report) <= 8 * 128 * 64)
    }
  }

  test("a mirrored triangle gets an epilogue that is not symmetric") {
    val x = signed(37, 23, 3)
    val gram = x.t.times(x).options("algorithm" -> "all-reduce", "strip-size" -> 8)
    assertRight((gram * 0.5 - signed(23, 23, 7) + signed(1, 23, 4)).relu)
  }

  test("the timeline of a job has every rank, and the cost model has a time for each") {
    val report = assertRight(layers("summa", 2, Arithmetic.Fp32))
    val file = Environment.newFolder().resolve("trace.json")
    report.writeTrace(file.toString)
    val events = new ObjectMapper().readTree(file.toFile).get("traceEvents").asScala
    val spans = events.filter(_.get("ph").asText() == "X")
    assert(spans.map(_.get("pid").asInt()).toSet.size == ranks)
    assert(report.hiddenShare() >= 0 && report.hiddenShare() <= 1)
    assert(report.perRank().asScala.forall(_.predictedSeconds() > 0))
  }

  test("nccl.sms and nccl.register-buffers leave the result as it is") {
    val options = Seq("nccl.sms" -> 4, "nccl.register-buffers" -> true)
    for (algorithm <- Seq("summa", "all-reduce")) {
      assertRight(layers(algorithm, 2, Arithmetic.Bf16).options(options: _*))
    }
  }

  test("a job that recurs is right on new data under cuda.graphs") {
    val weights = checked(Matrix.signed(29, 23, 2)).persist()
    val replays = for (seed <- 1 to 4) yield {
      val x = ordered(Matrix.signed(37, 29, seed))
      val result = x.times(weights).options("algorithm" -> "summa").relu.times(weights.t)
      total(assertRight(result.options("cuda.graphs" -> true)))(_.graphReplays())
    }
    assert((replays.sum > 0) == onGpu)
    weights.matrix.close()
  }
}
