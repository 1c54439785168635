"""The benchmark's peer: the product of two Parquet files by mapInArrow, as fast as we can make it.

The driver reads B with PyArrow on all cores, straight into one copy on the device that all workers
share. Spark then streams A through those workers. This needs one machine and a B that fits the
device; on a cluster, every machine would have to load B for itself.

Each run adds a line to the results: the seconds for B, the seconds for A, then the selected fields
of every row of the product.
"""

import argparse
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.parquet as pq
from pyspark.sql import SparkSession

import peer_devices
from peer_devices import Device, DeviceRows, SharedMatrix, device_for, rows_of

# Enough rows that a GPU's time goes to arithmetic and not to reading B, and few enough that the
# JVM and its worker overlap.
BATCH_ROWS = 128

SETTINGS = {
    "spark.python.worker.reuse": "true",
    "spark.python.unix.domain.socket.enabled": "true",
    # The default of 4,096 long rows is far larger than any cache.
    "spark.sql.parquet.columnarReaderBatchSize": "8",
    "spark.sql.execution.arrow.maxRecordsPerBatch": str(BATCH_ROWS),
    "spark.sql.execution.pandas.udf.buffer.size": str(1 << 20),
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
}


def load(folder: Path, device: Device, target: DeviceRows) -> None:
    """Reads `(id, values)` files into the rows of `target` that the ids name."""

    def load_file(path: Path) -> None:
        for batch in pq.ParquetFile(path, memory_map=True).iter_batches(
            BATCH_ROWS // 4, use_threads=False
        ):
            target[batch.column("id").to_numpy()] = device.upload(rows_of(batch))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(load_file, folder.glob("*.parquet")))
    device.synchronize()


def start_spark(settings: list[str]) -> SparkSession:
    os.environ["PYSPARK_PYTHON"] = sys.executable
    builder = SparkSession.builder.appName("mapInArrow peer")
    for key, value in [*SETTINGS.items(), *(setting.split("=", 1) for setting in settings)]:
        builder = builder.config(key, value)
    spark = builder.getOrCreate()
    spark.sparkContext.addPyFile(peer_devices.__file__)
    return spark


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("left", type=Path)
    parser.add_argument("right", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--size", type=int, required=True)
    parser.add_argument("--runs", type=int, required=True)
    parser.add_argument("--backend", choices=["cuda", "cpu"], required=True)
    parser.add_argument("--select", action="append", required=True, metavar="SQL")
    parser.add_argument("--conf", action="append", default=[], metavar="KEY=VALUE")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    with start_spark(arguments.conf) as spark, arguments.results.open("w") as results:
        device = device_for(arguments.backend)
        right, handle = device.share(arguments.size, arguments.results.parent)
        shared = SharedMatrix(arguments.backend, arguments.size, handle)
        for _ in range(arguments.runs):
            right.fill(0)  # A run that used the last one's copy would be wrong.
            device.synchronize()
            start = time.perf_counter()
            load(arguments.right, device, right)
            loaded = time.perf_counter()
            left = spark.read.parquet(str(arguments.left))
            product = left.mapInArrow(shared.multiply, left.schema)
            samples = product.selectExpr(*arguments.select).collect()
            streamed = time.perf_counter()
            fields = (field for sample in samples for field in sample)
            print(loaded - start, streamed - loaded, *fields, file=results)


if __name__ == "__main__":
    main()
