package dev.gemmgrid.benchmark

import org.bytedeco.cuda.global.cudart._

/**
 * A type that values are rounded to. It shares no code with gemmgrid, so that it can judge it.
 *
 * @param lowestExponent
 *   below this power of two, values are evenly spaced
 * @param cudaType
 *   its `cudaDataType`
 */
final case class NumberType(
    name: String,
    bytes: Int,
    fractionBits: Int,
    lowestExponent: Int,
    largest: Double,
    cudaType: Int
) {
  def unitRoundoff: Double = Math.scalb(1.0, -fractionBits - 1)

  def smallest: Double = Math.scalb(1.0, lowestExponent - fractionBits)

  /** To the nearest, and on a tie to the even one. */
  def round(value: Double): Double =
    if (bytes == 8 || !value.isFinite) value
    else {
      val step = spacingAt(value)
      Math.rint(value / step) * step
    }

  /** The bits of a value in range, in the low end of the result. */
  def bits(value: Double): Long =
    if (this == NumberType.Int8) Math.round(value)
    else if (bytes == 8) java.lang.Double.doubleToLongBits(value)
    else if (bytes == 4) java.lang.Float.floatToIntBits(value.toFloat).toLong
    else {
      val binade = Math.max(Math.getExponent(value) - lowestExponent, 0).toLong
      val sign = if (value < 0) 1L << (8 * bytes - 1) else 0L
      sign | (binade << fractionBits) + Math.round(Math.abs(value) / spacingAt(value))
    }

  private def spacingAt(value: Double): Double = {
    val exponent = Math.max(Math.getExponent(value), lowestExponent) - fractionBits
    java.lang.Double.longBitsToDouble((exponent + 1023L) << 52)
  }
}

object NumberType {
  val Fp64: NumberType = NumberType("fp64", 8, 52, -1022, Double.MaxValue, CUDA_R_64F)
  val Fp32: NumberType = NumberType("fp32", 4, 23, -126, Float.MaxValue.toDouble, CUDA_R_32F)
  val Tf32: NumberType = NumberType("tf32", 4, 10, -126, 3.40e38, CUDA_R_32F)
  val Bf16: NumberType = NumberType("bf16", 2, 7, -126, 3.38e38, CUDA_R_16BF)
  val Fp16: NumberType = NumberType("fp16", 2, 10, -14, 65504, CUDA_R_16F)
  val E4m3: NumberType = NumberType("e4m3", 1, 3, -6, 448, CUDA_R_8F_E4M3)
  val E5m2: NumberType = NumberType("e5m2", 1, 2, -14, 57344, CUDA_R_8F_E5M2)
  val Int8: NumberType = NumberType("int8", 1, 7, 7, 127, CUDA_R_8I)
}
