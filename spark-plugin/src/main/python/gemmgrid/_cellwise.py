"""The methods and operators of `GridMatrix` that work cell by cell."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from gemmgrid._arguments import real
from gemmgrid._backend import MatrixHandle
from gemmgrid._core import Cells, MatrixCore, Operand, is_operand
from gemmgrid._errors import GemmGridError

if TYPE_CHECKING:
    from typing_extensions import Self

_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")


class Cellwise(MatrixCore):
    # What a comparison knows of its operands, for `bool`.
    _is_comparison = False
    _compared: tuple[list[MatrixHandle], bool] | None = None

    def add(self, other: Cells) -> Self:
        """The sum. A number, a row, a column or one cell meets all cells, rows or columns.

        A 1-D operand is a row. All methods that work cell by cell take their operands so.
        """
        return self._map("add", self, other)

    def subtract(self, other: Cells) -> Self:
        """The difference."""
        return self._map("subtract", self, other)

    def times(self, other: Cells) -> Self:
        """The product of each two cells, `self * other`. The matrix product is `multiply`."""
        return self._map("times", self, other)

    def divide(self, other: Cells) -> Self:
        """The quotient of each two cells."""
        return self._map("divide", self, other)

    def pow(self, other: Cells) -> Self:
        """Each cell to the power of the other's."""
        return self._map("pow", self, other)

    def minimum(self, other: Cells) -> Self:
        """The smaller of each two cells, or NaN if either is."""
        return self._map("minimum", self, other)

    def maximum(self, other: Cells) -> Self:
        """The larger of each two cells, or NaN if either is."""
        return self._map("maximum", self, other)

    def lt(self, other: Cells) -> Self:
        """1 where a cell is less than the other's, and 0 elsewhere."""
        return self._map("lt", self, other)

    def le(self, other: Cells) -> Self:
        """1 where a cell is at most the other's, and 0 elsewhere."""
        return self._map("le", self, other)

    def gt(self, other: Cells) -> Self:
        """1 where a cell is greater than the other's, and 0 elsewhere."""
        return self._map("gt", self, other)

    def ge(self, other: Cells) -> Self:
        """1 where a cell is at least the other's, and 0 elsewhere."""
        return self._map("ge", self, other)

    def eq(self, other: Cells) -> Self:
        """1 where a cell equals the other's, and 0 elsewhere."""
        return self._map("eq", self, other)

    def ne(self, other: Cells) -> Self:
        """1 where a cell differs from the other's, and 0 elsewhere."""
        return self._map("ne", self, other)

    def scale(self, factor: float) -> Self:
        """Each cell times a factor."""
        return self.times(real("factor", factor))

    def where(self, then: Cells, otherwise: Cells) -> Self:
        """`then` where this matrix is not zero, and `otherwise` elsewhere, as `np.where`."""
        return self._map("where", self, then, otherwise)

    def clip(self, low: Cells | None = None, high: Cells | None = None) -> Self:
        """Each cell, raised to at least `low` and then lowered to at most `high`."""
        return self._map(
            "clip", self, -np.inf if low is None else low, np.inf if high is None else high
        )

    def abs(self) -> Self:
        """The magnitude of each cell."""
        return self._derive("abs")

    def sign(self) -> Self:
        """The sign of each cell, as -1, 0 or 1. NaN stays NaN."""
        return self._derive("sign")

    def floor(self) -> Self:
        """Each cell, rounded down to a whole number."""
        return self._derive("floor")

    def sqrt(self) -> Self:
        """The square root of each cell."""
        return self._derive("sqrt")

    def exp(self) -> Self:
        """The exponential of each cell."""
        return self._derive("exp")

    def expm1(self) -> Self:
        """The exponential of each cell less 1, with all its digits near 0."""
        return self._derive("expm1")

    def log(self) -> Self:
        """The natural logarithm of each cell."""
        return self._derive("log")

    def log1p(self) -> Self:
        """The natural logarithm of 1 plus each cell, with all its digits near 0."""
        return self._derive("log1p")

    def tanh(self) -> Self:
        """The hyperbolic tangent of each cell."""
        return self._derive("tanh")

    def sigmoid(self) -> Self:
        """The logistic function of each cell, `1 / (1 + exp(-x))`."""
        return self._derive("sigmoid")

    def is_nan(self) -> Self:
        """1 where a cell is NaN, and 0 elsewhere."""
        return self._derive("is-nan")

    def relu(self) -> Self:
        """Each cell, or zero where it is negative."""
        return self._derive("relu")

    def gelu(self) -> Self:
        """The GELU of each cell, in its tanh form."""
        return self._derive("gelu")

    def relu_backward(self, pre_activation: Operand) -> Self:
        """With this as the gradient of `pre_activation.relu()`, that of `pre_activation`."""
        return self._apply("relu-backward", self, self._operand(pre_activation))

    def gelu_backward(self, pre_activation: Operand) -> Self:
        """With this as the gradient of `pre_activation.gelu()`, that of `pre_activation`."""
        return self._apply("gelu-backward", self, self._operand(pre_activation))

    def cast(self, type: str) -> Self:
        """The cells as `"float"` or `"double"`. What is too large for a float becomes infinite."""
        return self._checked("cast", {"type": type})

    def astype(self, dtype: DTypeLike) -> Self:
        """The cells as float32 or float64."""
        name = np.dtype(dtype).name
        if name not in ("float32", "float64"):
            raise GemmGridError(f"A matrix holds float32 or float64, not {name}.")
        return self._derive("cast", type="float" if name == "float32" else "double")

    def __add__(self, other: Cells) -> Self:
        return self.add(other)

    def __radd__(self, other: Cells) -> Self:
        return self._map("add", other, self)

    def __sub__(self, other: Cells) -> Self:
        return self.subtract(other)

    def __rsub__(self, other: Cells) -> Self:
        return self._map("subtract", other, self)

    def __mul__(self, other: Cells) -> Self:
        return self.times(other)

    def __rmul__(self, other: Cells) -> Self:
        return self._map("times", other, self)

    def __truediv__(self, other: Cells) -> Self:
        return self.divide(other)

    def __rtruediv__(self, other: Cells) -> Self:
        return self._map("divide", other, self)

    def __pow__(self, other: Cells) -> Self:
        return self.pow(other)

    def __rpow__(self, other: Cells) -> Self:
        return self._map("pow", other, self)

    def __lt__(self, other: Cells) -> Self:
        return self.lt(other)

    def __le__(self, other: Cells) -> Self:
        return self.le(other)

    def __gt__(self, other: Cells) -> Self:
        return self.gt(other)

    def __ge__(self, other: Cells) -> Self:
        return self.ge(other)

    def __eq__(self, other: object) -> Self:  # type: ignore[override]
        return self._equality("eq", other, self is other)

    def __ne__(self, other: object) -> Self:  # type: ignore[override]
        return self._equality("ne", other, self is not other)

    __hash__ = object.__hash__

    def __neg__(self) -> Self:
        return self.times(-1)

    def __pos__(self) -> Self:
        return self._derive("none")

    def __abs__(self) -> Self:
        return self.abs()

    def close(self) -> None:
        self._compared = None
        super().close()

    def __bool__(self) -> bool:
        if self._compared is not None:
            # `x in matrices` asks `==` for the identity of matrices, whatever their shapes.
            pair, by_identity = self._compared
            if any(handle.shape() != (1, 1) for handle in pair):
                return by_identity
        if self._open is not None and self.shape == (1, 1):
            return self.item() != 0
        if self._is_comparison:
            raise ValueError(
                "A comparison of many cells is neither true nor false. "
                "Use its min() for all of them, or its max() for any."
            )
        return True

    def _map(self, function: str, *operands: object) -> Self:
        result = self._apply(function, *map(self._cells, operands))
        result._is_comparison = function in _COMPARISONS
        return result

    def _equality(self, function: str, other: object, by_identity: bool) -> Self:
        matrices = [each for each in (self, other) if isinstance(each, MatrixCore)]
        if not is_operand(other) or any(matrix._open is None for matrix in matrices):
            return NotImplemented  # type: ignore[no-any-return]
        result = self._map(function, self, other)
        if len(matrices) == 2:
            result._compared = [matrix._handle for matrix in matrices], by_identity
        return result
