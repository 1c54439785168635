"""Times the jobs of one contender. Each has a process, and for a time the machine, to itself."""

import argparse
import gc
import importlib
import json
import pkgutil
import statistics
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field

from pyspark.sql import SparkSession

from whole_jobs import topics
from whole_jobs.device import CORES, Device, Gpu
from whole_jobs.job import Bench, CannotRunError, Job, Run, Split

PEERS = "peers"
# By their executors, which each have a JVM and share the cores and the GPU.
DEPLOYMENTS = {"local": 0, "executor": 1, "four-executors": 4}
EXECUTOR_START_SECONDS = 120


@dataclass
class Line:
    """`who` is a deployment, a peer, or a floor."""

    job: str
    who: str
    warmups: int
    is_floor: bool = False
    runs: list[float] = field(default_factory=list)
    parts: list[dict[str, float]] = field(default_factory=list)
    skipped: str = ""
    failed: str = ""

    @property
    def median(self) -> float:
        return statistics.median(self.runs[self.warmups :])

    @property
    def split(self) -> str:
        warm = self.parts[self.warmups :]
        names = warm[0] if warm else {}
        return ", ".join(f"{n} {statistics.median(each[n] for each in warm):.3f}" for n in names)

    def __str__(self) -> str:
        runs = [f"({s:.3f})" if n < self.warmups else f"{s:.3f}" for n, s in enumerate(self.runs)]
        words = self.failed or self.skipped or self.split
        return f"{self.job}, {self.who}: {' '.join(runs)}  {words}"


def known_jobs() -> dict[str, type[Job]]:
    modules = [
        importlib.import_module(f"{topics.__name__}.{each.name}")
        for each in pkgutil.iter_modules(topics.__path__)
    ]
    classes = [each for module in modules for each in vars(module).values()]
    return {
        each.name: each
        for each in classes
        if isinstance(each, type) and issubclass(each, Job) and "name" in vars(each)
    }


class Contest:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        self._settings: dict[str, str] = dict(each.split("=", 1) for each in arguments.conf)

    def run(self, who: str) -> None:
        bench, kinds = Bench(self._arguments.size, self._arguments.data), known_jobs()
        # The data is made while Spark or PyTorch starts.
        with ThreadPoolExecutor(1) as maker:
            jobs = {name: maker.submit(kinds[name], bench) for name in self._arguments.jobs}
            contender = self._device() if who == PEERS else self._session(who)
        for name in list(jobs):
            with self._line(name, who) as line:
                job = jobs.pop(name).result()
                if isinstance(contender, Device):
                    self._time_others(job, contender)
                else:
                    self._time_ours(job, contender, line)
        if isinstance(contender, SparkSession):
            contender.stop()

    def _device(self) -> Device:
        return Gpu() if self._settings["spark.gemmgrid.backend"] == "cuda" else Device()

    def _session(self, deployment: str) -> SparkSession:
        # The heap must not shrink when garbage is collected between runs.
        keep_heap = "-XX:MaxHeapFreeRatio=100"
        settings = {
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "ERROR",
            "spark.driver.extraJavaOptions": keep_heap,
            "spark.executor.extraJavaOptions": keep_heap,
            **self._settings,
            "spark.master": f"local[{CORES}]",
        }
        executors = DEPLOYMENTS[deployment]
        if executors:
            heap = int(settings["spark.driver.memory"].removesuffix("m")) // executors
            cores = max(1, CORES // executors)
            settings["spark.master"] = f"local-cluster[{executors},{cores},{heap}]"
            settings["spark.executor.memory"] = f"{heap}m"
            settings["spark.gemmgrid.test.share-gpu"] = str(executors > 1).lower()
            # Less than the largest array that passes through it.
            settings["spark.driver.memory"] = "3g"
        spark = SparkSession.builder.appName("Whole jobs").config(map=dict(settings)).getOrCreate()
        deadline = time.monotonic() + EXECUTOR_START_SECONDS
        context = spark.sparkContext._jsc.sc()
        # The driver has a block manager too.
        while context.getExecutorMemoryStatus().size() <= executors:
            if time.monotonic() > deadline:
                raise TimeoutError("The executors did not start.")
            time.sleep(0.05)
        return spark

    def _time_ours(self, job: Job, spark: SparkSession, line: Line) -> None:
        run = job.ours(spark)

        def once() -> float:
            # A DataFrame holds its slabs until it is collected, and they go in the background.
            gc.collect()
            spark.sparkContext._gateway.jvm.System.gc()  # type: ignore[union-attr]
            time.sleep(0.1)
            split, start = Split(), time.perf_counter()
            result = run(split)
            seconds = time.perf_counter() - start
            line.parts.append(split.parts(seconds))
            job.check(result)
            return seconds

        try:
            self._repeat(line, once)
        finally:
            spark.catalog.clearCache()

    def _time_others(self, job: Job, device: Device) -> None:
        def time_all(runs: dict[str, Run], are_floors: bool) -> None:
            for who, run in runs.items():

                def once(run: Run = run) -> float:
                    start = time.perf_counter()
                    result = run()
                    seconds = time.perf_counter() - start
                    if not are_floors:
                        job.check(result)
                    return seconds

                with self._line(job.name, who) as line:
                    line.is_floor = are_floors
                    # Nothing here is compiled as it runs.
                    line.warmups = min(line.warmups, 1)
                    self._repeat(line, once)

        time_all(job.peers(device), are_floors=False)
        time_all(job.floors(device), are_floors=True)
        if device.is_gpu:
            device.library.cuda.empty_cache()

    def _repeat(self, line: Line, once: Callable[[], float]) -> None:
        for _ in range(line.warmups + self._arguments.repeats):
            line.runs.append(once())

    @contextmanager
    def _line(self, job: str, who: str) -> Iterator[Line]:
        """Records the line, if it has anything to say. A failure ends only this line."""
        line = Line(job, who, self._arguments.warmups)
        try:
            yield line
        except CannotRunError as reason:
            line.skipped = f"skipped: {reason}"
        except Exception as failure:
            traceback.print_exc(limit=-3)
            words = " ".join(str(failure).split())
            line.failed = f"failed: {type(failure).__name__}: {words:.240}"
        if line.runs or line.skipped or line.failed:
            print(line, file=sys.stderr, flush=True)
            with self._arguments.results.open("a") as results:
                print(json.dumps(asdict(line)), file=results)
