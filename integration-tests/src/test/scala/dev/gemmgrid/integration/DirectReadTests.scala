package dev.gemmgrid.integration

import dev.gemmgrid.GridMatrix
import java.nio.{ByteBuffer, ByteOrder}
import java.nio.charset.StandardCharsets.US_ASCII
import java.nio.file.{Files, Path}
import org.scalatest.concurrent.Eventually.{eventually, timeout}
import org.scalatest.time.{Seconds, Span}
import scala.jdk.CollectionConverters._

/** `.npy` files that the device reads by itself. */
trait DirectReadTests extends EngineSuite {
  protected val WhollyDirect = ", read by cuFile"

  private val sample = Matrix.signed(301, 77, 1)

  /** Packs a file. A GPU that is still being set up takes no slabs, so that is tried again. */
  protected def packedFile(path: Path, mode: String): GridMatrix =
    withSetting("gpudirect-storage", mode) {
      eventually(timeout(Span(20, Seconds))) {
        val matrix = GridMatrix.read(spark, path.toString)
        matrix.numRows()
        assert(!matrix.explainString().contains("no GPU was ready"))
        matrix
      }
    }

  private def npy(name: String, cells: Matrix, kind: String = "<f8", byColumns: Boolean = false) = {
    val order = if (byColumns) "True" else "False"
    val header = s"{'descr': '$kind', 'fortran_order': $order, " +
      s"'shape': (${cells.numRows}, ${cells.numCols}), }"
    val bytes = ByteBuffer.allocate(128 + cells.numRows * cells.numCols * kind.last.asDigit)
    bytes.put(0x93.toByte).put("NUMPY".getBytes(US_ASCII)).put(Array[Byte](1, 0, 118, 0))
    bytes.put((header.padTo(117, ' ') + "\n").getBytes(US_ASCII))
    bytes.order(if (kind.head == '>') ByteOrder.BIG_ENDIAN else ByteOrder.LITTLE_ENDIAN)
    for (cell <- (if (byColumns) cells.transpose else cells).entries) kind.tail match {
      case "f8" => bytes.putDouble(cell)
      case "f4" => bytes.putFloat(cell.toFloat)
      case _    => bytes.put(cell.toByte)
    }
    Files.write(Environment.newFolder().resolve(name), bytes.array())
  }

  /** Even in its compatibility mode, cuFile refuses a file whose disk udev does not describe. */
  protected def assumeUdev(): Unit =
    assume(!onGpu || Files.isDirectory(Path.of("/run/udev/data")), "The host runs no udev"): Unit

  private def inSmallSlabs(body: => Any) = withSetting("test.slab-bytes", "20k")(body)

  test("cuFile reads each type and order into slabs on the device") {
    assumeUdev()
    val whole = sample.map(cell => Math.rint(100 * cell))
    val files = Seq(
      sample -> npy("doubles.npy", sample),
      whole -> npy("floats.npy", whole, "<f4", byColumns = true),
      whole -> npy("bytes.npy", whole, "|i1")
    )
    inSmallSlabs(for ((wanted, file) <- files) withClue(s"$file:") {
      val matrix = packedFile(file, "on")
      assertMentions(matrix.explainString(), WhollyDirect, "on the devices)")
      assert(local(matrix) == wanted)
    })
  }

  test("cuFile is left out by default, in its compatibility mode, and for swapped bytes") {
    val file = npy("plain.npy", sample)
    val byDefault = GridMatrix.read(spark, file.toString)
    for (matrix <- Seq(byDefault, packedFile(npy("swapped.npy", sample, ">f8"), "on"))) {
      assert(local(matrix) == sample)
      assert(!matrix.explainString().contains("cuFile"))
    }
    assume(!Files.exists(Path.of("/dev/nvidia-fs0")), "The host has GPUDirect Storage")
    val refused = packedFile(file, "if-supported")
    assertMentions(refused.explainString(), "not read by cuFile, since", "nvidia-fs")
    assert(local(refused) == sample)
  }

  if (!onGpu) test("the host reads on where cuFile fails, and lost slabs are read again") {
    inSmallSlabs {
      val broken = packedFile(npy("bad.npy", sample), "on")
      assertMentions(broken.explainString(), "only 81.3 kB read by cuFile, since the stand-in has")
      assert(local(broken) == sample)

      val before = Slab.all(context).asScala.toSet
      val matrix = packedFile(npy("sound.npy", sample), "on")
      (Slab.all(context).asScala.toSet -- before).foreach(_.lose(context))
      assert(local(matrix) == sample)
    }
  }
}

class GpuDirectReadSuite extends GpuEngineSuite with DirectReadTests {
  override protected def keepsAllInSlabs: Boolean = true

  test("many tasks read large slabs through cuFile, which leaves no log") {
    assumeUdev()
    val file = Environment.newFolder().resolve("large.npy")
    val written = GridMatrix.random(spark, 32003, 1021, 1)
    written.write(file.toString)
    for (mode <- Seq("off", "on", "off", "on")) {
      val start = System.nanoTime()
      val matrix = packedFile(file, mode)
      info(f"gpudirect-storage=$mode: 261 MB in ${(System.nanoTime() - start) / 1e9}%.3f s")
      if (mode == "on") assertMentions(matrix.explainString(), WhollyDirect, "on the devices)")
      assert(matrix.subtract(written).abs().max().item() == 0, s"with gpudirect-storage=$mode")
      matrix.close()
    }
    for (folder <- Seq(Path.of(""), file.getParent))
      assert(!Files.exists(folder.resolve("cufile.log")), s"in ${folder.toAbsolutePath}")
  }
}
