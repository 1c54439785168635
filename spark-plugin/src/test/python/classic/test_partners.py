"""Rows and columns meet the right partners. The Connect folder runs these tests too."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from pyspark.errors import AnalysisException, IllegalArgumentException

from gemmgrid import GemmGridError, GridMatrix

FRAME = pd.DataFrame({"a": [3.0, 1.0, 2.0], "b": [30.0, 10.0, 20.0]})
SORTED = FRAME.sort_values("a")


@pytest.mark.parametrize(
    "frame",
    [SORTED, SORTED.set_axis(["z", "x", "y"]), SORTED.set_axis([7, 7, 3])],
    ids=["numbers", "text", "repeats"],
)
def test_a_frame_meets_an_array_in_its_own_order_and_comes_back_in_it(frame):
    x = GridMatrix.from_pandas(frame)
    assert_array_equal((x.T @ frame.a.to_numpy()).to_numpy(), [[14], [140]])
    assert_frame_equal((x + frame.to_numpy()).to_pandas(), 2 * frame)
    assert list((x @ np.eye(2)).row_ids()) == list(frame.index)


def test_frames_meet_by_label_as_in_pandas():
    x, y = GridMatrix.from_pandas(SORTED), GridMatrix.from_pandas(FRAME)
    assert_frame_equal((x + y).to_pandas(), 2 * SORTED)
    assert_frame_equal((y + x).to_pandas(), 2 * FRAME)
    assert_array_equal((x.T @ y).to_numpy(), SORTED.T @ FRAME)


def test_a_filtered_frame_is_not_padded_unasked():
    product = GridMatrix.from_pandas(FRAME[FRAME.a > 1]).T @ np.ones(3)
    with pytest.raises(GemmGridError, match="only 2 of the 3 positions"):
        product.to_numpy()
    assert_array_equal(product.option(unmatched="zero").to_numpy(), [[5], [50]])


def test_a_frame_keeps_its_order_through_files_and_rows(spark, tmp_path):
    x = GridMatrix.from_pandas(SORTED)
    x.write(tmp_path / "x.parquet")
    x.write(tmp_path / "x.csv")
    stored = GridMatrix.read(spark, tmp_path / "x.parquet")
    for back in stored, GridMatrix.from_rows(x.to_rows(), "id", "values"):
        assert_frame_equal(back.to_pandas(), SORTED)
        assert_array_equal((back.T @ SORTED.a.to_numpy()).to_numpy(), [[14], [140]])
    assert_frame_equal(GridMatrix.read(spark, tmp_path / "x.csv").to_pandas(), SORTED)


def test_the_index_in_a_file_from_pandas_is_never_guessed_at(spark, tmp_path):
    pytest.importorskip("pyarrow")
    SORTED.to_parquet(tmp_path / "x.parquet")
    x = GridMatrix.read(spark, tmp_path / "x.parquet")
    assert_frame_equal(x.to_pandas(), SORTED)
    with pytest.raises(GemmGridError, match="by order or by value"):
        (x.T @ SORTED.a.to_numpy()).to_numpy()


def test_column_ids_survive_to_rows_and_numpy_reads_a_file_that_dropped_them(spark, tmp_path):
    def entries(*cells):
        return GridMatrix.from_entries(spark.createDataFrame(cells, list("ijx")), "i", "j", "x")

    tens, unit = entries((0, 1, 10), (0, 2, 20), (0, 3, 30)), entries((1, 0, 1))
    back = GridMatrix.from_rows(tens.to_rows().where("id = 0"), "id", "values")
    assert back.col_ids() == [1, 2, 3]
    assert (back @ unit).to_local() == [[10]]
    tens.write(tmp_path / "x.npy")
    assert_array_equal(np.load(tmp_path / "x.npy"), [[10, 20, 30]])
    with pytest.raises(GemmGridError, match="left behind"):
        (GridMatrix.read(spark, tmp_path / "x.npy") @ unit).to_numpy()


def test_shuffled_rows_without_ids_do_not_meet(spark):
    rows = spark.range(50).selectExpr("array(id, 1) features", "id label").repartition(4)
    product = GridMatrix.from_rows(rows, "features").T @ GridMatrix.from_rows(rows, ["label"])
    with pytest.raises(GemmGridError, match="does not fix the order"):
        product.to_numpy()


@pytest.mark.parametrize(
    ("index", "reason"),
    [
        (pd.Index([2**63 + 1, 5], dtype="uint64"), "whole numbers end"),
        (pd.Index([2**70, 5]), "whole numbers end"),
        (pd.to_datetime([1, 2]), "no nanoseconds"),
        (pd.to_timedelta([1, 2]), "no nanoseconds"),
        (pd.date_range("2024-01-01", periods=2, tz="Asia/Tokyo"), "no time zone"),
    ],
)
def test_labels_that_spark_cannot_keep_are_refused(index, reason):
    with pytest.raises(GemmGridError, match=reason):
        GridMatrix.from_pandas(pd.Series([1.0, 2.0], index))


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([2**63 - 1, 5], dtype="uint64"),
        pd.to_datetime([2000, 1000]),
        pd.to_timedelta([2000, 1000]),
        pd.Index([datetime.date(2024, 2, 1), datetime.date(2024, 1, 1)]),
        pd.Index([Decimal("1.25"), Decimal("0.5")]),
    ],
)
def test_other_labels_come_back_the_same(index):
    back = GridMatrix.from_pandas(pd.Series([1.0, 2.0], index)).to_pandas()
    assert list(back.index) == list(index)


def test_excluded_pairs_of_another_type_are_refused(spark):
    search = GridMatrix.from_numpy(np.eye(2)).search_self("dot")
    right, wrong = spark.sql("SELECT 0 q, 1 m"), spark.sql("SELECT 'x' q, 'y' m")
    for first in wrong, right:
        with pytest.raises(GemmGridError, match="of type string"):
            search.excluding(first, "q", "m").excluding(wrong, "q", "m").top_k(1)


def test_a_mistake_in_sql_is_an_analysis_exception(spark):
    with pytest.raises(AnalysisException, match='no column "typo"'):
        spark.sql("SELECT * FROM gemmgrid_gram(TABLE(SELECT 1 id), 'id', 'typo')").collect()


@pytest.mark.parametrize("query", ["SELECT * FROM {}", "SELECT id, count(*) FROM {} GROUP BY id"])
def test_bad_data_in_sql_has_our_message_and_no_py4j_trace(spark, query):
    call = "gemmgrid_gram(TABLE(SELECT sequence(0, id) values FROM range(2)))"
    with pytest.raises(IllegalArgumentException, match="has 2 values") as caught:
        spark.sql(query.format(call)).collect()
    assert "py4j" not in str(caught.value).partition("JVM stacktrace")[0]
