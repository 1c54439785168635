"""One local Spark for all tests, with the jar that GEMMGRID_JAR names."""

import os

import numpy as np
import pytest
from pyspark.sql import SparkSession


@pytest.fixture(scope="session", autouse=True)
def spark():
    settings = {
        "spark.jars": os.environ["GEMMGRID_JAR"],
        "spark.gemmgrid.backend": "cpu",
        "spark.sql.extensions": "dev.gemmgrid.sql.GemmGridExtensions",
        # So that arrays of a few megabytes take several batches.
        "spark.driver.maxResultSize": "16m",
        "spark.sql.shuffle.partitions": "2",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    with SparkSession.builder.master("local[4]").config(map=settings).getOrCreate() as session:
        yield session


@pytest.fixture
def whole():
    """Makes arrays of small signed whole numbers, whose products are exact in any order."""
    random = np.random.default_rng(1)
    return lambda *shape: random.integers(-8, 9, shape).astype(np.float64)
