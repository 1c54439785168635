"""What a job is made of."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pyspark.sql import SparkSession

from gemmgrid import GridMatrix, ProductReport
from whole_jobs.device import Device

Array: TypeAlias = NDArray[Any]
Result: TypeAlias = Any
Run: TypeAlias = Callable[[], Result]

FULL_SIZE = 16384


class CannotRunError(Exception):
    """A job lacks something that is optional, and is skipped."""


@dataclass(frozen=True)
class Bench:
    """The size of the jobs, and the folder that keeps their data between invocations."""

    size: int
    folder: Path

    def scaled(self, count: int) -> int:
        """`count` at the full size, and in proportion at any other."""
        return max(1, count * self.size // FULL_SIZE)

    def kept(self, name: str, compute: Callable[[], Array]) -> Array:
        """An array that is computed once for the folder, such as a check's reference."""
        file = self.folder / f"{name}-{self.size}.npy"
        if not file.exists():
            draft = file.with_name(f"{os.getpid()}-{file.name}")
            np.save(draft, compute())
            draft.rename(file)
        array: Array = np.load(file)
        return array


class Split:
    """Where one run of gemmgrid spends its time."""

    def __init__(self) -> None:
        self._start = time.perf_counter()
        self._pack = 0.0
        self.report: Callable[[], ProductReport] | None = None
        """Called after the clock has stopped, for the rank's time."""

    def packed(self, matrix: GridMatrix) -> GridMatrix:
        """Reads the matrix's sources, and counts the time until now as packing."""
        matrix.num_rows()
        self._pack = time.perf_counter() - self._start
        return matrix

    def result(self, matrix: GridMatrix) -> GridMatrix:
        """As `packed`, for a matrix that ranks will compute."""
        self.report = matrix.report
        return self.packed(matrix)

    def parts(self, seconds: float) -> dict[str, float]:
        """`out` is all that is neither packing nor the slowest rank of the result's job."""
        ranks = self.report().per_rank() if self.report else []
        rank = max((each.seconds() for each in ranks), default=0.0)
        math = max((each.math_seconds() for each in ranks), default=0.0)
        return {
            "pack": self._pack,
            "rank": rank,
            "math lane": math,
            "out": seconds - self._pack - rank,
        }


OurRun: TypeAlias = Callable[[Split], Result]


class Job(ABC):
    """The constructor makes the data. A contender's method sets up, and returns what is timed."""

    name: ClassVar[str]

    def __init__(self, bench: Bench) -> None:
        self.bench = bench

    @abstractmethod
    def ours(self, spark: SparkSession) -> OurRun: ...

    @abstractmethod
    def check(self, result: Result) -> None:
        """Raises unless the result of a run, ours or a peer's, is right."""

    def peers(self, device: Device) -> dict[str, Run]:
        return {}

    def floors(self, device: Device) -> dict[str, Run]:
        """Steps that no contender can leave out. They have no result."""
        return {}


def assert_close(found: Array, wanted: Array, share: float) -> None:
    """No cell is further from the wanted one than this share of the largest."""
    assert found.shape == wanted.shape, f"the shape is {found.shape}, not {wanted.shape}"
    np.testing.assert_allclose(found, wanted, rtol=0, atol=share * np.abs(wanted).max())


def spread(count: int, samples: int = 8) -> Array:
    """Positions from the first to the last."""
    return np.unique(np.linspace(0, count - 1, samples, dtype=np.int64))
