package dev.gemmgrid.benchmark

import java.nio.file.Path
import org.apache.spark.sql.SparkSession

/** Times a product and X'X from Parquet files, and later the peers on the same files. */
final class ParquetCases(problem: Problem, arguments: Arguments, scratch: Path, table: Table) {
  private val operands = Seq("a", "b").map(name => scratch.resolve(s"$name.parquet"))
  private val tall = scratch.resolve("x.parquet")
  private val gram = new GramProblem(arguments.scaled(1000000))
  private var products, grams = Seq.empty[(String, Timing)]

  def run(spark: SparkSession): Unit = {
    val gemmgrid = new Gemmgrid(spark, problem, arguments)
    if (arguments.wants("parquet")) table.attempt("Writing the operands", problem.size) {
      val Seq(left, right) = operands.map(_.toString): @unchecked
      problem.left.rows(spark).write.parquet(left)
      problem.right.rows(spark).write.parquet(right)
      products = for {
        route <- ParquetRoute.SparksReader +: ParquetRoute.Direct
        timing <- table.measure(s"gemmgrid, Parquet, ${route.name}", problem.size) {
          gemmgrid.fromParquet(left, right, route)
        }
      } yield s"gemmgrid (${route.name})" -> timing
    }
    if (arguments.wants("gram")) table.attempt("Writing X", gram.rows) {
      gram.data(spark).write.parquet(tall.toString)
      grams = for {
        route <- ParquetRoute.Direct
        timing <- table.measure(s"gemmgrid, X'X from Parquet, ${route.name}", gram.rows) {
          gemmgrid.gram(tall.toString, gram, route)
        }
      } yield s"gemmgrid's X'X (${route.name})" -> timing
    }
  }

  /** Once gemmgrid's Spark has stopped. */
  def runPeers(settings: Map[String, String]): Unit = {
    val library = if (arguments.backend == "cuda") "CuPy" else "NumPy"
    val peers = Seq(
      s"mapInArrow with $library" -> "arrow_peer.py",
      s"PyArrow with $library in one process" -> "pyarrow_peer.py"
    )
    for ((name, script) <- peers) {
      def compare(job: String, size: Int, ours: Seq[(String, Timing)])(
          time: ParquetPeer => Timing
      ): Unit = if (ours.nonEmpty) {
        val theirs = table.measure(s"Peer: $name, $job", size) {
          time(new ParquetPeer(script, arguments, settings))
        }
        for ((path, timing) <- ours) table.compare(path, Some(timing), name, theirs)
      }
      compare("Parquet", problem.size, products)(_.time(operands, problem.size, problem.check))
      compare("X'X", gram.rows, grams)(_.time(Seq(tall), gram.width, gram.checkPeer))
    }
  }
}
