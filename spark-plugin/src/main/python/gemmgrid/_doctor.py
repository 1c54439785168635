"""Says whether a cluster is fit for gemmgrid."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gemmgrid._arguments import OptionValue
from gemmgrid._arguments import options as spelled
from gemmgrid._sessions import backend_for

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def doctor(session: SparkSession | None = None, **options: OptionValue) -> DoctorReport:
    """Examines a session's cluster, by default the active one's.

    It reads each executor's GPUs, libraries and links, and Spark's settings, and then checks a
    small product by every algorithm. What is broken is in the report, and is not raised.

    The options are `backend`, `ranks`, `memory_limit`, `nccl_sms` and `timeout`.
    """
    return DoctorReport(*backend_for(session).examine(spelled(None, None, options)))


class DoctorReport:
    """What `doctor` found. It prints as the whole report, whose wording may change."""

    def __init__(self, problems: list[str], warnings: list[str], text: str) -> None:
        self._problems = problems
        self._warnings = warnings
        self._text = text

    def healthy(self) -> bool:
        """Whether there are no `problems`."""
        return not self._problems

    def problems(self) -> list[str]:
        """What makes products fail, or keeps them off a GPU that is there, each with its remedy."""
        return list(self._problems)

    def warnings(self) -> list[str]:
        """What makes products slower, or rules out an algorithm, each with its remedy."""
        return list(self._warnings)

    def __repr__(self) -> str:
        return self._text
