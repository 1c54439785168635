package dev.gemmgrid.integration

import com.nvidia.spark.rapids.HostAddressSpace
import dev.gemmgrid.GridMatrix
import dev.gemmgrid.benchmark.Precision
import org.apache.spark.sql.Row
import org.scalatest.concurrent.Eventually.{eventually, timeout}
import org.scalatest.time.{Seconds, Span}
import scala.jdk.CollectionConverters._

/** Slabs that go straight to the device, and persisted results that stay there. */
trait DeviceSlabTests extends EngineSuite {
  private val Edge = 128
  private val MatrixBytes = 8L * Edge * Edge

  override protected def keepsAllInSlabs: Boolean = true

  private def soon[T](attempt: => T): T = eventually(timeout(Span(60, Seconds)))(attempt)

  private def onHosts(work: => Any): Set[Slab] = {
    val before = Slab.all(context).asScala.toSet
    work
    (Slab.all(context).asScala.toSet -- before).filterNot(_.isOnDevice)
  }

  /** A GPU that is still being set up takes no slabs, so the first packing is tried again. */
  private def onDevice(matrix: => Checked): Checked = soon {
    val packed = matrix
    assert(onHosts(packed.matrix.numRows()).isEmpty)
    packed
  }

  private def square(seed: Int) = onDevice(checked(Matrix.signed(Edge, Edge, seed)))

  private def inBarrier(product: Checked) = product.options("algorithm" -> "summa")

  test("rows in no order are multiplied with no upload, in slabs of a few rows") {
    withSetting("test.slab-bytes", "5k") {
      val (a, b) = (square(1), square(2))
      assertMentions(a.matrix.explainString(), "131.1 kB on the devices")
      for (algorithm <- Algorithms.InBarrierStage) withClue(s"$algorithm:") {
        assert(uploaded(assertRight(a.t.times(b).options("algorithm" -> algorithm))) == 0)
      }
      assertRight(a.times(b).options("algorithm" -> "broadcast"))
    }
  }

  for (
    (sqlType, bytes, cell) <- Seq[(String, Int, Int => Any)](
      ("tinyint", 1, _.toByte),
      ("smallint", 2, _.toShort)
    )
  ) test(s"$sqlType is stored, uploaded and persisted as it is, and gives doubles") {
    val cells = Array.tabulate(Edge, Edge)((row, col) => (row * 31 + col * 7) % 256 - 128)
    val rows = cells.toSeq.zipWithIndex.map { case (row, id) =>
      Row(id.toLong, row.toSeq.map(cell))
    }
    val wanted = new Matrix(cells.map(_.map(_.toDouble)))
    def narrow = Checked(
      fromRows(frame(s"id long, values array<$sqlType>", 3, rows)),
      Estimate.stored(wanted, Precision.Fp64),
      onGpu
    )
    val a = onDevice(narrow)
    assert(local(a.matrix) == wanted)
    assert(uploaded(assertRight(inBarrier(a.times(a)))) == 0)
    evictAll()
    assert(uploaded(assertRight(a * 0.1)) == bytes * Edge * Edge)
    a.persist()
    val exact = inBarrier(a.times(a)).matrix.option("precision", if (bytes == 1) "int8" else "fp64")
    assert(local(exact) == new Reference(wanted, wanted).product)
    assert(uploaded(exact.report()) == 0)
    a.matrix.unpersist()
  }

  test("they are read back from the device, in bulk and row by row") {
    val cells = Matrix.signed(1500, Edge, 3)
    assert(local(onDevice(ordered(cells)).matrix) == cells)
    assert(local(onDevice(checked(cells)).matrix) == cells)
  }

  test("what passes half of the limit stays on the host, and is multiplied with the rest") {
    val b = square(2)
    val a = withSetting("test.slab-bytes", "5k") {
      soon {
        val packed = checked(Matrix.signed(16 * Edge, Edge, 1))
        // Room for a part of it, beside whatever earlier tests have left.
        withSetting("memory.limit", 24 * MatrixBytes / (if (isLocalMode) 1 else ranks)) {
          packed.matrix.numRows()
        }
        val explained = packed.matrix.explainString()
        if (!explained.contains("on the hosts")) evictAll()
        assertMentions(explained, "on the devices", "on the hosts")
        packed
      }
    }
    val sent = uploaded(assertRight(inBarrier(a.times(b))))
    assert(sent > 0)
  }

  /** By a job whose limit has room for no slab. */
  private def evictAll(): Unit =
    assertRight((checked(Matrix.signed(8, 1, 1)) * 2).options("memory.limit" -> "2k")): Unit

  test("slabs move to the host when a job needs their memory, and nothing is packed again") {
    val (a, b) = (square(1), square(2))
    val moved = onHosts(evictAll())
    val product = inBarrier(a.times(b))
    val stages = Scheduler.stagesStartedBy(context, () => product.matrix.report()).asScala
    assert(moved.nonEmpty && !stages.exists(_.rddInfos.exists(_.name.contains("pack"))))
    assert(uploaded(assertRight(product)) >= 2 * MatrixBytes)
  }

  test("a slab that is lost from the device is packed again") {
    square(1)
    val a = checked(Matrix.signed(Edge, Edge, 1))
    Slab.madeBy(context, () => a.matrix.numRows()).asScala.find(_.isOnDevice).get.lose(context)
    assertRight(inBarrier(a.t.times(a)))
  }

  test("slabs that are mostly zeros stay on the host, without them") {
    square(1)
    val wide = new Matrix(Array.tabulate(40, 4 * Edge)((row, col) => if (col == row) 1.0 else 0))
    val a = ordered(wide)
    assert(onHosts(a.matrix.numRows()).nonEmpty)
    assert(!a.matrix.explainString().contains("on the devices"))
    assertRight(a.times(a.t))
  }

  test("a bad row leaves nothing on the device") {
    square(1)
    val before = Slab.all(context)
    val rows = Seq.tabulate(900)(id => Row(id.toLong, Seq.fill(if (id == 899) 3 else Edge)(1.0)))
    withSetting("test.slab-bytes", "5k") {
      assertRefused(fromRows(frame("id long, values array<double>", 2, rows)).numRows())("id 899")
    }
    soon(assert(before.containsAll(Slab.all(context))))
  }

  test("a persisted result is not downloaded, and is read from its copy") {
    val result = inBarrier(square(1).times(square(2)))
    assert(onHosts(result.persist()).isEmpty)
    assert(total(assertRight(result))(_.bytesDownloaded()) == 0)
    assertRight(result.times(result).options("algorithm" -> "broadcast"))
    result.matrix.unpersist()
  }

  for (
    (how, free) <- Seq[(String, GridMatrix => Any)](
      "unpersisted" -> (_.unpersist()),
      "evicted" -> (_ => evictAll())
    )
  ) test(s"a persisted result that is $how moves to the host, and is not computed again") {
    val result = inBarrier(square(1).times(square(2)))
    val before = Slab.deviceCopies(context).asScala.toSet
    result.persist()
    val copies = Slab.deviceCopies(context).asScala.toSet -- before
    val slabs = Slab.all(context).asScala.toSet
    free(result.matrix)
    soon(assert(copies.intersect(Slab.deviceCopies(context).asScala).isEmpty))
    soon(assert(!Slab.all(context).asScala.forall(slabs)))
    assert(barrierStages(assertRight(result)) == 0)
  }

  test("a persisted result that is closed leaves nothing, on the device or on the host") {
    val (a, b) = (square(1), square(2))
    val before = Slab.all(context)
    inBarrier(a.times(b)).matrix.persist().close()

    soon(assert(before.containsAll(Slab.all(context))))
  }
}

object DeviceSlabTests {

  /** The setting `test.device-memory`, with which the CPU keeps slabs as a GPU does. */
  def memoryOf(backend: String): String =
    if (backend == "cpu") classOf[HostAddressSpace].getName else "none"
}

class DeviceSlabSuite
    extends EngineSuite(
      "cpu",
      2,
      Deployment.local(2).withOptions("test.device-memory" -> DeviceSlabTests.memoryOf("cpu"))
    )
    with DeviceSlabTests
    with DirectReadTests

class GpuDeviceSlabSuite extends GpuEngineSuite with DeviceSlabTests

class GpuNcclDeviceSlabSuite extends GpuNcclEngineSuite with DeviceSlabTests
