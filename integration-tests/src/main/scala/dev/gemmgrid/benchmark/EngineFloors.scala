package dev.gemmgrid.benchmark

import java.nio.{ByteBuffer, ByteOrder}
import java.util.SplittableRandom
import org.bytedeco.cuda.global.cudart.{cudaMemcpy, cudaMemcpyDeviceToHost, cudaMemcpyHostToDevice}
import org.bytedeco.javacpp.{BytePointer, Pointer}
import scala.util.Using

/** The math alone and the transfers alone, with no Spark. */
object EngineFloors {

  /** Not a multiple of a row's length, so that rows differ. */
  private val RandomCells = 4000037

  private val CopyBytes = 256L << 20

  /** Bare cuBLASLt calls in a row. Their data is random, since zeros would draw less power. */
  def gemms(size: Int, arithmetic: Arithmetic, calls: Int, arguments: Arguments): Timing =
    Using.Manager { use =>
      val cells = size.toLong * size
      val a = randomOnDevice(cells, arithmetic.left, arithmetic, seed = 1, use)
      val b = randomOnDevice(cells, arithmetic.right, arithmetic, seed = 2, use)
      val c = Cuda.deviceMemory(cells * arithmetic.left.bytes.max(4), use)
      val gemm = new BareGemm(size.toLong, use, arithmetic)
      Timing.of(arguments) {
        val seconds = Cuda.seconds((1 to calls).foreach(_ => gemm.enqueue(a, b, c)))
        Run(seconds, note = f"${2.0 * cells * size * calls / seconds / 1e12}%.1f TFLOP/s")
      }
    }.get

  /** From and to pinned memory. The directions can overlap, so the longer one is the floor. */
  def transfers(bytesUp: Long, bytesDown: Long, arguments: Arguments): Timing =
    Using.Manager { use =>
      val host = Cuda.pinnedMemory(CopyBytes, use)
      val device = Cuda.deviceMemory(CopyBytes, use)
      def copy(to: Pointer, from: Pointer, bytes: Long, direction: Int) = Cuda.seconds {
        for (done <- 0L until bytes by CopyBytes) {
          Cuda.check("cudaMemcpy", cudaMemcpy(to, from, CopyBytes.min(bytes - done), direction))
        }
      }
      Timing.of(arguments) {
        val upload = copy(device, host, bytesUp, cudaMemcpyHostToDevice)
        val download = copy(host, device, bytesDown, cudaMemcpyDeviceToHost)
        Run(
          upload.max(download),
          Seq("upload" -> upload, "download" -> download),
          f"${bytesUp / upload / 1e9}%.1f GB/s up, ${bytesDown / download / 1e9}%.1f GB/s down"
        )
      }
    }.get

  private def randomOnDevice(
      cells: Long,
      cellType: NumberType,
      arithmetic: Arithmetic,
      seed: Long,
      use: Using.Manager
  ): Pointer = {
    val pattern = randomBytes(cellType, arithmetic.scaleFor(cellType, 1), seed)
    val host = Cuda.pinnedMemory(pattern.length.toLong, use)
    new BytePointer(host).put(pattern, 0, pattern.length)
    val bytes = cells * cellType.bytes
    val device = Cuda.deviceMemory(bytes, use)
    for (done <- 0L until bytes by pattern.length.toLong) {
      val target = new BytePointer(device).position(done)
      val length = pattern.length.toLong.min(bytes - done)
      Cuda.check("cudaMemcpy", cudaMemcpy(target, host, length, cudaMemcpyHostToDevice))
    }
    device
  }

  private def randomBytes(cellType: NumberType, peak: Double, seed: Long): Array[Byte] = {
    val random = new SplittableRandom(seed)
    val length = RandomCells * cellType.bytes
    // Each cell is written as a long, whose high end the next cell covers.
    val buffer = ByteBuffer.allocate(length + java.lang.Long.BYTES).order(ByteOrder.LITTLE_ENDIAN)
    for (cell <- 0 until RandomCells) {
      buffer.putLong(cell * cellType.bytes, cellType.bits(random.nextDouble(-peak, peak)))
    }
    java.util.Arrays.copyOf(buffer.array(), length)
  }
}
