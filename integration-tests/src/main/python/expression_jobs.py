"""Times whole expressions from PySpark, each beside a peer whose data is on the device already.

The peer is PyTorch on a GPU, and NumPy on the CPU. Every result of ours must be close to the
peer's. Each run adds a line to the results: the job, who ran it, the seconds and what ran.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pyspark.sql import SparkSession

from gemmgrid import GridMatrix

Floats: TypeAlias = NDArray[np.float32]
Tensor: TypeAlias = Any
"""A matrix of any of the three libraries."""

COLUMNS = 1024
STEPS = 20
KEY_COLUMNS = 128
# The peer's scores of so many queries take 1.6 GB against 200,000 keys.
CHUNK_ROWS = 4096


class Peer:
    """PyTorch or NumPy, which spell nearly all of these jobs alike."""

    def __init__(self, *, on_gpu: bool) -> None:
        self.on_gpu = on_gpu
        self.library: Any = np
        if on_gpu:
            import torch

            self.library = torch

    def upload(self, rows: Floats) -> Tensor:
        return self.library.from_numpy(rows).cuda() if self.on_gpu else rows

    def download(self, result: Tensor) -> Floats:
        rows: Floats = result.cpu().numpy() if self.on_gpu else result
        return rows

    def sigmoid(self, z: Tensor) -> Tensor:
        return z.sigmoid() if self.on_gpu else 1 / (1 + np.exp(-z))

    def covariance(self, x: Tensor) -> Tensor:
        return self.library.cov(x.double().T).float() if self.on_gpu else np.cov(x.T)

    def narrowed(self, x: Tensor) -> Tensor:
        return x.bfloat16() if self.on_gpu else x


@dataclass(frozen=True)
class Job:
    """`tolerance` is a share of the result's largest cell."""

    name: str
    ours: Callable[[], GridMatrix]
    theirs: Callable[[], Tensor]
    tolerance: float = 1e-4


def signed(rows: int, cols: int, seed: int) -> Floats:
    cells = np.random.default_rng(seed).random((rows, cols), dtype=np.float32)
    cells -= np.float32(0.5)
    return cells


def descend(
    x: Tensor,
    y: Tensor,
    w: Tensor,
    sigmoid: Callable[[Tensor], Tensor],
    keep: Callable[[Tensor], Tensor] = lambda w: w,
) -> Tensor:
    rate = 1 / x.shape[0]
    for _ in range(STEPS):
        w = keep(w - rate * (x.T @ (sigmoid(x @ w) - y)))
    return w


def jobs_on_a_table(peer: Peer, rows: int) -> Iterator[Job]:
    cells = signed(rows, COLUMNS, seed=1)
    labels = (cells[:, :1] > cells[:, 1:2]).astype(np.float32)
    zeros = np.zeros((COLUMNS, 1), np.float32)
    x, y = (GridMatrix.from_numpy(each).persist() for each in (cells, labels))
    their_x, their_y, their_zeros = map(peer.upload, (cells, labels, zeros))

    def their_descent() -> Tensor:
        return descend(their_x, their_y, their_zeros, peer.sigmoid)

    yield Job("covariance", x.covariance, lambda: peer.covariance(their_x))
    yield Job(
        "lazy descent",
        lambda: descend(x, y, GridMatrix.from_numpy(zeros), GridMatrix.sigmoid),
        their_descent,
    )
    yield Job(
        "persisted descent",
        lambda: descend(x, y, GridMatrix.from_numpy(zeros), GridMatrix.sigmoid, GridMatrix.persist),
        their_descent,
    )
    library = peer.library
    yield Job(
        "column sums",
        lambda: (x * x + 1).log().tanh().sum(axis=0),
        lambda: library.tanh(library.log(their_x * their_x + 1)).sum(axis=0),
        # NumPy adds floats up one row after another.
        tolerance=1e-4 if peer.on_gpu else 1e-2,
    )
    yield Job("one read", lambda: x.max(axis=0), lambda: library.amax(their_x, axis=0))
    x.close()


def other_jobs(peer: Peer, keys: int) -> Iterator[Job]:
    left, right = (signed(keys, KEY_COLUMNS, seed) for seed in (2, 3))
    q, k = (GridMatrix.from_numpy(each).persist() for each in (left, right))
    their_q, their_k = (peer.narrowed(peer.upload(each)) for each in (left, right))
    library = peer.library

    def their_row_sums() -> Tensor:
        chunks = (their_q[first : first + CHUNK_ROWS] for first in range(0, keys, CHUNK_ROWS))
        sums = [library.exp(rows @ their_k.T).sum(axis=1, dtype=library.float32) for rows in chunks]
        return library.concatenate(sums)

    options = {"precision": "bf16", "memory.limit": "8g"}
    yield Job(
        "row sums", lambda: q.multiply(k.T, **options).exp().sum(axis=1), their_row_sums, 1e-2
    )
    small = signed(64, 64, seed=4)
    yield Job(
        "64 x 64 product",
        lambda: GridMatrix.from_numpy(small) @ GridMatrix.from_numpy(small),
        lambda: peer.upload(small) @ peer.upload(small),
    )


def take_turns(job: Job, peer: Peer, runs: int) -> Iterator[tuple[str, float, str]]:
    """Who ran, the seconds until the result was a NumPy array, and a note."""
    for _ in range(runs):
        start = time.perf_counter()
        wanted = peer.download(job.theirs())
        yield "peer", time.perf_counter() - start, peer.library.__name__

        start = time.perf_counter()
        result = job.ours()
        found = result.to_numpy()
        seconds = time.perf_counter() - start
        bound = job.tolerance * np.abs(wanted).max()
        np.testing.assert_allclose(found.ravel(), wanted.ravel(), rtol=0, atol=bound)
        report = result.report()
        rank = max(report.per_rank(), key=lambda each: each.seconds())
        yield (
            "gemmgrid",
            seconds,
            (
                f"{report.ranks()} x {report.device()}, {len(report.steps())} steps; last job: "
                f"rank {rank.seconds():.4f}, math {rank.math_seconds():.4f}, "
                f"{rank.device_bytes() / 2**30:.1f} GiB"
            ),
        )


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("results", type=Path)
    for flag in ("--rows", "--keys", "--runs"):
        parser.add_argument(flag, type=int, required=True)
    parser.add_argument("--only", default="", help="the jobs with this in their name")
    parser.add_argument("--conf", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    settings = {"spark.ui.showConsoleProgress": "false", "spark.log.level": "ERROR"}
    settings.update(setting.split("=", 1) for setting in arguments.conf)
    peer = Peer(on_gpu=settings["spark.gemmgrid.backend"] == "cuda")

    builder = SparkSession.builder.appName("Expressions").config(map=dict(settings))
    with builder.getOrCreate(), arguments.results.open("w", buffering=1) as results:
        for jobs in jobs_on_a_table(peer, arguments.rows), other_jobs(peer, arguments.keys):
            for job in jobs:
                for run in take_turns(job, peer, arguments.runs * (arguments.only in job.name)):
                    print(job.name, *run, sep="\t", file=results)


if __name__ == "__main__":
    main()
