"""NumPy's arithmetic on Spark Connect."""

import numpy as np
import pytest
from arithmetic import ArithmeticTests
from expressions import failures

from gemmgrid import GridMatrix


class TestArithmetic(ArithmeticTests):
    pass


@pytest.mark.parametrize(("path", "ranks", "first"), [("literals", 1, 0), ("slabs", 2, 100)])
def test_random_expressions(spark, path, ranks, first):
    assert "\n".join(failures(spark, "cpu", ranks, path, range(first, first + 6))) == ""


def test_a_loop_that_persists_each_step_stays_bounded(server, other_session):
    shape, steps = (500, 500), 36
    size = 500 * 500 * 8
    before = server.stored_bytes()
    total = GridMatrix.full(other_session, *shape, 0)
    for _ in range(steps):
        total = (total + np.ones(shape)).persist()
    assert total.min().item() == steps
    server.wait_until(lambda: size <= server.stored_bytes() < before + 20 * size)
