"""The random expressions on a GPU: one rank, and four executors that share it through NCCL."""

import os
import shutil
import subprocess
from pathlib import Path

import expressions
import pyspark
import pytest


def has_gpu():
    tool = shutil.which("nvidia-smi")
    return tool and subprocess.run([tool, "-L"], capture_output=True).stdout.startswith(b"GPU")


@pytest.mark.skipif(not has_gpu(), reason="There is no GPU.")
@pytest.mark.parametrize(("master", "ranks"), [("local[4]", 1), ("local-cluster[4,1,4096]", 4)])
def test_random_expressions(master, ranks):
    home, jar = Path(pyspark.__file__).parent, os.environ["GEMMGRID_JAR"]
    command = [
        home / "bin/spark-submit",
        *("--master", master, "--jars", jar, "--py-files", jar),
        *("--conf", "spark.gemmgrid.test.share-gpu=true"),
        *(expressions.__file__, "cuda", str(ranks), "50"),
    ]
    variables = os.environ | {"SPARK_HOME": str(home), "SPARK_SCALA_VERSION": "2.13"}
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr[-4000:]
