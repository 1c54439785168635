package dev.gemmgrid.integration

import dev.gemmgrid.{GridMatrix, Search}
import dev.gemmgrid.Direction.EACH_ROW
import dev.gemmgrid.Metric.{COSINE, DOT, L2}
import dev.gemmgrid.benchmark.Precision.Fp32
import org.apache.spark.sql.Row
import org.apache.spark.sql.functions.{col, format_string}

import java.nio.file.Files
import scala.util.Random

/** Searches of shapes that a plain one handles badly, and in groups, against brute force. */
trait SearchShapeTests extends SearchChecks {
  private def floats(matrix: Matrix): Matrix = matrix.map(_.toFloat.toDouble)

  private def checkSome(truth: BruteForce, hits: Map[Int, Seq[Hit]], k: Int): Unit =
    for (query <- truth.queries.numRows - 1 to 0 by -(1 + truth.queries.numRows / 40))
      truth.checkQuery(query, hits.getOrElse(query, Nil), k)

  private def grouped(matrix: Matrix, groups: Seq[String]): GridMatrix = {
    val rows = matrix.rows.indices.map(id => Row(id.toLong, matrix.rows(id), groups(id)))
    fromRows(frame("id long, values array<double>, tenant string", 3, new Random(1).shuffle(rows)))
      .groupedBy("tenant")
  }

  test("rows of many widths, in many tiles of queries and of the corpus") {
    val (queries, size) = if (onGpu) (700, 9000) else (270, 600)
    for ((width, turn) <- Seq(1, 64, 100, 383, 385, 1100).zipWithIndex if onGpu || turn % 2 == 1) {
      val truth = BruteForce(
        floats(Matrix.signed(queries, width, 1)),
        floats(Matrix.signed(size, width, 2)),
        metrics(turn % metrics.size)
      )
      checkSome(truth, top(searchOf(truth, Fp32), 10), 10)
    }
  }

  test("few queries travel to a persisted corpus, and their matches are merged") {
    val truth = BruteForce(wholeNumbers(3, 8, 1), wholeNumbers(9000, 8, 2), DOT)
    val corpus = shuffled(truth.corpus).persist()
    val search = grid(truth.queries).search(corpus, DOT)
    truth.checkExactly(top(search, 40), 40)
    assert(total(search.report(40))(_.bytesCommunicated()) == 0)
    assert(flops(search.report(40)) == 2.0 * 3 * 9000 * 8)
    // Each rank takes the queries, and at most a double for the place of each id.
    assert(uploaded(search.report(40)) < ranks * 9100 * 8)
    if (context.isLocal) assert(uploaded(search.report(40)) < 2 * 9000 * 8)
    assertSamePairs(Hit.unranked(search.within(4).pairs()), truth.within(4).pairs)
    // Only the first search by each metric rounds the corpus too.
    for ((metric, roundings) <- Seq(L2 -> 2, L2 -> 1, DOT -> 2, DOT -> 1)) {
      val again = grid(truth.queries).search(corpus, metric)
      truth.copy(metric = metric).checkExactly(top(again, 3), 3)
      val trace = Environment.newFolder().resolve("trace.json")
      again.report(3).writeTrace(trace.toString)
      val rounded = Files.readString(trace).sliding(14).count(_ == "\"kind\":\"Round\"")
      assert(rounded == roundings * ranks)
    }
    corpus.close()
  }

  test("a large group of duplicates takes one job") {
    val (random, count) = (new Random(1), if (onGpu) 6000 else 900)
    val twin = wholeNumbers(1, 24, 1).rows(0)
    val others = wholeNumbers(count, 24, 2).rows
    val rows = new Matrix(others.map(row => if (random.nextInt(3) == 0) twin else row))
    val truth = BruteForce(rows, rows, L2)
    val search = shuffled(rows).searchSelf(L2)
    checkSome(truth.withoutSelf, top(search, 5), 5)

    val twins = rows.rows.indices.filter(rows.rows(_) eq twin)
    // A list for so few queries is full many times.
    val close = search.within(0).option("strip-size", "100").option("algorithm", "all-gather")
    var pairs = Seq.empty[Hit]
    assert(barrierStages { pairs = Hit.unranked(close.pairs()) } == 1)
    assertSamePairs(pairs, for (a <- twins; b <- twins if a < b) yield Hit(a, b, 0))
  }

  test("sparse rows that tie at zero") {
    val random = new Random(1)
    def row(cells: Int) = {
      val values = new Array[Double](700)
      for (_ <- 0 until cells) values(random.nextInt(values.length)) = random.between(-2, 3)
      values
    }
    val (queries, corpus) = (rowsOf(40)(row(1)), rowsOf(if (onGpu) 4000 else 1000)(row(2)))
    corpus.rows(7)(3) = Double.PositiveInfinity
    val truth = BruteForce(queries, corpus, DOT)
    assert(truth.matches(0)(19).score == 0)
    val search = searchOf(truth)
    truth.checkExactly(top(search, 20), 20)
    truth.copy(isAbsolute = true).checkExactly(top(search.absolute(), 20), 20)
    assertSamePairs(Hit.unranked(search.within(1e-9).pairs()), truth.within(1e-9).pairs)
  }

  test("absolute() ranks and thresholds by magnitude, and keeps the sign") {
    val (queries, corpus) = (wholeNumbers(30, 7, 1), wholeNumbers(900, 7, 2))
    val truth = BruteForce(queries, corpus, DOT, isAbsolute = true)
    val search = searchOf(truth).absolute()
    assert(truth.within(9).pairs.exists(_.score < 0))
    truth.checkExactly(top(search, 6), 6)
    assertSamePairs(Hit.unranked(search.within(9).pairs()), truth.within(9).pairs)
    val cosines = BruteForce(queries, Matrix.signed(900, 7, 3), COSINE, isAbsolute = true)
    cosines.check(top(searchOf(cosines).absolute(), 6), 6)
  }

  test("groups of all sizes match only themselves, and cost the sum of their products") {
    val random = new Random(1)
    val sizes = Seq(700, 30, 257) ++ Seq.tabulate(40)(1 + _ % 9)
    val groups = random.shuffle(sizes.zipWithIndex.flatMap { case (size, number) =>
      Seq.fill(size)(if (number == 2) null else s"tenant $number")
    })
    val rows = wholeNumbers(groups.size, 6, 1)
    val corpus = grouped(rows, groups)
    val truth = BruteForce(rows, rows, L2).where(hit => groups(hit.query) == groups(hit.found))
    val search = corpus.searchSelf(L2)
    truth.withoutSelf.checkExactly(top(search, 4), 4)
    assert(flops(search.report(4)) < 1.1 * sizes.map(size => 2.0 * size * size * 6).sum)
    val inSteps = search.option("panel-size", "400").option("strip-size", "100")
    checkSome(truth.withoutSelf, top(inSteps, 4), 4)
    val later = truth.within(2).where(hit => hit.query < hit.found)
    assertSamePairs(Hit.unranked(inSteps.within(2).pairs()), later.pairs)

    val asking = Seq("tenant 0", "nobody", null, "tenant 7", "tenant 0")
    val queries = wholeNumbers(asking.size, 6, 2)
    val across = BruteForce(queries, rows, DOT).where(hit => asking(hit.query) == groups(hit.found))
    across.checkExactly(top(grouped(queries, asking).search(corpus, DOT), 4), 4)
  }

  test("groups follow their rows, and a search never drops them unseen") {
    val rows = Matrix(Seq(1, 0), Seq(1, 0.1), Seq(0, 1), Seq(1, 1))
    val x = grouped(rows, Seq("a", "b", "a", "b"))
    def partners(search: Search) = top(search, 3).view.mapValues(_.map(_.found)).toMap
    val wanted = Map(0 -> Seq(2), 1 -> Seq(3), 2 -> Seq(0), 3 -> Seq(1))
    assert(partners(x.normalize(EACH_ROW).searchSelf(DOT)) == wanted)
    assertRefused(x.slice(0, 3, 0, 2).searchSelf(DOT).topK(1))("grouped")
    assertRefused(grid(rows).search(x, DOT).topK(1))("no groups", "string")
    assertRefused(grid(rows).groupedBy("tenant"))("id column")
    assertRefused(shuffled(rows).groupedBy("tenant"))("tenant", "values")
    val numbered = shuffledRows(rows)
      .repartition(2)
      .selectExpr("monotonically_increasing_id() AS id", "values", "id % 2 AS tenant")
    assertRefused(fromRows(numbered).groupedBy("tenant").searchSelf(DOT).topK(1))("does not fix")
  }

  test("W16: text ids that stay on the executors decide ties, and are excluded") {
    val rows = wholeNumbers(40000, 2, 1)
    val named = shuffledRows(rows).withColumn("id", format_string("%08d", col("id")))
    withSetting("test.driver-ids-bytes", 0) {
      val truth = BruteForce(wholeNumbers(4, 2, 2), rows, L2)
      val seen = truth.matches(1).take(3)
      val pairs = frame("a long, b string", 1, seen.map(hit => Row(1L, f"${hit.found}%08d")))
      val found = grid(truth.queries).search(fromRows(named), L2).excluding(pairs, "a", "b").topK(5)
      val hits = Hit.ranked(found.withColumn("match_id", col("match_id").cast("long")))
      truth.where(!seen.contains(_)).checkExactly(hits, 5)

      val few = wholeNumbers(50, 2, 3)
      val within = shuffled(few).searchSelf(L2)
      BruteForce(few, few, L2).withoutSelf.checkExactly(top(within, 5), 5)
      val close = BruteForce(few, few, L2).within(1).where(hit => hit.query < hit.found)
      assertSamePairs(Hit.unranked(within.within(1).pairs()), close.pairs)
    }
  }
}
