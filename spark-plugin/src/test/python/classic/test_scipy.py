"""SciPy's arrays on classic Spark, and products against SciPy's."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy_arrays import ScipyTests, SuiteSparseTests, assert_same, scattered, sparse

from gemmgrid import GemmGridError, GridMatrix


class TestScipy(ScipyTests):
    pass


class TestProducts(SuiteSparseTests):
    pass


@pytest.mark.parametrize("form", ["coo", "csr", "csc", "bsr", "dia", "dok", "lil"])
def test_formats(form):
    array = scattered(6, 8, 30)
    for given in (array.asformat(form), sparse.coo_matrix(array).asformat(form)):
        assert_array_equal(GridMatrix.from_scipy(given).to_numpy(), array.toarray())


@pytest.mark.parametrize(("given", "stored"), [("f4", "f4"), ("i1", "f8"), ("?", "f8")])
def test_types(given, stored):
    array = scattered(9, 200, 30).tocsr().astype(given)
    assert_same(GridMatrix.from_scipy(array).to_scipy(), array.astype(stored))


def test_unsorted_and_repeated_columns_stay_as_the_caller_has_them():
    array = sparse.csr_array(([1.0, 2, np.nan, 4], [5, 0, 3, 5], [0, 4]), (1, 6))
    matrix = GridMatrix.from_scipy(array)
    assert array.indices.tolist() == [5, 0, 3, 5]
    array.data[:] = 7
    assert_array_equal(matrix.to_scipy().toarray(), [[2, 0, 0, np.nan, 0, 5]])


def test_one_dimension_is_a_column_as_in_numpy():
    vector = sparse.coo_array(np.array([0.0, 2, 0]))
    assert_array_equal((GridMatrix.from_numpy(np.eye(3)) @ vector).to_numpy(), [[0], [2], [0]])


def test_tasks_that_cannot_reach_python_go_through_the_driver(spark):
    array = scattered(500, 500, 3000)
    spark.conf.set("spark.gemmgrid.test.local-sockets", "false")
    try:
        assert_same(GridMatrix.from_scipy(array).to_scipy(), array)
    finally:
        spark.conf.unset("spark.gemmgrid.test.local-sockets")


def test_bad_arrays():
    array = scattered(4, 4, 9).tocsr()
    with pytest.raises(GemmGridError, match="holds complex128"):
        GridMatrix.from_scipy(array * 1j)
    with pytest.raises(GemmGridError, match="from_scipy"):
        GridMatrix.from_numpy(array)
    with pytest.raises(TypeError, match="not ndarray"):
        GridMatrix.from_scipy(array.toarray())
    with pytest.raises(GemmGridError, match="columns, and the limit is"):
        GridMatrix.from_scipy(sparse.csr_array((2, 1 << 28)))
    array.indices[0] = 4
    with pytest.raises(GemmGridError, match="do not form a matrix"):
        GridMatrix.from_scipy(array)
