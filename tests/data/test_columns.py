"""Columns that are not what they look like: dates of digits, periods, long ids, codes and durations."""

import warnings
from datetime import time, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from foldwise import read_dataset
from foldwise.data.raw_columns import RawColumns
from foldwise.errors import FoldwiseError
from foldwise.stages.plan import make_plan
from foldwise.stages.rows import load_folds

MONTHS = pd.date_range("2019-01-05", periods=24, freq=pd.DateOffset(months=1))
WEEKS = pd.date_range("2020-11-02", periods=24, freq="7D")
QUARTERS = pd.period_range("2012Q1", periods=24, freq="Q")
IDS = [1_500_000_000_000_000_000 + row // 3 for row in range(24)]


def save(values, form="csv"):
    """A file whose column `v` has these values, beside a feature and a target."""
    n_rows = len(values)
    columns = {"v": values, "x": [row % 7 + 0.5 for row in range(n_rows)], "y": [0, 1] * (n_rows // 2)}
    rows = list(zip(*columns.values(), strict=True))
    path = Path(f"data.{form}")
    if form == "parquet":
        pa.parquet.write_table(pa.table(columns), path)
    elif form == "xlsx":
        book = openpyxl.Workbook()
        for row in [list(columns), *rows]:
            book.active.append(row)
        book.save(path)
    else:
        attributes = "".join(f"@attribute {name} numeric\n" for name in columns)
        head = f"@relation r\n{attributes}@data\n" if form == "arff" else "v,x,y\n"
        path.write_text(head + "".join(f"{'?' if v is None else v},{x},{y}\n" for v, x, y in rows))
    return str(path)


def planned(stages, path, cv, **options):
    """The folds of a study on the file, and the periods that it says they test."""
    stages.config["datasets"] = {"d": {"path": path, **options}}
    stages.study |= {"datasets": ["d"], "cv": cv}
    (study,) = stages.resolved().studies
    (table,) = make_plan(study).tables
    return load_folds(study.resamplings[0], table.digest), table.periods


def spelt(dates, date_format, kind=str):
    return [kind(text) for text in dates.strftime(date_format)]


UNPADDED = [f"{month.year}.{month.month}" for month in MONTHS]
TIMES = {
    "digits": (spelt(MONTHS, "%m%d%Y"), "csv", "%m%d%Y", "2019-07-05"),
    "a lost zero": (spelt(MONTHS, "%m%d%Y", int), "csv", "%m%d%Y", "2019-07-05"),
    "integers": (spelt(MONTHS, "%d%m%Y", int), "parquet", "%d%m%Y", "2019-07-05"),
    "number cells": (spelt(MONTHS, "%m%d%y", int), "xlsx", "%m%d%y", "2019-07-05"),
    "declared text": (spelt(MONTHS, "%m%d%Y"), "parquet", "%m%d%Y", "2019-07-05"),
    "with hours": (spelt(MONTHS, "%d%m%Y%H%M", int), "arff", "%d%m%Y%H%M", "2019-07-05"),
    "few digits": (spelt(MONTHS, "%m%y"), "csv", "%m%y", "2019-07-01"),
    "decimals": (UNPADDED, "csv", "%Y.%m", "2019-07-01"),
    "a lost final zero": (spelt(MONTHS, "%Y.%m", float), "xlsx", "%Y.%m", "2019-07-01"),
    "the year as decimals": (spelt(MONTHS, "%m.%Y", float), "csv", "%m.%Y", "2019-07-01"),
    "months with a format": (spelt(MONTHS, "%b-%y"), "csv", "%b-%y", "2019-07-01"),
    "weeks with a format": (spelt(WEEKS, "%G%V"), "csv", "%Y%V", "2020-12-14"),
    "weeks of the year": (spelt(WEEKS, "%Y-%W"), "csv", "%Y-%W", "2020-12-14"),
    "months": (spelt(MONTHS, "%Y-%m"), "csv", None, "2019-07-01"),
    "months first": (spelt(MONTHS, "%m/%Y"), "parquet", None, "2019-07-01"),
    "month names": (spelt(MONTHS, "%Y %b"), "csv", None, "2019-07-01"),
    "quarters": (spelt(QUARTERS, "%YQ%q"), "csv", None, "2013-07-01"),
    "quarters first": (spelt(QUARTERS, "Q%q %Y"), "xlsx", "Q%q %Y", "2013-07-01"),
    "ISO weeks": (spelt(WEEKS, "%G-W%V"), "csv", None, "2020-12-14"),
    "dates as declared text": (spelt(MONTHS, "%d %b %Y"), "parquet", None, "2019-07-05"),
    "the year first": (spelt(WEEKS, "%y%m%d"), "csv", None, "201214"),
    "years": (list(range(2000, 2024)), "csv", "%Y", "2006"),
    "nanoseconds": ([IDS[0] + row for row in range(24)], "parquet", None, "1.5e+18"),
}


@pytest.mark.parametrize("way", TIMES)
def test_a_split_in_time_never_trains_on_the_future(way, stages):
    values, form, date_format, first_tested = TIMES[way]
    folds, periods = planned(stages, save(values, form), {"time": "v", "folds": 3}, date_format=date_format)
    assert [list(test) for _, test in folds] == [list(range(start, start + 6)) for start in (6, 12, 18)]
    assert periods[0].startswith(first_tested)
    assert folds.rows.X["x"].max() == 6.5


@pytest.mark.parametrize(
    ("values", "form", "date_format", "message"),
    [
        (spelt(MONTHS, "%m%d%Y"), "csv", None, "look like dates in another order"),
        (spelt(WEEKS, "%d%m%y"), "csv", None, "look like dates in another order"),
        (spelt(MONTHS, "%m%d%y"), "csv", None, "look like dates in another order"),
        (UNPADDED, "csv", None, "look like dates in another order"),
        (spelt(MONTHS, "%m%d%Y"), "csv", "%Y%m%d", "no column fits the `date_format`"),
        ([*spelt(MONTHS[1:], "%m%d%Y"), "13452021"], "csv", "%m%d%Y", "but also '13452021'"),
        (list(map(float, UNPADDED)), "parquet", "%Y.%m", "2019.1 may also be 2019.10"),
        (list(map(float, UNPADDED)), "csv", "%Y.%m", "2019.1 may also be 2019.10"),
        ([*spelt(WEEKS[1:], "%G-W%V"), "2021-W53"], "csv", None, "such as '2021-W53'"),
    ],
)
def test_times_in_doubt_are_refused(values, form, date_format, message, stages):
    with pytest.raises(FoldwiseError, match=message):
        planned(stages, save(values, form), {"time": "v", "folds": 3}, date_format=date_format)


def test_a_format_of_few_digits_does_not_make_dates_of_prices(stages):
    Path("data.csv").write_text("v,price,y\n0119,210,a\n1219,1100,b\n")
    with pytest.raises(FoldwiseError, match="'v', 'price' all fit"):
        read_dataset("data.csv", date_format="%m%y")


def test_periods_and_long_quantities_stay_the_features_that_they_are(stages):
    assert read_dataset(save(["2012Q1", "2012Q2"])).X["v"].tolist() == ["2012Q1", "2012Q2"]
    data = read_dataset(save([10**18 + 1, 2 * 10**18]))
    assert data.X["v"].tolist() == [1e18, 2e18]
    assert not data.notes


@pytest.mark.parametrize(
    ("kind", "form"),
    [(int, "csv"), (int, "parquet"), (Decimal, "parquet"), (str, "xlsx"), (int, "arff")],
)
def test_long_ids_are_never_rounded(kind, form, stages):
    ids = list(map(kind, IDS))
    folds, _ = planned(stages, save(ids, form), {"groups": "v", "folds": 2})
    assert np.bincount(folds.rows.groups).tolist() == [3] * 8
    folds, _ = planned(stages, save(ids, form), {"predefined": "v", "test": str(IDS[3])})
    assert [list(test) for _, test in folds] == [[3, 4, 5]]

    with_gap = save([*ids[:-1], None], form)
    for options in ({}, {"categorical": "v"}):
        assert read_dataset(with_gap, **options).X["v"].dropna().tolist() == list(map(str, IDS[:-1]))
    assert list(map(str, read_dataset(with_gap, target="v").y)) == list(map(str, IDS[:-1]))


@pytest.mark.parametrize("mark", ",. ")
def test_long_ids_with_thousands_marks_stay_apart(mark, stages):
    ids = [f'"{number:,}"'.replace(",", mark) for number in IDS]
    assert read_dataset(save(ids)).X["v"].nunique() == 8


def test_a_long_fold_number_can_be_named(stages):
    numbers = [10**18 + 1, 2 * 10**18 + 1] * 3
    folds, _ = planned(stages, save(numbers), {"predefined": "v", "test": str(numbers[1])})
    assert [list(test) for _, test in folds] == [[1, 3, 5]]


@pytest.mark.parametrize(
    ("values", "form"),
    [
        (IDS, "xlsx"),
        ([4_000_000_000_000_000 + 10 * (row // 3) for row in range(24)], "xlsx"),
        (list(map(float, IDS)), "parquet"),
        (np.arange(10**8, 10**8 + 24).astype("float32"), "parquet"),
        (["1.5E+18", "1.6E+18"] * 12, "csv"),
    ],
)
def test_ids_that_the_file_has_rounded_are_refused(values, form, stages):
    path = save(values, form)
    with pytest.raises(FoldwiseError, match="may have lost digits"):
        planned(stages, path, {"groups": "v", "folds": 2})
    if form != "csv":
        with pytest.raises(FoldwiseError, match="may have lost digits"):
            read_dataset(path, categorical="v")


def test_short_codes_are_not_merged_beside_longer_labels(stages):
    path = save(["s", "S", "mol", "kg"])
    with pytest.raises(FoldwiseError, match="'s', 'S' differ only in letter case"):
        read_dataset(path)
    assert read_dataset(path, letter_case="keep").X["v"].nunique() == 4
    assert read_dataset(save(["yes", "no", "Yes", "No"])).X["v"].tolist() == ["yes", "no"] * 2


@pytest.mark.parametrize(
    ("values", "form"),
    [
        ([timedelta(minutes=90), None], "parquet"),
        (pa.array([5400 * 10**9, None], pa.duration("ns")), "parquet"),
        ([time(1, 30), None], "parquet"),
        ([timedelta(minutes=90), None], "xlsx"),
    ],
)
def test_durations_are_seconds(values, form, stages):
    data = read_dataset(save(values, form))
    np.testing.assert_array_equal(data.X["v"], [5400, np.nan])
    new = pd.DataFrame({"v": pd.to_timedelta(["2min"]), "x": [1]})
    assert RawColumns({}).fit(data.X).transform(new)["v"].tolist() == [120]


def test_a_saved_model_reads_digits_as_dates_only_where_they_were():
    trained = pd.DataFrame({"day": [18632.0], "amount": [7.0]})
    columns = RawColumns({"date_format": "%m%d%Y"}, dated=["day"]).fit(trained)
    for day in (1052021, "01052021", pd.Timestamp("2021-01-05"), 18632.0):
        new = pd.DataFrame({"day": [day], "amount": [1052021]})
        assert columns.transform(new).to_numpy().tolist() == [[18632, 1052021]]
    with pytest.raises(FoldwiseError, match="held dates in training, but holds 13452021"):
        columns.transform(pd.DataFrame({"day": [13452021], "amount": [1]}))


def test_a_saved_model_warns_of_an_unseen_category():
    trained = pd.DataFrame({"unit": pd.Categorical(["s", "mol"], ["kg", "mol", "s"])})
    columns = RawColumns({}).fit(trained)
    with warnings.catch_warnings(action="error"):
        columns.transform(pd.DataFrame({"unit": ["s", "MOL", None]}))
    for unseen in ("lux", "S", "kg"):
        with pytest.warns(UserWarning, match=f"'unit': 1 of 2 rows .* unseen in training: '{unseen}'"):
            columns.transform(pd.DataFrame({"unit": ["s", unseen]}))
