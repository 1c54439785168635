package dev.gemmgrid.benchmark

import dev.ludovic.netlib.blas.JavaBLAS
import java.util.PriorityQueue
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.DataFrame

/**
 * The method of MLlib's `recommendForAllUsers`: every block of users meets every block of items,
 * BLAS scores a user against the block, a bounded heap keeps the best, and those are merged by
 * user. It broadcasts the items and keeps a user's best in arrays, which spares it MLlib's cross
 * join and its row for each candidate.
 */
object RecommendPeer {
  private val BlockRows = 4096

  private final case class Block(ids: Array[Int], factors: Array[Float])

  /** Items and their scores, from the best on. */
  private final case class Best(items: Array[Int], scores: Array[Float]) {
    def merge(other: Best, k: Int): Best = {
      val size = k.min(items.length + other.items.length)
      val merged = Best(new Array[Int](size), new Array[Float](size))
      var mine = 0
      for (place <- 0 until size) {
        val theirs = place - mine
        val takesMine = theirs == other.items.length ||
          mine < items.length && scores(mine) >= other.scores(theirs)
        merged.items(place) = if (takesMine) items(mine) else other.items(theirs)
        merged.scores(place) = if (takesMine) scores(mine) else other.scores(theirs)
        if (takesMine) mine += 1
      }
      merged
    }
  }

  def run(users: DataFrame, items: DataFrame, problem: SearchProblem): Run = {
    val (k, stride) = (problem.k, problem.stride)
    val (parts, seconds) = Timing.timed {
      val itemBlocks =
        users.sparkSession.sparkContext.broadcast(blocks(factors(items).collect().iterator).toArray)
      factors(users)
        .mapPartitions(blocks)
        .flatMap(block => itemBlocks.value.iterator.flatMap(bestOfBlock(block, _, k)))
        .reduceByKey(_.merge(_, k))
        .mapPartitions(consume(_, stride))
        .collect()
    }
    problem.check(parts.map(_._1).sum, parts.toSeq.flatMap(_._2), NumberType.Fp32)
    Run(seconds, note = "fp32")
  }

  private def factors(rows: DataFrame): RDD[(Int, Array[Float])] =
    rows.queryExecution.toRdd.map(row => (row.getLong(0).toInt, row.getArray(1).toFloatArray()))

  private def blocks(rows: Iterator[(Int, Array[Float])]): Iterator[Block] = rows
    .grouped(BlockRows)
    .map(group => Block(group.map(_._1).toArray, Array.concat(group.map(_._2): _*)))

  private def bestOfBlock(users: Block, items: Block, k: Int): Iterator[(Int, Best)] = {
    val (count, rank) = (items.ids.length, items.factors.length / items.ids.length)
    val blas = JavaBLAS.getInstance()
    val scores = new Array[Float](count)
    users.ids.indices.iterator.map { user =>
      val (matrix, vector) = (items.factors, users.factors)
      blas.sgemv("T", rank, count, 1f, matrix, 0, rank, vector, user * rank, 1, 0f, scores, 0, 1)
      val places = placesOfGreatest(scores, k)
      users.ids(user) -> Best(places.map(items.ids(_)), places.map(scores(_)))
    }
  }

  private def placesOfGreatest(scores: Array[Float], k: Int): Array[Int] = {
    val heap = new PriorityQueue[Int]((a: Int, b: Int) => scores(a).compare(scores(b)))
    var least = Float.NegativeInfinity
    var place = 0
    while (place < scores.length) {
      if (scores(place) > least) {
        heap.add(place)
        if (heap.size > k) heap.poll()
        if (heap.size == k) least = scores(heap.peek())
      }
      place += 1
    }
    Array.fill(heap.size)(heap.poll()).reverse
  }

  private def consume(users: Iterator[(Int, Best)], stride: Int): Iterator[(Long, Seq[Match])] =
    Iterator(users.foldLeft((0L, Seq.empty[Match])) { case ((rows, samples), (user, best)) =>
      val places = if (user % stride == 0) best.items.indices else Nil
      val more = places.map(i => Match(user, best.items(i), best.scores(i).toDouble, i + 1))
      (rows + best.items.length, samples ++ more)
    })
}
