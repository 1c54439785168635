"""What ran in a job."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from gemmgrid._timeline import Span, parse, plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from gemmgrid._jvm import Java, Jvm


class ProductReport:
    """What ran in the job that first computed a matrix.

    Of a job with several products, the algorithm, precision and grid are the last one's.
    """

    def __init__(self, jvm: Jvm, java: Java) -> None:
        self._jvm = jvm
        self._java = java

    def algorithm(self) -> str:
        """The algorithm, as the option `algorithm` names it."""
        return str(self._java.algorithm())

    def backend(self) -> str:
        """`cuda` or `cpu`."""
        return str(self._java.backend())

    def device(self) -> str:
        """The name of the first rank's device."""
        return str(self._java.device())

    def precision(self) -> str:
        """The arithmetic, as the option `precision` names it."""
        return str(self._java.precision())

    def steps(self) -> list[str]:
        """The job's operations, in order, with what was fused into each."""
        return list(self._java.steps().toArray())

    def ranks(self) -> int:
        """How many ranks shared the work."""
        return int(self._java.ranks())

    def grid_rows(self) -> int:
        """The rows of the grid of ranks."""
        return int(self._java.gridRows())

    def grid_cols(self) -> int:
        """The columns of the grid of ranks; 1 in any algorithm but SUMMA."""
        return int(self._java.gridCols())

    def fallback_reason(self) -> str | None:
        """Why `backend=auto` took the CPU, if it did."""
        reason: str | None = self._java.fallbackReason().orElse(None)
        return reason

    def bootstraps(self) -> int:
        """How many communicators the Spark application had bootstrapped at the time."""
        return int(self._java.bootstraps())

    def per_rank(self) -> list[RankReport]:
        """What each rank did, in order."""
        return [RankReport(rank) for rank in self._java.perRank().toArray()]

    def hidden_share(self) -> float:
        """`RankReport.hidden_share`, of all ranks together."""
        return float(self._java.hiddenShare())

    def write_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes the timeline for Perfetto or Chrome, on any of Hadoop's file systems."""
        self._jvm.call(lambda: self._java.writeTrace(os.fspath(path)))

    def timeline(self) -> list[Span]:
        """When each step ran. `pandas.DataFrame` makes a table of it."""
        with self._jvm.scratch_file() as file:
            self.write_trace(f"file:{file.as_posix()}")
            return parse(file.read_text("utf-8"))

    def plot_timeline(self, ax: Axes | None = None) -> Axes:
        """Draws the timeline with matplotlib, by default in a new figure: a row for each lane."""
        title = f"{self.algorithm()} in {self.precision()}, {self.hidden_share():.0%} hidden"
        return plot(self.timeline(), title, ax)

    def __repr__(self) -> str:
        return str(self._java.toString())


class RankReport:
    """One rank's work. Its lanes run side by side, and are timed by the device."""

    def __init__(self, java: Java) -> None:
        self._java = java

    def executor_id(self) -> str:
        """The executor that it ran on."""
        return str(self._java.executorId())

    def seconds(self) -> float:
        """The time from the operands' slabs to the result's."""
        return float(self._java.seconds())

    def predicted_seconds(self) -> float:
        """What the cost model makes of `seconds`. The first call runs a simulation."""
        return float(self._java.predictedSeconds())

    def hidden_share(self) -> float:
        """The share of its transfers' time in which its math lane was busy too, from 0 to 1."""
        return float(self._java.hiddenShare())

    def math_seconds(self) -> float:
        """How long the math lane was busy."""
        return float(self._java.mathSeconds())

    def upload_seconds(self) -> float:
        """How long the upload lane was busy."""
        return float(self._java.uploadSeconds())

    def network_seconds(self) -> float:
        """How long the network lane was busy, which includes waiting for other ranks."""
        return float(self._java.networkSeconds())

    def download_seconds(self) -> float:
        """How long the download lane was busy."""
        return float(self._java.downloadSeconds())

    def flops(self) -> float:
        """The floating-point operations of its GEMMs, padding included."""
        return float(self._java.flops())

    def emulated_flops(self) -> float:
        """Those of its `flops` that cuBLAS emulated, under `fp64-emulation`."""
        return float(self._java.emulatedFlops())

    def device_bytes(self) -> int:
        """The device memory that its program took, without persisted matrices."""
        return int(self._java.deviceBytes())

    def graph_replays(self) -> int:
        """How many CUDA graphs it replayed, under `cuda.graphs`."""
        return int(self._java.graphReplays())

    def bytes_uploaded(self) -> int:
        """The bytes from the host to its device."""
        return int(self._java.bytesUploaded())

    def bytes_communicated(self) -> int:
        """The bytes to or from other ranks: of each communication, whichever were more."""
        return int(self._java.bytesCommunicated())

    def bytes_downloaded(self) -> int:
        """The bytes from its device to the host."""
        return int(self._java.bytesDownloaded())

    def __repr__(self) -> str:
        return f"<rank on executor {self.executor_id()}, {self.seconds():.3f} s>"
