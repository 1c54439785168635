"""Solvers and decompositions on classic Spark."""

from solvers import SolverAccuracyTests, SolverApiTests


class TestSolvers(SolverApiTests):
    pass


class TestAccuracy(SolverAccuracyTests):
    pass
