package dev.gemmgrid.integration

import dev.gemmgrid.GridMatrix
import dev.gemmgrid.benchmark.Arithmetic

/**
 * An expression and its reference, built side by side.
 *
 * @param tanhError
 *   of the GELU that may be fused into its last product
 */
final case class Checked(
    matrix: GridMatrix,
    wanted: Estimate,
    onGpu: Boolean,
    tanhError: Double = 0
) {
  def t: Checked = copy(matrix.transpose(), wanted.transpose)

  def times(
      right: Checked,
      arithmetic: Arithmetic = Arithmetic.Fp64,
      leftScale: Option[Double] = None,
      rightScale: Option[Double] = None
  ): Checked = Checked(
    matrix.multiply(right.matrix).option("precision", arithmetic.name),
    wanted.times(right.wanted, arithmetic, (leftScale, rightScale), onGpu),
    onGpu,
    // Beside narrow operands, cuBLASLt's epilogue takes the hardware's tanh, specified to 2^-11.
    if (onGpu && arithmetic.left.bytes < 4) Math.scalb(1.0, -11) else 0
  ).options(leftScale.map("scale.left" -> _).toSeq ++ rightScale.map("scale.right" -> _): _*)

  def *(factor: Double): Checked = copy(matrix.scale(factor), wanted.scale(factor))

  def +(other: Checked): Checked = copy(matrix.add(other.matrix), wanted.plus(other.wanted))

  def -(other: Checked): Checked =
    copy(matrix.subtract(other.matrix), wanted.plus(other.wanted.scale(-1)))

  def relu: Checked = copy(matrix.relu(), wanted.relu)

  def gelu: Checked = copy(matrix.gelu(), wanted.gelu(tanhError))

  def reluBackward(at: Checked): Checked =
    copy(matrix.reluBackward(at.matrix), wanted.reluBackward(at.wanted))

  def geluBackward(at: Checked): Checked =
    copy(matrix.geluBackward(at.matrix), wanted.geluBackward(at.wanted))

  /** Options that leave the reference as it is. */
  def options(all: (String, Any)*): Checked =
    copy(all.foldLeft(matrix) { case (result, (key, value)) => result.option(key, value.toString) })

  def persist(): Checked = copy(matrix.persist())
}
