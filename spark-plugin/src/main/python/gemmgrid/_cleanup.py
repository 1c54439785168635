"""Frees what Spark holds for a Python object, once that is unreachable."""

import contextlib
import functools
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, TypeAlias

Drop: TypeAlias = Callable[[str], object]
"""Frees what has these names, which are joined by commas."""


def when_unreachable(owner: object, drop: Drop, name: str) -> None:
    """`drop` runs on a thread of its own, since a finalizer may run amid a call to Spark."""
    finalizer: Any = weakref.finalize(owner, _pending().put, (drop, name))
    finalizer.atexit = False


@functools.cache
def _pending() -> SimpleQueue[tuple[Drop, str]]:
    queue: SimpleQueue[tuple[Drop, str]] = SimpleQueue()

    def drop_some() -> None:
        names: dict[Drop, list[str]] = defaultdict(list)
        while not names or not queue.empty():
            drop, name = queue.get()
            names[drop].append(name)
        for drop, batch in names.items():
            with contextlib.suppress(Exception):
                drop(",".join(batch))

    def drop_all() -> None:
        while True:
            drop_some()

    threading.Thread(target=drop_all, name="gemmgrid-closer", daemon=True).start()
    return queue
