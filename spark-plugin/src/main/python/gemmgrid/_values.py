"""Names for what the JVM holds. Lazy steps wait here, and go there in one call when needed."""

from __future__ import annotations

import itertools
import json
import threading
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from gemmgrid._cleanup import Drop, when_unreachable

_PROCESS = uuid.uuid4().hex[:8]
_NUMBERS = itertools.count()
_SENDING = threading.Lock()


class Step(NamedTuple):
    """An operator by its name. An operand is a `Value`, a float or a list of ids."""

    operator: str
    operands: Sequence[object]
    parameters: Mapping[str, str]


class Value:
    """A matrix or a column of ids. The JVM lets go of it when this becomes unreachable."""

    def __init__(self, drop: Drop, step: Step | None = None) -> None:
        self.name = f"{_PROCESS}-{next(_NUMBERS)}"
        self.unsent = step
        when_unreachable(self, drop, self.name)


def send(values: Iterable[Value], apply: Callable[[str], object]) -> None:
    """Gives `apply` the steps behind these values that the JVM lacks, in order, as JSON."""
    with _SENDING:
        steps: dict[Value, Step] = {}
        stack = list(values)
        while stack:
            value = stack[-1]
            if value.unsent is None or value in steps:
                stack.pop()
            elif lacking := [
                operand
                for operand in value.unsent.operands
                if isinstance(operand, Value) and operand.unsent and operand not in steps
            ]:
                stack += lacking
            else:
                steps[value] = value.unsent
        if steps:
            records = [{"result": value, **step._asdict()} for value, step in steps.items()]
            apply(json.dumps(records, default=lambda value: value.name))
            for value in steps:
                value.unsent = None
