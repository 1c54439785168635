"""The methods of `GridMatrix` that reduce its rows or columns, and those built on them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypeAlias, overload

from gemmgrid._arguments import OptionValue, whole
from gemmgrid._core import MatrixCore
from gemmgrid._enums import Direction, choose
from gemmgrid._errors import GemmGridError

if TYPE_CHECKING:
    from typing_extensions import Self

Axis: TypeAlias = int | Direction | str
Axes: TypeAlias = Axis | tuple[int, ...] | None


class Reductions(MatrixCore):
    def sum(self, axis: Axes = None, *, keepdims: Literal[True] = True) -> Self:
        """The sum of each column (`axis=0`), of each row (`axis=1`), or of all as one cell.

        Every reduction keeps two dimensions and the ids of the other axis, works in doubles, and
        gives NaN where it meets one. A `Direction` may stand for the axis.
        """
        return self._reduce("sum", axis, keepdims)

    def mean(self, axis: Axes = None, *, keepdims: Literal[True] = True) -> Self:
        """The mean; otherwise as `sum`."""
        return self._reduce("mean", axis, keepdims)

    def min(self, axis: Axes = None, *, keepdims: Literal[True] = True) -> Self:
        """The smallest cell; otherwise as `sum`."""
        return self._reduce("min", axis, keepdims)

    def max(self, axis: Axes = None, *, keepdims: Literal[True] = True) -> Self:
        """The largest cell; otherwise as `sum`."""
        return self._reduce("max", axis, keepdims)

    def var(self, axis: Axes = None, *, ddof: int = 0, keepdims: Literal[True] = True) -> Self:
        """The variance, over n - `ddof`; otherwise as `sum`."""
        return self._reduce("variance", axis, keepdims, ddof=whole("ddof", ddof, 32))

    def std(self, axis: Axes = None, *, ddof: int = 0, keepdims: Literal[True] = True) -> Self:
        """The standard deviation, over n - `ddof`; otherwise as `sum`."""
        return self._reduce("std", axis, keepdims, ddof=whole("ddof", ddof, 32))

    def argmin(self, axis: Axis, *, keepdims: Literal[True] = True) -> Self:
        """The position of the first smallest cell, or the first NaN, in the order of `to_numpy`."""
        return self._reduce("arg-min", _one(axis), keepdims)

    def argmax(self, axis: Axis, *, keepdims: Literal[True] = True) -> Self:
        """The position of the first largest cell, or the first NaN, in the order of `to_numpy`."""
        return self._reduce("arg-max", _one(axis), keepdims)

    variance = var
    arg_min = argmin
    arg_max = argmax

    @overload
    def norm(self) -> float: ...

    @overload
    def norm(self, axis: Axis, *, keepdims: Literal[True] = True) -> Self: ...

    def norm(self, axis: Axis | None = None, *, keepdims: Literal[True] = True) -> Self | float:
        """The Euclidean length of each column or row. Without an axis, it computes a number."""
        return self._handle.norm() if axis is None else self._reduce("norm", axis, keepdims)

    def bias_gradient(self) -> Self:
        """With this as the gradient of `x + bias`, that of the bias: one row of column sums."""
        return self.sum(axis=0)

    def fill_missing(self, direction: Direction | str) -> Self:
        """Each NaN replaced by the mean of the rest of its row or column, or 0 if all are NaN."""
        return self._reduce("fill-missing", choose(Direction, direction))

    def center(self, direction: Direction | str) -> Self:
        """Each row or column less its mean."""
        return self._reduce("center", choose(Direction, direction))

    def normalize(self, direction: Direction | str) -> Self:
        """Each row or column over its Euclidean length. One of zeros stays zero."""
        return self._reduce("normalize", choose(Direction, direction))

    def gram(self, **options: OptionValue) -> Self:
        """X'X, with a product's options. Floats are summed in FP64 unless `precision` is given."""
        return self._derive("gram").option(**options)

    def covariance(self, **options: OptionValue) -> Self:
        """The sample covariance between columns, over n - 1; otherwise as `gram`."""
        return self._derive("covariance").option(**options)

    def correlation(self, **options: OptionValue) -> Self:
        """Pearson's correlation between columns, NaN for a constant one; otherwise as `gram`."""
        return self._derive("correlation").option(**options)

    def _reduce(self, operator: str, axis: Axes, keepdims: bool = True, **more: object) -> Self:
        if not keepdims:
            raise GemmGridError("A matrix keeps its two dimensions, so keepdims cannot be False.")
        axes = [] if axis is None else axis if isinstance(axis, tuple) else [axis]
        directions = set(map(_direction, axes))
        if isinstance(axis, tuple) and not 0 < len(directions) == len(axis):
            raise GemmGridError(f"The axis must be 0, 1 or both, not {axis}.")
        if len(directions) == 1:
            more["direction"] = directions.pop().value.replace("_", "-")
        return self._derive(operator, **more)


def _one(axis: Axis | None) -> Direction:
    if axis is None:
        raise TypeError("argmin and argmax need an axis. For a flat index, use to_numpy().")
    return _direction(axis)


def _direction(axis: Axis) -> Direction:
    if isinstance(axis, Direction | str):
        return choose(Direction, axis)
    if not -2 <= whole("axis", axis) < 2:
        raise GemmGridError(f"The axis must be 0, 1 or both, not {axis}.")
    return Direction.EACH_ROW if axis % 2 else Direction.EACH_COLUMN
