"""The class that everything starts from."""

from __future__ import annotations

import html
import os
from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias, cast, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gemmgrid._arguments import OptionValue, instance, options, real, whole
from gemmgrid._backend import Floats, MatrixHandle, is_connect
from gemmgrid._decompositions import Pca, Svd
from gemmgrid._enums import Direction, Metric, choose
from gemmgrid._errors import GemmGridError
from gemmgrid._local import cells_of, is_pandas, labelled_cells_of
from gemmgrid._report import ProductReport
from gemmgrid._search import Search
from gemmgrid._sessions import backend_for, data_frame

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.mllib.linalg.distributed import (
        BlockMatrix,
        CoordinateMatrix,
        IndexedRowMatrix,
        RowMatrix,
    )
    from pyspark.sql import DataFrame, SparkSession

Operand: TypeAlias = "GridMatrix | NDArray[Any] | pd.DataFrame | pd.Series"


class GridMatrix:
    """A distributed matrix. It is immutable, and any number of threads may use it.

    >>> x = GridMatrix.from_rows(docs, "id", "embedding")
    >>> (x.T @ x).to_numpy()

    Building an expression starts nothing. `shape` and `explain` may read the sources, once, but
    never multiply. `persist` and the `to_` methods compute before they return, so errors surface
    there, as a `GemmGridError`; later calls reuse the result.

    Each axis has positions, or ids that survive every operation. On the summed axis, ids meet ids
    by value. An operand may also be a NumPy array or a pandas frame.
    """

    # NumPy and pandas then leave `array @ matrix` and `2.0 * matrix` to this class.
    __array_ufunc__ = None
    __pandas_priority__ = 5000

    def __init__(self, handle: MatrixHandle) -> None:
        """Not for users, who start from `from_rows`, `from_numpy`, `read` and the like."""
        if not isinstance(handle, MatrixHandle):
            raise TypeError("Make a matrix with GridMatrix.from_rows, from_numpy, read and so on.")
        self._open: MatrixHandle | None = handle
        self._shape: tuple[int, int] | None = None

    # In

    @overload
    @staticmethod
    def from_rows(data: DataFrame, values: str | Sequence[str], /) -> GridMatrix: ...

    @overload
    @staticmethod
    def from_rows(
        data: DataFrame, id_column: str | None = None, values: str | Sequence[str] = ...
    ) -> GridMatrix: ...

    @staticmethod
    def from_rows(
        data: DataFrame,
        id_column: str | Sequence[str] | None = None,
        values: str | Sequence[str] | None = None,
    ) -> GridMatrix:
        """A matrix with a row for each row of a Spark DataFrame.

        Call it as `from_rows(data, "id", values)`, or as `from_rows(data, values)` to count rows
        by position. `values` names a column of arrays or vectors, or lists numeric columns, whose
        names become the column ids.
        """
        backend = backend_for(data_frame("data", data).sparkSession)
        if values is None:
            id_column, values = None, id_column
        if values is None:
            raise TypeError("from_rows needs the column, or the columns, that hold the values.")
        names = [values] if isinstance(values, str) else list(values)
        return GridMatrix(
            backend.from_rows(
                data,
                None if id_column is None else instance("id_column", id_column, str),
                [instance("A column's name", name, str) for name in names],
            )
        )

    @staticmethod
    def from_entries(
        data: DataFrame, row_column: str, col_column: str, value_column: str
    ) -> GridMatrix:
        """A matrix of (row id, column id, value). Repeats are summed, and other cells are zero."""
        backend = backend_for(data_frame("data", data).sparkSession)
        names = (row_column, col_column, value_column)
        return GridMatrix(
            backend.from_entries(data, *(instance("A column's name", name, str) for name in names))
        )

    @staticmethod
    def from_numpy(array: ArrayLike, session: SparkSession | None = None) -> GridMatrix:
        """A copy of an array, by default on the active session. One dimension makes a column.

        Floats of up to 32 bits become float32, and all other real numbers float64.
        """
        return GridMatrix(backend_for(session).from_array(cells_of(array), None))

    @staticmethod
    def from_pandas(
        data: pd.DataFrame | pd.Series, session: SparkSession | None = None
    ) -> GridMatrix:
        """A copy of a numeric frame, with its index and columns as ids. A Series makes a column.

        It meets other ids by value, and an array in its own order, in which it also comes back.
        """
        return GridMatrix(backend_for(session).from_array(*labelled_cells_of(data)))

    @staticmethod
    def of(session: SparkSession, rows: ArrayLike) -> GridMatrix:
        """A copy of a list of rows; otherwise as `from_numpy`."""
        return GridMatrix.from_numpy(rows, session)

    @staticmethod
    def random(session: SparkSession, num_rows: int, num_cols: int, seed: int) -> GridMatrix:
        """Doubles, uniform in [-1, 1). One seed gives one matrix on any cluster."""
        shape = whole("num_rows", num_rows), whole("num_cols", num_cols)
        return GridMatrix(backend_for(session).random(*shape, whole("seed", seed)))

    @staticmethod
    def read(
        session: SparkSession, path: str | os.PathLike[str], **options: OptionValue
    ) -> GridMatrix:
        """The matrix in Matrix Market, CSV, TSV, NumPy or Parquet files, or in a table's folder.

        The options are `header`, `id_column`, `columns`, `delimiter`, `decimal`, `encoding`,
        `skip_lines` and `missing`. Those not given are worked out, and `explain` shows how.

        Local Parquet files may be read by each job that uses them. Call `persist` before you
        replace them.
        """
        return GridMatrix(backend_for(session).read(os.fspath(path))).option(**options)

    @staticmethod
    def from_block_matrix(matrix: BlockMatrix) -> GridMatrix:
        """MLlib's matrix, with its shape. The size of its blocks does not matter."""
        return GridMatrix(backend_for(None).from_mllib("BlockMatrix", matrix))

    @staticmethod
    def from_indexed_row_matrix(matrix: IndexedRowMatrix) -> GridMatrix:
        """MLlib's matrix, with its shape. An index without a row stands for zeros."""
        return GridMatrix(backend_for(None).from_mllib("IndexedRowMatrix", matrix))

    @staticmethod
    def from_row_matrix(matrix: RowMatrix) -> GridMatrix:
        """MLlib's matrix, whose rows count by position from 0."""
        return GridMatrix(backend_for(None).from_mllib("RowMatrix", matrix))

    @staticmethod
    def from_coordinate_matrix(matrix: CoordinateMatrix) -> GridMatrix:
        """MLlib's matrix, with its shape. Repeated entries are summed."""
        return GridMatrix(backend_for(None).from_mllib("CoordinateMatrix", matrix))

    # Shape

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns: those that are present, or as many as were declared."""
        handle = self._handle
        if self._shape is None:
            self._shape = handle.shape()
        return self._shape

    def num_rows(self) -> int:
        """The first number of `shape`."""
        return self.shape[0]

    def num_cols(self) -> int:
        """The second number of `shape`."""
        return self.shape[1]

    def with_shape(self, num_rows: int, num_cols: int) -> GridMatrix:
        """With a declared shape. Whole-number ids become indices, and absent ones are zeros."""
        return self._derive("with_shape", whole("num_rows", num_rows), whole("num_cols", num_cols))

    def row_ids(self) -> list[Any]:
        """The row ids in the order of `to_numpy`: ascending, but names and labels as given."""
        return list(self._handle.row_ids())

    def col_ids(self) -> list[Any]:
        """The column ids, in the order of a row's values."""
        return list(self._handle.col_ids())

    def transpose(self) -> GridMatrix:
        """The transpose. It shares this matrix's data, and costs a product nothing."""
        return self._derive("transpose")

    @property
    def T(self) -> GridMatrix:  # noqa: N802
        """The transpose."""
        return self.transpose()

    # Arithmetic

    def multiply(self, right: Operand, **options: OptionValue) -> GridMatrix:
        """The matrix product, `self @ right`. A 1-D operand is a column."""
        return self._derive("multiply", self._operand(right)._handle).option(**options)

    def add(self, other: Operand) -> GridMatrix:
        """The sum. A matrix of one row, or a 1-D operand, is added to every row of the other."""
        return self._derive("add", self._row_operand(other)._handle)

    def subtract(self, other: Operand) -> GridMatrix:
        """The difference; otherwise as `add`."""
        return self._derive("subtract", self._row_operand(other)._handle)

    def scale(self, factor: float) -> GridMatrix:
        """Each cell times a factor."""
        return self._derive("scale", real("factor", factor))

    def relu(self) -> GridMatrix:
        """Each cell, or zero where it is negative."""
        return self._derive("relu")

    def gelu(self) -> GridMatrix:
        """The GELU of each cell, in its tanh form."""
        return self._derive("gelu")

    def relu_backward(self, pre_activation: Operand) -> GridMatrix:
        """With this as the gradient of `pre_activation.relu()`, that of `pre_activation`."""
        return self._derive("relu_backward", self._operand(pre_activation)._handle)

    def gelu_backward(self, pre_activation: Operand) -> GridMatrix:
        """With this as the gradient of `pre_activation.gelu()`, that of `pre_activation`."""
        return self._derive("gelu_backward", self._operand(pre_activation)._handle)

    def bias_gradient(self) -> GridMatrix:
        """With this as the gradient of `x + bias`, that of the bias: one row of column sums."""
        return self._derive("bias_gradient")

    def norm(self) -> float:
        """The Frobenius norm. It computes this matrix first."""
        return self._handle.norm()

    def __matmul__(self, right: Operand) -> GridMatrix:
        return self.multiply(right)

    def __rmatmul__(self, left: Operand) -> GridMatrix:
        return self._row_operand(left).multiply(self)

    def __add__(self, other: Operand) -> GridMatrix:
        return self.add(other)

    def __radd__(self, other: Operand) -> GridMatrix:
        return self.add(other)

    def __sub__(self, other: Operand) -> GridMatrix:
        return self.subtract(other)

    def __rsub__(self, other: Operand) -> GridMatrix:
        return self._row_operand(other).subtract(self)

    def __neg__(self) -> GridMatrix:
        return self.scale(-1)

    def __mul__(self, factor: float) -> GridMatrix:
        if not isinstance(cast(object, factor), Real):
            raise TypeError(
                f"* takes a number, not {type(factor).__name__}. For the matrix product, use @."
            )
        return self.scale(factor)

    def __rmul__(self, factor: float) -> GridMatrix:
        return self.__mul__(factor)

    def __truediv__(self, divisor: float) -> GridMatrix:
        return self.scale(1 / real("The divisor", divisor))

    # Statistics

    def fill_missing(self, direction: Direction | str) -> GridMatrix:
        """Each NaN replaced by the mean of the rest of its row or column, or 0 if all are NaN."""
        return self._derive("fill_missing", choose(Direction, direction))

    def center(self, direction: Direction | str) -> GridMatrix:
        """Each row or column less its mean."""
        return self._derive("center", choose(Direction, direction))

    def normalize(self, direction: Direction | str) -> GridMatrix:
        """Each row or column over its Euclidean length. One of zeros stays zero."""
        return self._derive("normalize", choose(Direction, direction))

    def gram(self, **options: OptionValue) -> GridMatrix:
        """X'X, with a product's options. Floats are summed in FP64 unless `precision` is given."""
        return self._derive("gram").option(**options)

    def covariance(self, **options: OptionValue) -> GridMatrix:
        """The sample covariance between columns, over n - 1; otherwise as `gram`."""
        return self._derive("covariance").option(**options)

    def correlation(self, **options: OptionValue) -> GridMatrix:
        """Pearson's correlation between columns, NaN for a constant one; otherwise as `gram`."""
        return self._derive("correlation").option(**options)

    def pca(self, k: int) -> Pca:
        """Computes the first k principal components. Rows are samples."""
        components, scores, mean, variances, ratios = self._handle.pca(whole("k", k, 32))
        return Pca(GridMatrix(components), GridMatrix(scores), GridMatrix(mean), variances, ratios)

    def svd(self, k: int) -> Svd:
        """Computes the k largest singular values and their vectors."""
        u, values, v = self._handle.svd(whole("k", k, 32))
        return Svd(GridMatrix(u), values, GridMatrix(v))

    # Search

    def search(self, corpus: Operand, metric: Metric | str, **options: OptionValue) -> Search:
        """A search of a corpus's rows for each of this matrix's."""
        found = self._handle.search(self._row_operand(corpus)._handle, choose(Metric, metric))
        return Search(found).option(**options)

    def search_self(self, metric: Metric | str, **options: OptionValue) -> Search:
        """A search among this matrix's rows, which never matches a row with itself."""
        return Search(self._handle.search(None, choose(Metric, metric))).option(**options)

    # Control

    def option(
        self, key: str | None = None, value: OptionValue | None = None, /, **keywords: OptionValue
    ) -> GridMatrix:
        """A copy with options for the operation that made this matrix.

        `option("result.type", "fp32")` and `option(result_type="fp32")` are the same. The keys are
        the settings without `spark.gemmgrid.`, which are their defaults.
        """
        matrix = self
        for pair in options(key, value, keywords):
            matrix = matrix._derive("option", *pair)
        return matrix

    def explain(self) -> None:
        """Prints `explain_string`."""
        print(self.explain_string())

    def explain_string(self) -> str:
        """The plan: device, steps, algorithm, grid, bytes moved and memory, and why."""
        return self._handle.explain()

    def report(self) -> ProductReport:
        """What ran for this matrix, which is computed first if it has not been."""
        return self._handle.report()

    def persist(self) -> GridMatrix:
        """Computes this matrix, keeps it on the GPUs as memory allows, and returns it."""
        self.persist_all()
        return self

    def persist_all(self, *more: GridMatrix) -> None:
        """`GridMatrix.persist_all(a, b)` persists several in one job, and shares their work."""
        others = [self._operand(instance("A matrix", other, GridMatrix)) for other in more]
        self._handle.backend.persist([matrix._handle for matrix in (self, *others)])

    def unpersist(self) -> GridMatrix:
        """Frees the copy on the GPUs, and returns this matrix, which stays usable."""
        self._handle.unpersist()
        return self

    def close(self) -> None:
        """Drops this matrix's reference to its data, as garbage collection would.

        Matrices made from it, and the DataFrames that it returned, stay usable.
        """
        handle, self._open = self._open, None
        if handle is not None:
            handle.close()

    def __enter__(self) -> GridMatrix:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "A GridMatrix belongs to the driver, and cannot be pickled or used in a task. "
            "Use its to_numpy, to_rows or write."
        )

    # Out

    def to_rows(self) -> DataFrame:
        """An ordinary DataFrame of `(id, values)`, in any order. It outlives this matrix."""
        return self._handle.to_rows()

    def to_entries(self) -> DataFrame:
        """An ordinary DataFrame of `(row, col, value)`, without zeros. It outlives this matrix."""
        return self._handle.to_entries()

    def to_numpy(self, max_rows: int | None = None, max_cols: int | None = None) -> Floats:
        """The matrix, or its top left corner, in the order of `row_ids` and `col_ids`."""
        rows = None if max_rows is None else whole("max_rows", max_rows)
        cols = None if max_cols is None else whole("max_cols", max_cols)
        for limit in (rows, cols):
            if limit is not None and limit < 0:
                raise GemmGridError(f"A corner cannot have {limit} rows or columns.")
        return self._handle.to_numpy(rows, cols)

    def to_pandas(self) -> pd.DataFrame:
        """`to_numpy`, with the ids as index and columns."""
        import pandas as pd

        cells = self.to_numpy()
        index = pd.Index(self._handle.row_ids(), tupleize_cols=False)
        columns = pd.Index(self._handle.col_ids(), tupleize_cols=False)
        return pd.DataFrame(cells, index, columns, copy=False)

    def to_local(
        self, max_rows: int | None = None, max_cols: int | None = None
    ) -> list[list[float]]:
        """`to_numpy`, as a list of rows."""
        return cast("list[list[float]]", self.to_numpy(max_rows, max_cols).tolist())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("A GridMatrix becomes an array only by a copy.")
        return np.asarray(self.to_numpy(), dtype)

    def write(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Writes a file in the format that its extension names; for Parquet, a folder.

        With `overwrite`, an old file is replaced only once the new one is whole.
        """
        self._handle.write(os.fspath(path), instance("overwrite", overwrite, bool))

    def to_block_matrix(
        self, rows_per_block: int = 1024, cols_per_block: int = 1024
    ) -> BlockMatrix:
        """MLlib's matrix, in blocks of this size; otherwise as `to_indexed_row_matrix`."""
        rows = whole("rows_per_block", rows_per_block, 32)
        cols = whole("cols_per_block", cols_per_block, 32)
        return cast("BlockMatrix", self._handle.to_mllib("BlockMatrix", rows, cols))

    def to_indexed_row_matrix(self) -> IndexedRowMatrix:
        """MLlib's matrix. Whole-number ids are its indices, and others count in their order."""
        return cast("IndexedRowMatrix", self._handle.to_mllib("IndexedRowMatrix"))

    def to_row_matrix(self) -> RowMatrix:
        """MLlib's matrix, in the order of `row_ids`."""
        return cast("RowMatrix", self._handle.to_mllib("RowMatrix"))

    def to_coordinate_matrix(self) -> CoordinateMatrix:
        """MLlib's matrix, without zeros; otherwise as `to_indexed_row_matrix`."""
        return cast("CoordinateMatrix", self._handle.to_mllib("CoordinateMatrix"))

    # Display

    def __repr__(self) -> str:
        # Debuggers and logs call this, so it starts no job.
        if self._open is None:
            return "<GridMatrix, closed>"
        return f"<{_title(self._shape)}>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """Jupyter shows the shape and the plan. That reads the sources, and never multiplies."""
        if self._open is None:
            return {"text/plain": repr(self)}
        shape, plan = self._open.summary()
        self._shape = shape or self._shape
        title = _title(self._shape)
        return {
            "text/plain": f"{title}\n{plan}",
            "text/html": f"<div><strong>{title}</strong><pre>{html.escape(plan)}</pre></div>",
        }

    @property
    def _handle(self) -> MatrixHandle:
        handle = self._open
        if handle is None:
            raise GemmGridError("This matrix has been closed.")
        return handle

    def _derive(self, method: str, *arguments: object) -> GridMatrix:
        return GridMatrix(self._handle.derive(method, *arguments))

    def _operand(self, value: Operand) -> GridMatrix:
        session = self._handle.backend.session
        if isinstance(value, GridMatrix):
            if is_connect(value._handle.backend.session) != is_connect(session):
                raise GemmGridError("The operands belong to different Spark applications.")
            return value
        if isinstance(value, np.ndarray | list | tuple):
            return GridMatrix.from_numpy(value, session)
        if is_pandas(value):
            return GridMatrix.from_pandas(value, session)
        raise TypeError(
            "An operand must be a GridMatrix, a NumPy array or a pandas frame, "
            f"not {type(value).__name__}. For a Spark DataFrame, use GridMatrix.from_rows."
        )

    def _row_operand(self, value: Operand) -> GridMatrix:
        """As `_operand`, but one dimension makes a row."""
        matrix = self._operand(value)
        return matrix.T if matrix is not value and np.ndim(value) == 1 else matrix


def _title(shape: tuple[int, int] | None) -> str:
    return "GridMatrix" if shape is None else f"GridMatrix, {shape[0]:,} x {shape[1]:,}"
