"""Turns a pandas frame's labels into ids, and refuses those that would not come back the same."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gemmgrid._errors import GemmGridError

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import DataFrame

_LONG = np.iinfo(np.int64)
_ALWAYS_EXACT = ("integer", "string", "floating", "boolean")


class Labels(NamedTuple):
    """A frame's labels. None stands for those that count from 0."""

    rows: pd.Index | None
    cols: pd.Index | None


def ids_of(index: pd.Index, axis: str) -> pd.Index | None:
    import pandas as pd

    if index.nlevels > 1:
        raise GemmGridError(f"The frame's {axis} cannot have {index.nlevels} levels, only one.")
    if isinstance(index, pd.CategoricalIndex):
        index = pd.Index(np.asarray(index))
    if index.hasnans:
        raise GemmGridError(f"A label is missing in the frame's {axis}.")
    kind = index.inferred_type
    if kind.startswith("mixed") or kind in ("interval", "period"):
        raise GemmGridError(
            f"The labels of the frame's {axis} are {kind}, but ids need one type "
            "that Spark can order. Convert them, as with astype(str)."
        )
    if index.empty or (kind == "integer" and index.equals(pd.RangeIndex(len(index)))):
        return None
    if obstacle := _obstacle(index):
        raise GemmGridError(f"The labels of the frame's {axis} cannot be ids: {obstacle}")
    return index.astype(np.int64) if kind == "integer" else index


def require_kept(index: pd.Index, ids: DataFrame) -> None:
    """Spark moves a time that its zone's clocks skip, and rounds a long decimal."""
    if index.inferred_type in _ALWAYS_EXACT:
        return
    for label, (kept,) in zip(index, ids.collect(), strict=True):
        if label != kept:
            raise GemmGridError(
                f"The frame's labels cannot be ids: Spark would turn {label} into {kept}. "
                "Convert them, as with astype(str)."
            )


def _obstacle(index: pd.Index) -> str | None:
    kind = index.inferred_type
    if kind == "integer" and not _LONG.min <= int(index.min()) <= int(index.max()) <= _LONG.max:
        return "Spark's whole numbers end at 2**63 - 1. Convert them with astype(str)."
    if getattr(index, "tz", None) or (kind == "datetime" and any(time.tzinfo for time in index)):
        return "Spark's times keep no time zone. Drop it with tz_convert(None)."
    if kind in ("datetime64", "timedelta64") and not index.equals(index.floor("us")):
        return "Spark's times keep no nanoseconds. Convert them with astype('int64')."
    return None
