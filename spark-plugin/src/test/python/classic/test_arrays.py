"""NumPy and pandas, in and out."""

import contextlib
import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from gemmgrid import GemmGridError, GridMatrix
from gemmgrid._jvm import Jvm


@pytest.mark.parametrize(
    ("given", "stored"),
    [("<f8", "f8"), (">f8", "f8"), ("f4", "f4"), ("f2", "f4"), ("i4", "f8"), ("?", "f8")],
)
def test_types(whole, given, stored):
    array = whole(5, 3).astype(given)
    assert_array_equal(GridMatrix.from_numpy(array).to_numpy(), array.astype(stored), strict=True)


def test_strides_and_special_values(whole):
    array = np.asfortranarray(whole(9, 8))[::-2, 1::3]
    array[0] = [np.nan, -np.inf, 5e-324]
    matrix = GridMatrix.from_numpy(array)
    assert_array_equal(matrix.to_numpy(), array)
    assert_array_equal(np.asarray(matrix.T), array.T)
    assert_array_equal(matrix.T.to_numpy(2, 4), array.T[:2, :4])
    assert matrix.to_local(max_rows=3, max_cols=9)[1:] == array[1:3].tolist()


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0, 0)])
def test_empty(shape):
    matrix = GridMatrix.from_numpy(np.zeros(shape))
    assert matrix.shape == matrix.to_numpy().shape == shape


def test_the_array_is_copied_at_once():
    array = np.ones((2, 2))
    matrix = GridMatrix.from_numpy(array)
    array[:] = 7
    assert matrix.to_local() == [[1, 1], [1, 1]]


def test_more_than_the_drivers_limit_moves_in_few_calls(spark, monkeypatch):
    array = np.arange(5_000_000.0).reshape(-1, 1000)
    client = spark.sparkContext._gateway._gateway_client
    send, commands = client.send_command, []

    def record(command, *arguments, **keywords):
        commands.append(len(command))
        return send(command, *arguments, **keywords)

    monkeypatch.setattr(client, "send_command", record)
    assert_array_equal(GridMatrix.from_numpy(array).to_numpy(), array)
    assert 10 < len(commands) < 1000
    assert sum(commands) < 100_000


def test_under_encryption_no_plain_file_is_written(spark, whole, monkeypatch):
    monkeypatch.setattr(spark.sparkContext, "_encryption_enabled", True)
    monkeypatch.setattr(Jvm, "scratch_file", lambda _: contextlib.nullcontext())
    array = whole(5, 3)
    assert_array_equal(GridMatrix.from_numpy(array).to_numpy(), array)


def test_rows_come_by_ascending_id_and_absent_ones_are_zeros(spark):
    rows = [(4, [4.0, 40.0]), (0, [0.5, 5.0]), (3, [3.0, 30.0])]
    matrix = GridMatrix.from_rows(spark.createDataFrame(rows, ["id", "v"]), "id", "v")
    assert matrix.row_ids() == [0, 3, 4]
    assert matrix.to_local() == [[0.5, 5], [3, 30], [4, 40]]
    declared = matrix.with_shape(6, 2)
    assert declared.row_ids() == list(range(6))
    assert declared.T.to_local() == [[0.5, 0, 0, 3, 4, 0], [5, 0, 0, 30, 40, 0]]
    assert declared.to_local(4, 1) == [[0.5], [0], [0], [3]]


def test_a_huge_shape_is_refused_but_has_a_corner(spark):
    entries = spark.sql("select 1L as i, 0L as j, 2D as v")
    matrix = GridMatrix.from_entries(entries, "i", "j", "v").with_shape(10**11, 10**8)
    with pytest.raises(GemmGridError, match=r"100,000,000,000 x 100,000,000.*to_entries"):
        matrix.to_numpy()
    assert matrix.to_local(2, 2) == [[0, 0], [2, 0]]


@pytest.mark.parametrize(
    "index",
    [
        ["pear", "fig", "Äpfel"],
        [30, -1, 7],
        [datetime.date(2024, 3, day) for day in (9, 1, 5)],
        pd.to_datetime(["2024-03-09 10:00", "2024-03-01 00:00", "2024-03-05 23:59"]),
        None,
    ],
)
def test_a_frames_labels_are_ids(whole, index):
    frame = pd.DataFrame(whole(3, 2), index, ["z", "a"])
    found = GridMatrix.from_pandas(frame).to_pandas()
    assert_frame_equal(found, frame, check_index_type=False)


@pytest.mark.parametrize("inner", [["c", "a", "b"], [9, 2, 5]])
def test_frames_meet_by_label(whole, inner):
    left = pd.DataFrame(whole(4, 3), ["w", "z", "x", "y"], inner)
    right = pd.DataFrame(whole(3, 2), sorted(inner, reverse=True), [20, 10])
    matrix = GridMatrix.from_pandas(left)
    wanted = left @ right
    assert_frame_equal((matrix @ right).to_pandas(), wanted)
    assert_frame_equal((matrix - left.iloc[1]).to_pandas(), left - left.iloc[1], check_like=True)
    assert_frame_equal(
        matrix.center("each_column").to_pandas(), left - left.mean(), check_like=True
    )
    assert_frame_equal(matrix.gram().to_pandas(), left.T @ left, check_like=True)


def test_missing_values_of_pandas_become_nan():
    frame = pd.DataFrame({"a": pd.array([1, None, 3], "Int64"), "b": [1.0, 2.0, 3.0]})
    assert GridMatrix.from_pandas(frame).fill_missing("each_column").to_local()[1] == [2, 2]


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros((2, 2, 2)), r"shape is \(2, 2, 2\)"),
        (np.ones((2, 2), complex), "holds complex128"),
        ([["a"]], "real numbers"),
        ([[1, 2], [3]], "do not form a matrix"),
        (np.ma.masked_equal([[1, 2]], 2), "masked"),
    ],
)
def test_bad_arrays(array, message):
    with pytest.raises(GemmGridError, match=message):
        GridMatrix.from_numpy(array)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame({"name": ["a"], "x": [1]}), 'Column "name".*set_index'),
        (pd.DataFrame({"x": [1, 2]}, ["a", None]), "missing in the frame's index"),
        (pd.DataFrame({"x": [1], 0: [2]}), "columns are mixed"),
        (pd.DataFrame({"x": [1]}, pd.MultiIndex.from_tuples([(1, 2)])), "2 levels"),
    ],
)
def test_bad_frames(frame, message):
    with pytest.raises(GemmGridError, match=message):
        GridMatrix.from_pandas(frame)


def test_a_repeated_label_is_an_error_where_it_is_summed_over():
    right = pd.DataFrame([[1.0], [2.0]], ["a", "a"])
    with pytest.raises(GemmGridError, match='"a"'):
        (GridMatrix.from_pandas(pd.DataFrame({"a": [1.0]})) @ right).to_numpy()
