"""SciPy's sparse arrays, in and out. Each kind of session has a subclass."""

import os
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gemmgrid import GemmGridError, GridMatrix

sparse = pytest.importorskip("scipy.sparse")
io = pytest.importorskip("scipy.io")

DATA = os.environ.get("GEMMGRID_TEST_DATA")
SUITESPARSE = sorted(Path(DATA, "suitesparse").glob("*.mtx")) if DATA else []


def scattered(rows, cols, entries):
    """Small whole numbers, with repeats and zeros among them."""
    random = np.random.default_rng(entries)
    places = random.integers(rows, size=entries), random.integers(cols, size=entries)
    return sparse.coo_array((random.integers(-4, 5, entries) * 1.0, places), (rows, cols))


def assert_same(found, wanted):
    assert isinstance(found, sparse.csr_array) and found.has_canonical_format
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
    assert (found != wanted).nnz == 0 and found.data.all()


class ScipyTests:
    def test_a_large_array_comes_back_also_transposed(self):
        array = scattered(300_000, 1 << 22, 900_000)
        matrix = GridMatrix.from_scipy(array)
        assert matrix.shape == array.shape
        assert f"sparse, with {array.count_nonzero():,} entries" in matrix.explain_string()
        assert_same(matrix.to_scipy(), array)
        assert_same(matrix.T.to_scipy(), array.T)

    def test_an_array_is_an_operand(self):
        array = scattered(40, 300, 200).astype("f4")
        left = np.arange(120, dtype="f4").reshape(3, 40)
        product = GridMatrix.from_numpy(left) @ array
        assert_array_equal(product.to_numpy(), left @ array, strict=True)
        assert_same(product.to_scipy(), sparse.csr_array(left @ array))

    def test_ids_give_the_order_and_a_shape_gives_positions(self, spark):
        entries = spark.createDataFrame([(7, 2, 1.0), (3, 9, 2.0), (7, 9, 3.0)], ["r", "c", "v"])
        matrix = GridMatrix.from_entries(entries, "r", "c", "v")
        assert_array_equal(matrix.to_scipy().toarray(), [[0, 2], [1, 3]])
        wide = sparse.coo_array(([1.0, 2, 3], ([7, 3, 7], [2, 9, 9])), (50, 1 << 33))
        assert_same(matrix.with_shape(*wide.shape).to_scipy(), wide)

    def test_arrays_without_entries(self):
        for shape in [(0, 3), (3, 0), (4, 500)]:
            array = sparse.csr_array(shape)
            assert_same(GridMatrix.from_scipy(array).to_scipy(), array)

    def test_what_python_cannot_hold_is_refused(self, spark):
        entry = spark.createDataFrame([(7, 2, 1.0)], ["r", "c", "v"])
        with pytest.raises(GemmGridError, match="more than Python can allocate"):
            GridMatrix.from_entries(entry, "r", "c", "v").with_shape(1 << 55, 3).to_scipy()


@pytest.mark.accuracy
class SuiteSparseTests:
    @pytest.mark.parametrize("path", SUITESPARSE, ids=lambda path: path.stem)
    def test_products_are_scipys(self, spark, path):
        array = sparse.csr_array(io.mmread(path, spmatrix=False), dtype=float)
        read, copied = GridMatrix.read(spark, path), GridMatrix.from_scipy(array)
        assert_same(read.to_scipy(), array)
        random = np.random.default_rng(1)
        for matrix, wanted in [(read, array), (copied.T, array.T)]:
            right = random.standard_normal((wanted.shape[1], 5))
            left = random.standard_normal((3, wanted.shape[0]))
            for product, a, b in [(matrix @ right, wanted, right), (left @ matrix, left, wanted)]:
                terms = max(np.diff(array.indptr).max(), np.diff(array.tocsc().indptr).max())
                bound = terms * np.finfo(float).eps * (abs(a) @ abs(b))
                assert (abs(product.to_numpy() - a @ b) <= bound).all()
                assert product.report().backend() == spark.conf.get("spark.gemmgrid.backend")
