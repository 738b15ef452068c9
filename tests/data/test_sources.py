import hashlib
import os
import subprocess
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from bayesdsl.data import frames
from bayesdsl.errors import SpecError

COLUMNS = {
    "y": [1.5, None, 3.0],
    "n": [2, None, 1],
    "g": ["b", None, " a"],
    "text": ["1.5", "NA", "2"],
    "ok": [True, None, False],
    "day": [date(2024, 2, 1), None, date(2024, 1, 2)],
    "money": [Decimal("1.50"), None, Decimal("2.25")],
}
EXPECTED = COLUMNS | {
    "g": ["b", None, "a"],
    "text": [1.5, None, 2],
    "ok": ["TRUE", None, "FALSE"],
    "day": ["2024-02-01", None, "2024-01-02"],
}


def parquet(path):
    pl.DataFrame(COLUMNS).write_parquet(path / "a.parquet")
    return (path / "a.parquet").rename(path / "a[1]*.parquet")


@pytest.mark.parametrize(
    "make",
    [
        lambda _: COLUMNS,
        lambda _: {name: np.array(column) for name, column in COLUMNS.items()},
        lambda _: {name: pl.Series(column) for name, column in COLUMNS.items()},
        lambda _: pd.DataFrame(COLUMNS),
        lambda _: pd.DataFrame(COLUMNS).convert_dtypes().astype({"day": "datetime64[ns]"}),
        lambda _: pd.DataFrame(COLUMNS).set_index("g"),
        lambda _: pl.DataFrame(COLUMNS),
        lambda _: pl.LazyFrame(COLUMNS).cast({"g": pl.Categorical}),
        parquet,
    ],
)
def test_every_source_gives_the_same_columns(opened, listed, tmp_path, make):
    table = opened(make(tmp_path), "y")
    assert {name: listed(table.column(name)) for name in table.names} == EXPECTED
    assert table.factor("n").levels == ("1", "2")
    assert len(table.checksum()) == 64


def test_declared_categories_keep_their_order_and_spelling(opened, listed):
    order, cells = ["low", "unused", "NA", "Low"], ["Low", "low", None, "NA"]
    for frame in (
        pd.DataFrame({"g": pd.Categorical(cells, order)}),
        pl.DataFrame({"g": pl.Series(cells, dtype=pl.Enum(order))}),
    ):
        assert opened(frame).column("g").levels == ("low", "NA", "Low")
        assert listed(opened(frame).column("g")) == cells
    assert opened(pd.DataFrame({"g": pd.Categorical([2, 1])})).column("g").levels == ("1", "2")


@pytest.mark.parametrize("dtype", ["i1", "u1", "i8", "u8", "f2", "f4", "f8"])
def test_arrays_of_any_number_type(opened, listed, dtype):
    table = opened({"x": np.array([100, 3, 100, 4] * 50, dtype)})
    assert listed(table.column("x"))[:4] == table.verbatim("x")[:4].tolist() == [100, 3, 100, 4]
    assert listed(table.factor("x"))[:4] == ["100", "3", "100", "4"]


def test_masked_values_are_missing(opened, listed):
    assert listed(opened({"x": np.ma.array([1, -99], mask=[0, 1])}).column("x")) == [1, None]


def test_series_are_not_joined_against_their_index(opened, listed):
    y = pd.Series([1.0, 2.0, 3.0])
    with pytest.raises(SpecError, match="the same index in another order"):
        opened({"y": y, "x": y[::-1]})
    assert listed(opened({"y": y, "x": y.set_axis([7, 8, 9])}).column("x")) == [1, 2, 3]


def test_floats_are_not_copied_and_columns_are_cached(opened):
    values = np.arange(5.0)
    table = opened({"x": values})
    assert table.numbers("x").values is values
    assert table.column("X") is table.numbers("x")


def test_dicts_and_small_files_do_not_import_polars(tmp_path):
    (tmp_path / "a.csv").write_text("x\n1\n")
    script = (
        "import sys; from bayesdsl.data.sources import open_table; from bayesdsl.data.table import Reading\n"
        "for source in {'x': ['a']}, sys.argv[1]: open_table(source, ['x'], False, Reading()).column('x')\n"
        "print({'polars', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path / "a.csv"]).strip() == b"set()"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"x": [1, 2], "y": [1]}, "`x` has 2 values and `y` has 1"),
        ({"x": np.ones((2, 3))}, r"not an array of shape \(2, 3\)"),
        ({"x": 3}, "not a single int"),
        ({"x": "abc"}, "not a single str"),
        ({"x": [[1], [2]]}, "holds a list"),
        ({"x": np.array([1j])}, "holds a complex"),
        ({"x": []}, "has no rows"),
        ({}, "has no columns"),
        ([1, 2], "not list"),
        ({"x": np.array([1, np.inf])}, "row 2 of the data frame, column `x`: the value is infinite"),
        ({"x": [1, 10**400]}, "row 2 of the data frame, column `x`: the value is infinite"),
        ({"x": [1, 2.5, "x"]}, "row 3 of the data frame, column `x`: `x` is not a number"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), "both named `x`"),
        (pl.DataFrame({"x": [[1]]}), "holds lists"),
    ],
)
def test_bad_python_arguments(opened, source, message):
    with pytest.raises(SpecError, match=message):
        opened(source).column("x")


def test_finding_a_column(opened):
    table = opened({"Body Weight": [1], "x": [1], "X": [1], "ab": [1], "AB": [1], "IŞIK": [1]})
    found = [table.find(name) for name in ("body_weight", "x", "X", "Ab", "ışık", "z")]
    assert found == ["Body Weight", "x", "X", None, "IŞIK", None]
    with pytest.raises(SpecError, match=r"no column `body_wieght`\nhint: did you mean `Body Weight`"):
        table.numbers("body_wieght")
    with pytest.raises(SpecError, match="did you mean `ab` or `AB`"):
        table.numbers("Ab")


def test_checksums(opened):
    assert opened("x\n1\n").checksum() == hashlib.sha256(b"x\n1\n").hexdigest()
    sums = [
        opened({"x": [1.0, 2], "g": labels}).checksum() for labels in (["a", "b"], ("a", "b"), ["b", "a"])
    ]
    assert sums[0] == sums[1] != sums[2]


def test_only_local_regular_files(opened, tmp_path):
    (tmp_path / "data.csv").write_text("x\n1\n")
    for path, message in [
        (tmp_path, "is a folder"),
        (Path(os.devnull), "is a device"),
        (tmp_path / "*.csv", "there is no file"),
        (tmp_path / "dta.csv", "did you mean `data.csv`"),
        (tmp_path / "a\0.csv", "there is no file"),
        (Path("file://data.csv"), "local files only"),
    ]:
        with pytest.raises(SpecError, match=message):
            opened(path)


@pytest.mark.parametrize(
    ("file", "start"),
    [
        ("a.xlsx", b"PK\x03\x04"),
        ("a.xls", b"\xd0\xcf\x11\xe0"),
        ("a.sav", b"$FL2"),
        ("a.dta", b"<stata_dta>"),
        ("a.parquet", b"PAR1"),
    ],
)
def test_damaged_files(opened, file, start):
    for raw in start + bytes(range(256)), bytes(range(256)):
        with pytest.raises(SpecError, match=file):
            opened(raw, file=file)


@pytest.mark.parametrize("reading", [{"decimal": ";"}, {"separator": ";;"}, {"sheet": 2}])
def test_bad_settings(opened, reading):
    with pytest.raises(SpecError, match=next(iter(reading))):
        opened("x\n1\n", **reading)


def test_a_parquet_file_in_many_pieces(opened, listed, tmp_path):
    columns = {"n": [1, 2, 3, None, 5, 6], "g": ["b", "b", None, "c", "a", "b"]}
    pl.DataFrame(columns).write_parquet(tmp_path / "a.parquet", row_group_size=2)
    table = opened(tmp_path / "a.parquet")
    assert {name: listed(table.column(name)) for name in table.names} == columns


@pytest.mark.parametrize(
    ("middle", "sizes"), [("b", [2001, 2000]), (None, [2000, 2000]), ("c", [2000, 1, 2000])]
)
def test_labels_sampled_from_the_ends_of_a_long_file(monkeypatch, opened, tmp_path, middle, sizes):
    monkeypatch.setattr(frames, "SAMPLED_FROM", 0)
    pl.DataFrame({"g": ["d"] * 2000 + [middle] + ["b"] * 2000}).write_parquet(tmp_path / "a.parquet")
    factor = opened(tmp_path / "a.parquet").factor("g")
    assert np.bincount(factor.codes[factor.codes >= 0]).tolist() == sizes


def test_numbers_as_written(opened):
    table = opened("p;q\n0,500;1\n5,85e+328;2\nNA;3\n")
    assert table.written("p").tolist() == ["0.500", "5.85e+328", ""]
    assert opened({"p": [0.5, None]}).written("p").tolist() == ["0.5", ""]


def test_not_a_time_in_a_list_is_missing(opened, listed):
    column = opened({"day": [np.datetime64("NaT"), np.datetime64("2020-01-01")]}).column("day")
    assert listed(column) == [None, "2020-01-01"]


@pytest.mark.parametrize("rows", [1, 3, 5])
@pytest.mark.parametrize("value", [False, True])
def test_truth_values_that_are_all_alike(opened, listed, rows, value):
    for source in ({"ok": np.full(rows, value)}, pd.DataFrame({"ok": [value] * rows})):
        assert listed(opened(source).column("ok")) == [str(value).upper()] * rows
        assert listed(opened(source).numbers("ok")) == [float(value)] * rows
