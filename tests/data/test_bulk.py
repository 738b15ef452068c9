"""The bulk reader must agree with the row-by-row one, in results and in messages."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesdsl.data import bulk, delimited, regularity, sources
from bayesdsl.data.table import Reading, Table
from bayesdsl.errors import SpecError

NAMES = ["id", "y", "g", "k", "site"]
HEIGHT = 1500
ODD_ROW = 1203  # past the first lines, and on none of those sampled further down


def lines(separator=",", quote=""):
    random = np.random.default_rng(1)
    mark = "," if separator == ";" else "."
    rows = [
        [
            str(row),
            f"{random.normal():.4f}".replace(".", mark),
            f"{quote}{'ağ'[row % 2]}{quote}",
            str(row % 3),
            f"s{row % 40}",
        ]
        for row in range(HEIGHT)
    ]
    return [NAMES, *rows]


def joined(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


def outcome(contents, listed):
    table = Table("a.csv", contents)
    found = [len(table), table.names, [*map(table.place, range(len(table)))], dict(table.layout)]
    for name in table.names:
        for method in table.column, table.factor:
            try:
                found.append(listed(method(name)))
            except SpecError as error:
                found.append(str(error))
    return found


def read_both(text):
    keys = frozenset(NAMES)
    fast = bulk.read(text.encode(), "a.csv", keys, lambda _: True, Reading())
    return fast, lambda: delimited.read(text, "a.csv", keys, Reading())


@pytest.mark.parametrize(
    "text",
    [
        joined(lines()),
        joined(lines(quote='"')),
        joined(lines(quote='"')).replace("a", 'a, ""b""').replace("\n", "\r\n"),
        joined(lines(";"), ";"),
        'A 5" title\n\n' + joined(lines("\t"), "\t") + "\n\n",
        "sep=;\n" + joined(lines(";"), ";").replace("\n", ";;\r\n").rstrip(),
        joined(lines()).replace(",", " , "),
        joined([row[1:2] for row in lines(";")]),
        joined([NAMES[1:], *lines("\t")[1:]], "\t").replace("y\t", "\ty\t", 1),
    ],
    ids=["plain", "quoted", "CRLF", "semicolons", "title", "sep line", "spaces", "one column", "row names"],
)
def test_regular_files_are_read_in_bulk(listed, text):
    fast, careful = read_both(text)
    assert outcome(fast, listed) == outcome(careful(), listed)


@pytest.mark.parametrize("separator", [",", ";"])
@pytest.mark.parametrize(
    "cell", ["", "NA", "#N/A", "2.5", "1.234", '"1,234"', "abc", "inf", "007", " 7 ", "A", "−1"]
)
def test_an_odd_cell_far_down(listed, separator, cell):
    rows = lines(separator)
    rows[ODD_ROW][:4] = [cell] * 4
    fast, careful = read_both(joined(rows, separator))
    assert outcome(fast, listed) == outcome(careful(), listed)


@pytest.mark.parametrize(
    "change",
    [
        {ODD_ROW: "1,2,a,1"},
        {ODD_ROW: "1,2,a,1,s,t"},
        {ODD_ROW: "1,2,a", ODD_ROW + 1: "1,2,a,1,s,t,u"},
        {ODD_ROW: '1,2,a,1,5"', ODD_ROW + 5: '1,2,a,1,6"'},
        {ODD_ROW: "id,y,g,k,site"},
        {HEIGHT: "Total,2,,1,"},
        {HEIGHT: "1124250,40.5,,1500,"},
        {ODD_ROW: "a long label,2,a,1,s", HEIGHT: "\na long label,,,,"},
    ],
)
def test_irregular_files_are_left_to_the_careful_reader(change):
    text = "".join(change.get(number, ",".join(row)) + "\n" for number, row in enumerate(lines()))
    assert read_both(text)[0] is None


GAPS = ["", ",,,,", " ", ",", ",,,,,,", '"","","","",""']
BROKEN = ['1,2,a,1,"two\nlines"', '1,2,"a",1,"a\n\n,,,,\n""b"""']
FEET = [
    "",
    "\n" + ",,,,\n" * 300,
    "Source: a survey,,,,\n",
    "\nMade by hand\n\nand checked twice\n",
    "Note: x",
]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.dictionaries(st.integers(2, HEIGHT), st.sampled_from(GAPS + BROKEN), min_size=1, max_size=6),
    st.sampled_from(FEET),
    st.sampled_from(["\n", "\r\n"]),
)
def test_empty_rows_line_breaks_and_notes_are_read_in_bulk(listed, changes, foot, end):
    text = "".join(changes.get(number, ",".join(row)) + "\n" for number, row in enumerate(lines())) + foot
    fast, careful = read_both(text.replace("\n", end))
    assert outcome(fast, listed) == outcome(careful(), listed)


@pytest.mark.parametrize("last", [1, 2])
def test_a_line_break_in_every_row(listed, monkeypatch, last):
    monkeypatch.setattr(regularity, "BLOCK_BYTES", 1000)
    header, *rows = lines()
    fast, careful = read_both(joined([header, *([*row[:4], '"a' + "\nb" * last + '"'] for row in rows)]))
    assert outcome(fast, listed) == outcome(careful(), listed)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1254"])
def test_a_decimal_that_first_appears_in_row_100000(opened, monkeypatch, encoding):
    text = "y;g\n" + "".join(f"{row};a\n" for row in range(99_999)) + "0,5;Kadın\n7;a\n"
    assert len(text) > sources.BULK_BYTES
    monkeypatch.delattr(delimited, "read")  # so that only the bulk reader can succeed
    table = opened(text.encode(encoding), "y", file="a[1].csv")
    assert table.column("y").values[-3:].tolist() == [99_998, 0.5, 7]
    assert table.column("g").levels == ("a", "Kadın")
    assert table.place(99_999) == "line 100001 of a[1].csv"


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.data(), st.integers(1, 4))
def test_the_row_count_agrees_with_the_csv_module(data, width):
    cell = st.sampled_from(["a", "1", "b" * 70, '"a,b"', '"' + "," * 70 + '"', '"a""b"'])
    rows = data.draw(st.lists(st.lists(cell, min_size=width, max_size=width), min_size=1, max_size=30))
    text = joined(rows)
    assert regularity.shape_of(text.encode(), 0, len(text) - 1, ",", width).rows == len(rows)
    for _ in range(2):
        at = data.draw(st.integers(0, len(text) - 1))
        text = text[:at] + data.draw(st.sampled_from(["", ",", '"', "\n"])) + text[at + 1 :]
    text += "\n" * (not text.endswith("\n"))
    if shape := regularity.shape_of(text.encode(), 0, len(text), ",", width):
        read = [row for row in csv.reader(io.StringIO(text), strict=True) if "".join(row).strip(' \n"')]
        assert [len(row) for row in read] == [width] * shape.rows


def test_blocks_add_up(monkeypatch):
    monkeypatch.setattr(regularity, "BLOCK_BYTES", 1000)
    raw = joined(lines()).encode()
    assert regularity.shape_of(raw, 0, len(raw), ",", 5).rows == HEIGHT + 1
    assert regularity.shape_of(raw + b"1,2\n", 0, len(raw) + 4, ",", 5) is None
