"""The comparisons with NumPy, SciPy and scikit-learn, on a GPU."""

import expressions
import pytest
from scipy_arrays import SuiteSparseTests
from solvers import SolverAccuracyTests

SEEDS = 25


@pytest.mark.parametrize("path", expressions.PATHS)
def test_random_expressions(spark, ranks, path):
    first = list(expressions.PATHS).index(path) * SEEDS
    found = expressions.failures(spark, "cuda", ranks, path, range(first, first + SEEDS))
    assert not found, "\n".join(found)


class TestSolvers(SolverAccuracyTests):
    pass


class TestSparseProducts(SuiteSparseTests):
    pass
