"""Solvers against NumPy's LAPACK and scikit-learn. Each kind of session has a subclass."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from gemmgrid import GemmGridError, GridMatrix

EPS = np.finfo(float).eps


def with_values(rows, cols, values, seed=0):
    """A random matrix with these singular values."""
    random = np.random.default_rng(seed)
    u, v = (np.linalg.qr(random.standard_normal((n, len(values))))[0] for n in (rows, cols))
    return u * values @ v.T


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape)


def documents(rows, cols):
    """Counts of a few words in each row, of which the first ones are the commonest."""
    return np.random.default_rng(0).poisson(0.5 / np.arange(1, cols + 1) ** 0.6, (rows, cols)) * 1.0


def nist(name):
    """The matrix, the targets and the certified coefficients of one of NIST's regressions."""
    folder = os.environ.get("GEMMGRID_TEST_DATA") or pytest.skip("GEMMGRID_TEST_DATA is not set")
    lines = [line.split() for line in Path(folder, "tables", name).read_text().splitlines()]
    certified = [float(line[1]) for line in lines[:60] if len(line) == 3 and line[0][0] == "B"]
    data = np.array([line for line in lines[60:] if line], float)
    return np.column_stack([np.ones(len(data)), data[:, 1:]]), data[:, 0], np.array(certified)


class SolverApiTests:
    """That each way in reaches the solvers."""

    def test_numpys_solvers_stay_lazy(self, spark):
        a, b = normal(5, 5), normal(5, 2)
        square = a @ a.T
        x, s = (GridMatrix.from_numpy(each, spark) for each in (a, square))
        assert_allclose(np.linalg.solve(x, b).to_numpy(), np.linalg.solve(a, b))
        assert_allclose(np.linalg.solve(square, x).to_numpy(), np.linalg.solve(square, a))
        assert_allclose(np.linalg.cholesky(s).to_numpy(), np.linalg.cholesky(square))
        values, vectors = np.linalg.eigh(s)
        assert_allclose((vectors * values @ vectors.T).to_numpy(), square)
        assert_allclose(np.linalg.eigvalsh(s).to_numpy()[0], np.linalg.eigvalsh(square))
        factors = np.linalg.qr(x)
        assert_allclose((factors.Q @ factors.R).to_numpy(), a)
        with pytest.raises(TypeError, match="qr with mode"):
            np.linalg.qr(x, mode="complete")

    def test_numpys_lstsq_gives_its_four_results(self, spark):
        a, b = normal(9, 3), normal(9, 2)
        fit, errors, rank, values = np.linalg.lstsq(GridMatrix.from_numpy(a, spark), b, rcond=None)
        found = fit.to_numpy(), errors.to_numpy()[0], rank, values.to_numpy()[0]
        for own, wanted in zip(found, np.linalg.lstsq(a, b, rcond=None), strict=True):
            assert_allclose(own, wanted)

    def test_a_ridge_regression_of_frames_keeps_names_and_floats(self, spark):
        cells = pd.DataFrame(normal(8, 3), list("hgfedcba"), ["z", "a", "y"]).astype("f4")
        x = GridMatrix.from_pandas(cells[["z", "a"]], spark)
        fit = x.lstsq(cells[["y"]].sort_index(), ridge=2).to_pandas()
        a, b = cells.to_numpy(float)[:, :2], cells.to_numpy(float)[:, 2:]
        assert (list(fit.index), list(fit), fit["y"].dtype) == (["z", "a"], ["y"], "f4")
        assert_allclose(fit, np.linalg.solve(a.T @ a + 2 * np.eye(2), a.T @ b), rtol=1e-6)
        with pytest.raises(GemmGridError, match="ridge cannot be"):
            x.lstsq(cells[["y"]], ridge=-1)

    def test_a_singular_matrix_is_an_error(self, spark):
        with pytest.raises(GemmGridError, match="The matrix is singular"):
            GridMatrix.from_numpy(np.ones((2, 2)), spark).solve(np.ones(2)).to_numpy()


@pytest.mark.accuracy
class SolverAccuracyTests:
    """Small memory cuts a matrix into blocks, as the default does with a large one."""

    @pytest.mark.parametrize("name", ["Longley.dat", "Norris.dat"])
    def test_lstsq_has_lapacks_certified_digits(self, spark, name):
        a, b, certified = nist(name)

        def digits(found):
            return -np.log10(np.abs(found.ravel() / certified - 1).max())

        found = GridMatrix.from_numpy(a, spark).lstsq(b).to_numpy()
        assert digits(found) >= digits(np.linalg.lstsq(a, b, rcond=None)[0]) - 1

    @pytest.mark.parametrize("memory", ["auto", "12m"])
    @pytest.mark.parametrize("condition", [1e2, 1e6, 1e9, 1e12])
    def test_lstsq_agrees_with_lapack(self, spark, condition, memory):
        a = with_values(2000, 30, np.geomspace(1, 1 / condition, 30))
        truth = normal(30, 2)
        b = a @ truth
        b[:, 1] += 1e-3 * normal(2000)
        found = GridMatrix.from_numpy(a, spark).lstsq(b).option(memory_limit=memory).to_numpy()
        wanted = np.linalg.lstsq(a, b, rcond=1e-15)[0]
        assert np.linalg.norm(found[:, 0] - truth[:, 0]) <= 20 * condition * EPS
        # Wedin's bound on how far two backward stable solutions may be apart.
        size, miss = np.linalg.norm(wanted[:, 1]), np.linalg.norm(a @ wanted[:, 1] - b[:, 1])
        bound = 20 * EPS * condition * (size + condition * miss)
        assert np.linalg.norm(found[:, 1] - wanted[:, 1]) <= bound
        assert np.linalg.norm(a @ found[:, 1] - b[:, 1]) == pytest.approx(miss, rel=1e-5)

    @pytest.mark.parametrize("shape", [(300, 3), (3, 300)])
    def test_lstsq_takes_cells_of_any_size(self, spark, shape):
        a, b = np.tanh(normal(*shape)), np.tanh(normal(shape[0], 2))
        for unit in 2.0**1023, 2.0**-1000:
            found = GridMatrix.from_numpy(a * unit, spark).lstsq(b * unit).to_numpy()
            assert_allclose(found, np.linalg.lstsq(a, b, rcond=None)[0], rtol=0, atol=20 * EPS)
        # Targets that scale the whole problem down take the ridge along.
        found = GridMatrix.from_numpy(a, spark).lstsq(b * 2.0**1023, ridge=3).to_numpy()
        wanted = np.linalg.solve(a.T @ a + 3 * np.eye(shape[1]), a.T @ b)
        assert_allclose(found / 2.0**1023, wanted, rtol=0, atol=20 * EPS)

    @pytest.mark.parametrize("condition", [1e3, 1e12])
    def test_squares_are_solved_as_by_lapack(self, spark, condition):
        values = np.geomspace(1, 1 / condition, 70)
        a, truth = with_values(70, 70, values), normal(70, 3)
        found = GridMatrix.from_numpy(a, spark).solve(a @ truth).to_numpy()
        assert_allclose(found, truth, rtol=0, atol=20 * condition * EPS)
        root = with_values(70, 70, np.sqrt(values))
        square = GridMatrix.from_numpy(root @ root.T, spark)
        lower = square.cholesky().to_numpy()
        assert_allclose(lower @ lower.T, root @ root.T, rtol=0, atol=10 * EPS)
        assert_allclose(square.eigh().values().to_numpy()[0], values[::-1], rtol=0, atol=70 * EPS)

    @pytest.mark.parametrize(
        ("make", "k"),
        [
            pytest.param(lambda: normal(500, 40) + 100, 40, id="noise with an offset"),
            pytest.param(lambda: normal(900, 300), 10, id="flat"),
            pytest.param(lambda: normal(1200, 1100) / np.arange(1, 1101), 2, id="iterated X'X"),
            pytest.param(lambda: normal(60, 400), 20, id="wide"),
            pytest.param(lambda: with_values(400, 30, np.geomspace(1, 1e-9, 30)), 30, id="graded"),
            pytest.param(
                lambda: with_values(25, 400, np.geomspace(1, 1e-9, 25)), 20, id="wide and graded"
            ),
            pytest.param(lambda: normal(300, 8) * np.geomspace(1, 1e8, 8), 8, id="units"),
            pytest.param(lambda: documents(400, 90), 20, id="sparse"),
            pytest.param(lambda: documents(50, 900), 20, id="sparse and wide"),
            pytest.param(
                lambda: documents(1200, 1100) + np.eye(1, 1100) * 1e3, 3, id="sparse and iterated"
            ),
        ],
    )
    def test_pca_agrees_with_scikit_learns_full_solver(self, spark, make, k):
        data = make()
        wanted = pytest.importorskip("sklearn.decomposition").PCA(k, svd_solver="full").fit(data)
        values = wanted.singular_values_
        noise = 200 * EPS * np.linalg.norm(data, 2)
        if np.count_nonzero(data) < data.size / 8:
            x = GridMatrix.from_scipy(pytest.importorskip("scipy.sparse").csr_array(data), spark)
            assert x.shape == data.shape and "sparse" in x.explain_string()
        else:
            x = GridMatrix.from_numpy(data, spark)
        with x.pca(k) as pca:
            assert_allclose(np.sqrt(pca.variances() * (len(data) - 1)), values, rtol=0, atol=noise)
            assert_allclose(pca.variance_ratios(), wanted.explained_variance_ratio_, rtol=1e-5)
            gaps = np.abs(values[:, None] - values + np.diag(values)).min(axis=1)
            misses = np.linalg.norm(pca.components().to_numpy() - wanted.components_.T, axis=0)
            assert (misses <= 10 * noise / gaps).all()
