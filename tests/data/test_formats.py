import bz2
import gzip
import json
import lzma
import multiprocessing
import shutil
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZipFile

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import bayesdsl
from bayesdsl.data.derived import Derived
from bayesdsl.errors import SpecError
from bayesdsl.interpreter.steps.lineage import ALL_ROWS

FILES = Path(__file__).parent / "files"
RECORDS = [{"y": 1.5, "g": "b", "more": {"a": 1}}, {"y": None, "g": "a"}, {"g": "b", "y": -2}]


@pytest.mark.parametrize(
    ("file", "content"),
    [
        *((f"a.csv.{way.__name__}", way.compress(b"y;g\n1,5;b\n;a\n-2;b\n")) for way in (gzip, bz2, lzma)),
        ("a.json", json.dumps(RECORDS, indent=2)),
        ("a.txt", "\ufeff" + json.dumps(RECORDS)),
        ("a.json", json.dumps({"trials": RECORDS})),
        ("a.json", json.dumps({"y": [1.5, None, -2], "g": ["b", "a", "b"]})),
        ("a.jsonl", "\r\n".join(map(json.dumps, RECORDS)) + "\n"),
        ("a.json", pd.DataFrame({"y": [1.5, None, -2], "g": ["b", "a", "b"]}).to_json()),
        ("a.json.gz", gzip.compress(json.dumps(RECORDS).encode())),
    ],
    ids=range(10),
)
def test_compressed_text_and_json(opened, listed, file, content):
    table = opened(content, "y", "g", file=file)
    assert [listed(table.column(name)) for name in "yg"] == [[1.5, None, -2], ["b", "a", "b"]]


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize(("save", "options"), [("to_parquet", {"row_group_size": 2}), ("to_feather", {})])
def test_arrow_files_keep_the_order_of_levels(opened, listed, tmp_path, save, options, ordered):
    cells = ["late", None, "post", "pre", "post"]
    time = pd.Categorical(cells, ["pre", "unused", "post", "late"], ordered=ordered)
    getattr(pd.DataFrame({"time": time, "y": range(5)}), save)(tmp_path / "a", **options)
    factor = opened(tmp_path / "a", "time").factor("time")
    assert (factor.levels, factor.ordered, listed(factor)) == (("pre", "post", "late"), ordered, cells)


@pytest.mark.parametrize("save", ["write_parquet", "write_ipc"])
def test_files_from_polars(opened, tmp_path, save):
    cells = pl.Series(["pre", "post"])
    frame = pl.DataFrame({"enum": cells.cast(pl.Enum(cells)), "plain": cells.cast(pl.Categorical)})
    getattr(frame, save)(tmp_path / "a")
    enum, plain = map(opened(tmp_path / "a").factor, frame.columns)
    assert (enum.levels, enum.ordered, plain.levels) == (("pre", "post"), True, ("post", "pre"))


@pytest.mark.parametrize("file", ["trial.rds", "trial.RData"])
def test_r_files(opened, listed, file):
    expected = {
        "y": [1.5, None, -2, 4],
        "n": [1, 2, None, 4],
        "time": ["post", "pre", None, "pre"],
        "name": ["Ayşe", None, "b", "b"],
        "ok": ["TRUE", None, "FALSE", "TRUE"],
        "day": ["2024-01-15", None, "2024-02-03", "2024-01-15"],
        "z": [-1, 0, 1, None],
        "sex": ["female", "male", None, "female"],
    }
    table = opened(FILES / file, "y", "time")
    assert {name: listed(table.column(name)) for name in expected} == expected
    orders = [(factor.levels, factor.ordered) for factor in map(table.factor, ("time", "dose", "sex"))]
    assert orders == [(("pre", "post"), False), (("low", "high"), True), (("male", "female"), False)]
    with pytest.raises(SpecError, match="holds a list"):
        table.column("notes")


@pytest.mark.parametrize("last", [2, 7, 19])
def test_a_gap_of_r_does_not_hide_a_code(opened, last):
    y = np.array([99, *range(1, last), 0], float)
    y.view(np.uint64)[last] = 0x7FF00000000007A2  # NA_real_
    assert opened({"y": y}, missing=("99",)).numbers("y").present.sum() == last - 1


def test_r_frames_that_fit_alike_must_be_named(opened, listed):
    with pytest.raises(SpecError, match="several data frames that could be meant: `trial` and `pilot`"):
        opened(FILES / "trial.RData", "y")
    assert listed(opened(FILES / "trial.RData", "y", sheet="pilot").column("y")) == [1, 2, 3]


def test_sas_transport(opened, listed, tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"y": [1.5, None], "g": ["b", "a"]}), tmp_path / "a.xpt")
    assert [listed(opened(tmp_path / "a.xpt").column(name)) for name in "yg"] == [[1.5, None], ["b", "a"]]


def test_sas_takes_labels_from_the_catalogue_beside_it(opened, listed, tmp_path, monkeypatch):
    file = Path(shutil.copy(FILES / "trial.sas7bdat", tmp_path))
    assert [listed(opened(file).column(name)) for name in ("y", "name", "sex")] == [
        [1.5, None, -2, 4],
        ["Ayşe", None, "b", "b"],
        [2, 1, None, 2],
    ]
    (tmp_path / "formats.sas7bcat").write_bytes(b"damaged")
    with pytest.raises(SpecError, match="cannot be read as a SAS catalogue"):
        opened(file)
    # Neither haven nor pyreadstat can write a catalogue.
    catalogue = SimpleNamespace(value_labels={"SEX.": {1.0: "male", 2.0: "female"}})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda *_, **__: ({}, catalogue))
    assert opened(file).column("sex").levels == ("male", "female")


def test_a_stata_float_keeps_its_short_name(opened, tmp_path):
    pd.DataFrame({"dose": [0.1, 0.3]}, dtype="float32").to_stata(tmp_path / "a.dta")
    assert opened(tmp_path / "a.dta").factor("dose").levels == ("0.1", "0.3")


@pytest.mark.parametrize(
    ("suffix", "what"), [("jasp", "a JASP file"), ("omv", "a jamovi file"), ("zip", "a ZIP archive")]
)
def test_archives_are_named(opened, tmp_path, suffix, what):
    with ZipFile(tmp_path / f"a.{suffix}", "w") as archive:
        archive.writestr("data.bin", "1")
    with pytest.raises(SpecError, match=f"is {what}, which cannot be read"):
        opened(tmp_path / f"a.{suffix}")


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("a.pdf", b"%PDF-1.7\n\xe2\xe3", "is a PDF document"),
        ("a.csv.gz", gzip.compress(b"y\n1\n")[:-6], "cannot be decompressed"),
        ("a.rds", (FILES / "trial.rds").read_bytes()[:200], "is damaged"),
        ("a.rds", b"X\n\0\0\0\3\0\4", "is damaged"),
        ("a.json", '[{"y": 1},\n{"y": }]', "line 2 of a.json is not valid JSON"),
        ("a.jsonl", '{"y": 1}\n\n{"y": }', "line 3 of a.jsonl is not valid JSON"),
        ("a.json", "[1, 2]", "is JSON, but not a table"),
        ("a.json", "[" * 10_000, "is JSON, but not a table"),
    ],
    ids=range(8),
)
def test_faults_are_named(opened, file, content, message):
    with pytest.raises(SpecError, match=message):
        opened(content, file=file)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_finishes_or_raises(tmp_path):
    frame = pl.DataFrame({"y": [f"{row * 0.37 % 1:.30f}" for row in range(20_000)]})
    frame.write_csv(tmp_path / "a.csv")
    frame.write_parquet(tmp_path / "a.parquet")

    def answer(file):
        try:
            return (
                bayesdsl.run("H0: mu = 0.5 vs H1: mu != 0.5; y ~ 1", tmp_path / file)
                .analyses[0]
                .log_bf["H1"][0]
            )
        except SpecError as error:
            return error.hint

    context = multiprocessing.get_context("fork")
    expected, answers = answer("a.csv"), context.Queue()
    worker = context.Process(target=lambda: answers.put([answer("a.csv"), answer("a.parquet")]), daemon=True)
    worker.start()
    text, parquet = answers.get(timeout=60)
    assert text == pytest.approx(expected)
    assert "spawn" in parquet


def test_rows_have_labels_unless_they_are_only_counted(opened):
    frame = pd.DataFrame({"y": [1, 2, 3]})
    assert opened(frame).row_labels is opened(FILES / "trial.rds").row_labels is None
    assert opened(frame[1:]).row_labels.tolist() == ["1", "2"]
    named = opened(FILES / "trial.RData", sheet="pilot")
    rows = ALL_ROWS.then(pl.Series([2, 0]))
    assert Derived(named, ["y"], rows, {}).row_labels.tolist() == ["c", "a"]
