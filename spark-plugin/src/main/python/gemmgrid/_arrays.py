"""Moves arrays to and from the JVM, a chunk at a time.

Py4J sends bytes as text, so a chunk goes through a temporary file, as in PySpark's `parallelize`.
Only under `spark.io.encryption.enabled`, which forbids plain files, does it go through Py4J.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gemmgrid._backend import Floats
from gemmgrid._jvm import Java, Jvm
from gemmgrid._local import zeros

_CHUNK_BYTES = 8 << 20


def send(jvm: Jvm, cells: Floats) -> Java:
    """Copies the cells into an `ArrayImport`."""
    rows, cols = cells.shape
    target = jvm.bridge.startImport(
        jvm.session._jsparkSession, rows, cols, cells.dtype == np.float32
    )
    step = max(1, _CHUNK_BYTES // (max(1, cols) * cells.itemsize))
    with jvm.scratch_file() as file:
        for first in range(0, rows, step):
            chunk = np.ascontiguousarray(cells[first : first + step])
            if _may_use_files(jvm):
                chunk.tofile(file)
                target.appendFile(str(file), len(chunk))
            else:
                target.append(chunk.tobytes(), len(chunk))
    return target


def receive(jvm: Jvm, matrix: Java, shape: tuple[int, int]) -> Floats:
    """A matrix's top left corner, from an `ArrayExport`, which describes the batches."""
    source = jvm.bridge.startExport(matrix, *shape)
    try:
        transposed = source.transposed()
        result = zeros(shape, np.dtype(np.float32 if source.single() else np.float64), transposed)
        rows = result.T if transposed else result
        width = rows.shape[1]
        for batch in _batches(jvm, source):
            count = len(batch) // (8 + width * rows.itemsize)
            places = np.frombuffer(batch, np.int64, count)
            rows[places] = np.frombuffer(batch, rows.dtype, offset=8 * count).reshape(count, width)
        return result
    finally:
        source.close()


def _batches(jvm: Jvm, source: Java) -> Iterator[bytes]:
    with jvm.scratch_file() as file:
        while True:
            if _may_use_files(jvm):
                source.nextToFile(str(file))
                batch = file.read_bytes()
                file.unlink()
            else:
                batch = source.next()
            if not batch:
                return
            yield batch


def _may_use_files(jvm: Jvm) -> bool:
    return not jvm.session.sparkContext._encryption_enabled
