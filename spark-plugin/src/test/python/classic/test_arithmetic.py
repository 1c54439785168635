"""NumPy's arithmetic on classic Spark."""

import numpy as np
import pytest
from arithmetic import A, ArithmeticTests
from expressions import PATHS, failures
from numpy.testing import assert_allclose

from gemmgrid import GridMatrix


class TestArithmetic(ArithmeticTests):
    pass


@pytest.mark.accuracy
@pytest.mark.parametrize("ranks", [1, 4])
@pytest.mark.parametrize("path", PATHS)
def test_random_expressions(spark, path, ranks):
    first = 100 * (10 * ranks + list(PATHS).index(path))
    count = 30 if path == "literals" else 10
    assert "\n".join(failures(spark, "cpu", ranks, path, range(first, first + count))) == ""


def test_steps_whose_scratch_does_not_fit_together_become_jobs(spark):
    assert failures(spark, "cpu", 1, "little memory", range(74, 75)) == []


def test_a_descent_from_numpy_to_numpy_is_one_job_and_few_calls(spark, monkeypatch):
    def descend(x, w):
        for _ in range(50):
            w = w - 0.01 * x.T @ (np.tanh(x @ w) - 1)
        return w

    def jobs():
        return spark._jsc.sc().dagScheduler().numTotalJobs()

    client = spark.sparkContext._gateway._gateway_client
    send, calls, before = client.send_command, [], jobs()

    def record(command, *arguments, **keywords):
        calls.extend([command] if "\napply\n" in command else [])
        return send(command, *arguments, **keywords)

    monkeypatch.setattr(client, "send_command", record)
    found = descend(GridMatrix.from_numpy(A), GridMatrix.from_numpy(np.zeros(3))).to_numpy()
    assert_allclose(found, descend(A, np.zeros((3, 1))))
    assert (jobs() - before, len(calls)) == (1, 1)
