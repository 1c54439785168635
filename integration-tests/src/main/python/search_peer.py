"""The benchmark's peer for search: an FP32 matrix product and a top-k, by PyTorch or by NumPy.

The rows are normalised and on the device before the clock starts, and the matches stay there.
Each run is checked by samples in FP64, and prints its seconds.
"""

import argparse
import time
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.float32]
Places = NDArray[np.int64]

# The scores of one batch against a million rows take 8 GB.
BATCH_ROWS = 2048
CHECKED_QUERIES = 4


class Searcher(Protocol):
    """Holds the queries and the corpus on a device."""

    def search(self, k: int) -> None:
        """Returns once the device has every query's best matches."""

    def matches(self) -> Places:
        """The last search's corpus rows for each query, from the best on."""


class TorchSearcher:
    """On the GPU."""

    def __init__(self, queries: Rows, corpus: Rows) -> None:
        import torch

        torch.set_float32_matmul_precision("highest")
        self._torch = torch
        self._batches = torch.from_numpy(queries).cuda().split(BATCH_ROWS)
        self._corpus = torch.from_numpy(corpus).cuda()
        torch.cuda.synchronize()

    def search(self, k: int) -> None:
        self._best = [(batch @ self._corpus.T).topk(k).indices for batch in self._batches]
        self._torch.cuda.synchronize()

    def matches(self) -> Places:
        places: Places = self._torch.cat(self._best).cpu().numpy()
        return places


class NumpySearcher:
    """On the CPU."""

    def __init__(self, queries: Rows, corpus: Rows) -> None:
        self._batches = np.split(queries, range(BATCH_ROWS, len(queries), BATCH_ROWS))
        self._corpus = corpus

    def search(self, k: int) -> None:
        self._best = [self._greatest(batch @ self._corpus.T, k) for batch in self._batches]

    def matches(self) -> Places:
        return np.concatenate(self._best)

    @staticmethod
    def _greatest(scores: Rows, k: int) -> Places:
        places = np.argpartition(scores, -k)[:, -k:]
        order = np.argsort(-np.take_along_axis(scores, places, axis=1))
        return np.take_along_axis(places, order, axis=1)


def unit_rows(count: int, width: int, seed: int) -> Rows:
    rows = np.random.default_rng(seed).random((count, width), dtype=np.float32)
    rows -= np.float32(0.5)
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, np.newaxis]
    return rows


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in ("--queries", "--corpus", "--width", "-k", "--runs"):
        parser.add_argument(flag, type=int, required=True)
    parser.add_argument("--backend", choices=["cuda", "cpu"], required=True)
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    queries = unit_rows(arguments.queries, arguments.width, seed=1)
    corpus = unit_rows(arguments.corpus, arguments.width, seed=2)
    checked = np.linspace(0, len(queries) - 1, CHECKED_QUERIES, dtype=np.int64)
    scores = queries[checked].astype(np.float64) @ corpus.astype(np.float64).T
    best = -np.sort(-scores)[:, : arguments.k]
    slack = arguments.width * float(np.finfo(np.float32).eps)

    on_gpu = arguments.backend == "cuda"
    searcher: Searcher = (TorchSearcher if on_gpu else NumpySearcher)(queries, corpus)
    for _ in range(arguments.runs):
        start = time.perf_counter()
        searcher.search(arguments.k)
        seconds = time.perf_counter() - start
        found = np.take_along_axis(scores, searcher.matches()[checked], axis=1)
        np.testing.assert_allclose(found, best, rtol=0, atol=slack)
        print(seconds)


if __name__ == "__main__":
    main()
