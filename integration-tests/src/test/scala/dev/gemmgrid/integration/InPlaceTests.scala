package dev.gemmgrid.integration

import dev.gemmgrid.{GridMatrix, Metric}
import dev.gemmgrid.benchmark.{Arithmetic, Precision}
import org.apache.spark.sql.DataFrame

/** Ranks read their operands straight from Parquet files. */
trait InPlaceTests extends EngineSuite {
  private val InPlace = "pages read in place"

  /** Runs a test on files, which are opened anew on each call. */
  private def withFiles(matrix: Matrix, as: Precision, arrange: DataFrame => DataFrame)(
      body: (() => Checked) => Any
  ): Unit = withSetting("test.slab-bytes", "256k") {
    val path = Environment.newFolder().resolve("m.parquet").toString
    arrange(shuffledRows(matrix, as)).write.option("parquet.page.size", 200000L).parquet(path)
    body(() => Checked(GridMatrix.read(spark, path), Estimate.stored(matrix, as), onGpu))
  }

  private def assertLeftInFiles(operand: Checked): Unit = {
    val text = operand.matrix.explainString()
    assert(text.endsWith(s"($InPlace)"), text)
  }

  test("every algorithm, with rows in order") {
    withFiles(Matrix.signed(310, 530, 1), Precision.Fp64, _.repartition(1).sort("id")) { open =>
      val x = open()
      for (algorithm <- Algorithms.All) withClue(algorithm) {
        val options = Seq("algorithm" -> algorithm, "panel-size" -> 280, "strip-size" -> 160)
        assertRight(x.times(signed(530, 5, 2)).options(options: _*))
        if (onGpu) assertRight(signed(7, 310, 3).times(x).options(options: _*))
      }
      assertLeftInFiles(x)
    }
  }

  test("floats in no order, as X'X and in a search") {
    withFiles(Matrix.signed(900, 260, 4), Precision.Fp32, identity) { open =>
      val x = open()
      assertRight(x.t.times(x, Arithmetic.Fp32))
      val best = x.matrix.search(x.matrix, Metric.COSINE).topK(1)
      assert(best.where("query_id = match_id").count() == 900)
      assertLeftInFiles(x)
    }
  }

  test("a lost list of pages is made again, and so are the slabs that were copied from it") {
    withFiles(Matrix.signed(200, 300, 5), Precision.Fp64, identity) { open =>
      val x = open()
      val before = Slab.pageLists(context)
      assert(x.matrix.numRows() == 200)
      val lists = Slab.pageLists(context)
      lists.removeAll(before)
      lists.iterator().next().lose(context)
      assertRight(x.times(signed(300, 5, 6)))
      assertLeftInFiles(x)

      Slab.madeBy(context, () => x.matrix.toRows()).iterator().next().lose(context)
      x.wanted.check(local(x.matrix))
      assertMentions(x.matrix.explainString(), InPlace, "and then copied")
    }
  }
}
