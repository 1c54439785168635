"""Spark on a GPU: one rank, and four executors that share it through NCCL."""

import os
import shutil
import subprocess

import pytest
from pyspark.sql import SparkSession


def has_gpu():
    tool = shutil.which("nvidia-smi")
    return tool and subprocess.run([tool, "-L"], capture_output=True).stdout.startswith(b"GPU")


@pytest.fixture(scope="session", params=[1, 4], ids=["one_rank", "four_ranks"])
def ranks(request):
    if not has_gpu():
        pytest.skip("There is no GPU.")
    return request.param


@pytest.fixture(scope="session", autouse=True)
def spark(ranks):
    settings = {
        "spark.master": "local[4]" if ranks == 1 else f"local-cluster[{ranks},1,4096]",
        "spark.executor.memory": "2g",
        "spark.jars": os.environ["GEMMGRID_JAR"],
        "spark.gemmgrid.backend": "cuda",
        "spark.gemmgrid.ranks": ranks,
        "spark.gemmgrid.test.share-gpu": "true",
        "spark.sql.shuffle.partitions": "4",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    with SparkSession.builder.config(map=settings).getOrCreate() as session:
        yield session
