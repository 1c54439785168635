package dev.gemmgrid.integration

import dev.gemmgrid.GridMatrix
import dev.gemmgrid.benchmark.Cuda
import dev.gemmgrid.benchmark.Precision.{Fp32, Fp64}
import org.apache.spark.sql.types.{ArrayType, DoubleType, FloatType}

object NonFinite {
  private val infinity = Double.PositiveInfinity

  /** Whole rows and columns of zeros meet NaN and infinity, and must not be skipped. */
  def reference: Reference = new Reference(
    Matrix(Seq(0, 0, 0), Seq(1, -2, 3), Seq(Double.NaN, 1, 1), Seq(infinity, 1, 1), Seq(1, 1, 0)),
    Matrix(Seq(0, 1, infinity, 2), Seq(0, 1, -infinity, 2), Seq(0, -infinity, 1, 2))
  )
}

/** Options, precision and the choice of a back end, with the plugin on. */
class OptionSuite extends SparkSuite("cpu", Deployment.local(2).withPlugin) with AlgorithmTests {
  private def product = packedProduct(primes)

  private def elementType(matrix: GridMatrix) =
    matrix.toRows().schema("values").dataType.asInstanceOf[ArrayType].elementType

  test("floats give floats; mixed operands compute in FP64") {
    val floats = shuffled(primes.left, Fp32)
    assert(elementType(floats.multiply(floats.transpose())) == FloatType)
    val mixed = floats.multiply(shuffled(primes.right))
    assert(elementType(mixed) == DoubleType)
    assertProduct(mixed, new Reference(primes.left.map(_.toFloat.toDouble), primes.right), 1)
  }

  test("precision changes the arithmetic, and only result.type the result's type") {
    val lowered = product.option("precision", "fp32")
    assertProduct(lowered, primes, 1, precision = Fp32)
    assert(elementType(lowered) == DoubleType)
    assert(local(lowered) == local(lowered).map(_.toFloat.toDouble))

    val narrowed = product.option("result.type", "fp32")
    assert(narrowed.report().precision() == Fp64.name && elementType(narrowed) == FloatType)
    assert(local(narrowed) == local(product).map(_.toFloat.toDouble))

    val floats = shuffled(primes.left, Fp32).multiply(shuffled(primes.right, Fp32))
    val exact =
      new Reference(primes.left.map(_.toFloat.toDouble), primes.right.map(_.toFloat.toDouble))
    assertProduct(floats.option("precision", "fp64").option("result.type", "fp64"), exact, 1)
  }

  testEveryAlgorithm("NaN and infinity", 2, NonFinite.reference)(
    productOf(_).option("block-size", 1)
  )

  test("overflow while narrowing is an error, but infinity is no overflow") {
    def square(value: Double) = grid(Matrix.column(value)).multiply(grid(Matrix.column(value)))
    for (algorithm <- Seq("summa", "broadcast")) {
      def forced(value: Double) = force(square(value), 2, algorithm)
      assertRefused(forced(1e100).option("precision", "fp32").toLocal())("overflow", "fp32")
      assertRefused(forced(1e30).option("result.type", "fp32").toLocal())("overflow", "fp32")
      val infinite = forced(Double.PositiveInfinity).option("precision", "fp32")
      assert(local(infinite) == Matrix.column(Double.PositiveInfinity))
    }
  }

  test("option returns a copy, and overrides the session's setting") {
    withSetting("algorithm", "all-reduce") {
      val original = product
      assertProduct(original.option("algorithm", "summa"), primes, 1, "summa")
      assertProduct(original, primes, 1, "all-reduce")
    }
  }

  test("an option governs only the operation that made its matrix") {
    val inner = product.option("algorithm", "summa").option("precision", "fp32")
    val outer = inner.transpose().multiply(inner).option("algorithm", "all-gather")
    assertProduct(outer, new Reference(local(inner).transpose, local(inner)), 1, "all-gather")
    assertProduct(inner, primes, 1, "summa", Fp32)
  }

  private val mistakes = Seq(
    "blocksize" -> "8",
    "algorithm" -> "strassen",
    "backend" -> "tpu",
    "precision" -> "fp4",
    "result.type" -> "int",
    "unmatched" -> "maybe",
    "ranks" -> "0",
    "ranks" -> "many",
    "grid" -> "2by2",
    "block-size" -> "0",
    "panel-size" -> "-1",
    "strip-size" -> "0",
    "lookahead" -> "-1",
    "timeout" -> "soon"
  )

  for ((key, value) <- mistakes) test(s"$key=$value is an error that names it") {
    val words = if (key == "blocksize") Seq(key) else Seq(key, value)
    assertRefused(product.option(key, value).toLocal())(words: _*)
  }

  test("a bad session setting is an error too") {
    withSetting("algorithm", "strassen")(assertRefused(product.toLocal())("algorithm", "strassen"))
  }

  test("impossible choices are errors") {
    assertRefused(force(product, 7, "summa").toLocal())(7, 2)
    assertRefused(force(product, 2, "summa").option("grid", "1x1").toLocal())("grid", 2)
    assertRefused(force(product, 2, "all-reduce").option("grid", "1x2").toLocal())("grid", "summa")
  }

  test("explain names the algorithm, the grid and the alternatives") {
    val forced = force(product, 2, "summa").option("grid", "2x1").explainString()
    assertMentions(forced.replace(" ", ""), "summa", "2x1", "cpu")
    assertMentions(product.option("ranks", 2).explainString(), Algorithms.All: _*)
  }

  test("without a GPU, cuda is an error and auto says in one line why it took the CPU") {
    assume(Cuda.deviceCount == 0)
    assertRefused(product.option("backend", "cuda").toLocal())("cuda")
    val auto = product.option("backend", "auto")
    val reason = assertProduct(auto, primes, 1).fallbackReason().orElseThrow()
    assert(reason.linesIterator.size == 1)
    assertMentions(auto.explainString(), reason)
    assert(product.report().fallbackReason().isEmpty)
  }
}
