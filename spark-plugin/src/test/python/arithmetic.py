"""Tests that classic Spark and Spark Connect both pass. Each has a subclass."""

import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from gemmgrid import Direction, GemmGridError, GridMatrix

A = np.array([[1.0, -2, 0], [4, 5, -6], [-7, 8, 9], [2, 0, 3]])


def assert_same(matrix, wanted):
    assert isinstance(matrix, GridMatrix)
    assert_array_equal(matrix.to_numpy(), wanted, strict=True)


class ArithmeticTests:
    @pytest.fixture
    def x(self, spark):
        return GridMatrix.from_numpy(A, spark)

    def test_numbers_and_arrays_stand_on_either_side(self, x):
        def formula(m):
            row, column = A[0], A[:, :1]
            return (np.float32(2) ** (row < m) - column * abs(+m)) / np.array(4) + (m <= 1) * 3

        assert_same(formula(x), formula(A))

    def test_floats_with_a_number_stay_floats(self, x):
        floats = x.astype("f4") * np.float64(0.5)
        assert (x.dtype, floats.dtype, (floats + A).dtype) == ("f8", "f4", "f8")
        assert_same(floats.cast("double").clip(high=2), np.minimum(A / 2, 2))

    def test_a_softmax_by_numpys_functions(self, x):
        def softmax(s):
            e = np.exp(s - np.max(s, axis=1, keepdims=True))
            return e / e.sum(axis=-1, keepdims=True)

        found = softmax(np.dot(x, np.transpose(x)) / 9)
        assert (np.shape(found), np.ndim(found)) == ((4, 4), 2)
        assert_allclose(found.to_numpy(), softmax(A @ A.T / 9))

    def test_reductions_keep_ids(self, spark):
        frame = pd.DataFrame(A, ["w", "z", "x", "y"], ["c", "a", "b"])
        x = GridMatrix.from_pandas(frame, spark)
        scores = (x - x.mean(axis=0)) / x.std(Direction.EACH_COLUMN, ddof=1)
        assert_frame_equal(scores.to_pandas(), (frame - frame.mean()) / frame.std())
        assert (x.max(axis=0) - x).argmin(axis=1).to_pandas()[0].to_dict() == dict(
            zip("wzxy", (A.max(0) - A).argmin(1), strict=True)
        )
        assert float(x.var(axis=(0, 1))) == pytest.approx(A.var())
        assert x.norm() == pytest.approx(np.linalg.norm(x).item())

    def test_indexing_and_building(self, spark, x):
        assert_same(x[1:-1, [2, 0]], A[1:-1, [2, 0]])
        assert_same(x[A[:, 0] > 1, ...][-1], A[-1:])
        assert_same(x.slice(0, 2, 1, 3)[:, np.int64(0)], A[:2, 1:2])
        assert x[[]].shape == (0, 3)
        top = np.hstack([A[:, 0], x, GridMatrix.full(spark, 4, 1, -np.inf)])
        stack = GridMatrix.vstack(top, GridMatrix.identity(spark, 5), np.arange(5))
        wanted = np.column_stack([A[:, 0], A, np.full(4, -np.inf)])
        assert_same(stack, np.vstack([wanted, np.eye(5), np.arange(5)]))

    @pytest.mark.parametrize(
        "ids",
        [["b'\\", 'c"${x}', "a"], [30, 70, 10], [datetime.date(2024, 3, day) for day in (5, 9, 1)]],
    )
    def test_selection_by_ids(self, spark, ids):
        x = GridMatrix.from_pandas(pd.DataFrame(A.T, ids), spark)
        picked = x.select_rows([ids[1], ids[2]])
        assert (picked.row_ids(), picked.to_local()) == (ids[1:], A.T[1:].tolist())
        table = x.to_rows().select("id")
        assert_same(x.T.select_cols(table), A[:, [2, 0, 1]])

    def test_truth_and_identity(self, x):
        other = x.T
        assert x in [None, "x", other, x]
        assert x not in [other, +x]
        assert {x: 1, other: 2}[x] == 1
        assert x and x != other
        assert x.sum() == other.sum()
        assert x.max() > 8 and not x.min() > 0 and not x.sum() * 0
        assert_same(x == 0, 1.0 * (A == 0))
        assert_same(x != other.T.relu(), 1.0 * (A < 0))

    @pytest.mark.parametrize(
        "function",
        [
            np.median,
            np.sin,
            np.add.reduce,
            np.linalg.inv,
            np.where,
            np.argmax,
            lambda x: np.allclose(A, x),
            lambda x: np.exp(x, out=A.copy()),
            lambda x: np.sum(x, dtype="f4"),
            lambda x: np.linalg.norm(x, 2),
        ],
    )
    def test_numpys_other_functions_do_not_collect(self, x, function):
        with pytest.raises(TypeError, match=r"to_numpy\(\)"):
            function(x)

    @pytest.mark.parametrize(
        ("mistake", "kind", "message"),
        [
            (lambda x: x.sum(axis=2), GemmGridError, "must be 0, 1 or both, not 2"),
            (lambda x: x.sum(axis=(0, 0)), GemmGridError, r"must be 0, 1 or both, not \(0, 0\)"),
            (lambda x: x.sum(0, keepdims=False), GemmGridError, "keepdims cannot be False"),
            (lambda x: x.astype(int), GemmGridError, "float32 or float64, not int64"),
            (lambda x: x.cast("half"), GemmGridError, "It takes: float, double"),
            (lambda x: x + "1", TypeError, "not str"),
            (lambda x: (x[:, 0] - A[:, 0]).shape, GemmGridError, r"reshape\(-1, 1\)"),
            (lambda x: x[[0, 1], [0, 1]], IndexError, r"x\[rows\]\[:, cols\]"),
            (lambda x: x[0, 0, 0], IndexError, "3 were indexed"),
            (lambda x: x[[True, False]], IndexError, "2 booleans cannot pick from 4"),
            (lambda x: x[x > 0], TypeError, "use select_rows"),
            (lambda x: x[::0], GemmGridError, "step cannot be 0"),
            (lambda x: x[4].shape, GemmGridError, "has no row 4"),
            (lambda x: x.select_rows("a"), TypeError, "must be a list"),
            (lambda x: bool(x > 0), ValueError, "neither true nor false"),
            (float, GemmGridError, "4 x 3"),
            (list, TypeError, "not iterable"),
        ],
    )
    def test_mistakes(self, x, mistake, kind, message):
        with pytest.raises(kind, match=message):
            mistake(x)

    def test_5000_lazy_steps(self, spark):
        turn = np.roll(np.eye(3), 1, axis=0)
        y, w = GridMatrix.from_numpy(A, spark), GridMatrix.from_numpy(turn, spark)
        for _ in range(5000):
            y = y @ w + 1
        assert_same(y, A @ turn @ turn + 5000)
