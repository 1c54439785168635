package dev.gemmgrid.integration

import dev.gemmgrid.GridMatrix
import dev.gemmgrid.integration.Samples.assertClose
import org.scalatest.concurrent.Eventually
import org.scalatest.time.SpanSugar._

/** Long loops, lazy and persisted. */
trait LoopTests extends DeviceTests with Eventually {
  private def storedBytes = context.getExecutorMemoryStatus.values.map { case (most, free) =>
    most - free
  }.sum

  test("W14: thousands of lazy steps are one job") {
    val swap = grid(Matrix(Seq(0, 1), Seq(1, 0)))
    // Each step of several ranks is a round of messages.
    val count = if (ranks == 1) 5001 else 101
    val last =
      (1 to count).foldLeft(grid(Matrix(Seq(1, -2), Seq(3, 4))))((y, _) => y.multiply(swap).relu())
    assert(assertOnDevices(assert(local(last) == Matrix(Seq(0, 1), Seq(4, 3)))) == 1)
    val counted = (1 to 5000).foldLeft(swap)((y, _) => y.add(1))
    assert(local(counted) == Matrix(Seq(5000, 5001), Seq(5001, 5000)))
  }

  test("gradient descent gives the same, lazily in one job and persisted in one job a step") {
    val cells = Matrix.signed(4000, 6, 1)
    val x = shuffled(cells).persist()
    val labels =
      shuffled(new Matrix(cells.rows.map(row => Array(if (row(0) > row(1)) 1.0 else 0)))).persist()
    def step(w: GridMatrix) =
      w.subtract(x.transpose().multiply(x.multiply(w).sigmoid().subtract(labels)).divide(1000))
    def start = grid(new Matrix(Array.fill(6, 1)(0)))
    val atOnce = (1 to 20).foldLeft(start)((w, _) => step(w))
    assert(assertOnDevices(atOnce.toLocal()) == 1)
    assert(uploaded(atOnce.report()) < 8 * 4000)
    var w = start
    assert(assertOnDevices(for (_ <- 1 to 20) w = step(w).persist()) == 20)
    assertClose(local(w), local(atOnce))
    assert(w.report().backend() == backend && w.toLocal()(0)(0) > 1)
  }

  test("W15: a loop that persists and closes each step keeps a bounded history") {
    val (count, batchBytes) = (70, 8L * 400 * 100)
    def batch(value: Int) = grid(new Matrix(Array.fill(400, 100)(value.toDouble)))
    val before = storedBytes
    var y = batch(0)
    for (step <- 1 to count) {
      val (old, added) = (y, batch(step))
      y = old.add(added).persist()
      Seq(old, added).foreach(_.close())
    }
    assert(local(y).entries.forall(_ == count * (count + 1) / 2))
    eventually(timeout(30.seconds)) {
      // Spark frees the code of finished stages only once the driver has collected it.
      System.gc()
      assert(storedBytes - before < 30 * batchBytes)
    }
    y.close()
  }
}
