import sys
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest

from bayesdsl.errors import SpecError


def test_spss_value_labels_and_user_missing_values(opened, listed, tmp_path):
    frame = pd.DataFrame(
        {
            "grup": [2, 1, 9, 2, 1],
            "yaş": [20.5, -99, 31, 998, 40],
            "likert": [1, 2, 3, 4, 5],
            "sex": ["m", "f", "x", "f", "m"],
        }
    )
    pyreadstat.write_sav(
        frame,
        tmp_path / "a.sav",
        variable_value_labels={
            "grup": {1: "Kontrol", 2: "İlaç", 3: "Unused", 9: "Yanıtsız"},
            "likert": {1: "Never", 5: "Always"},
            "sex": {"f": "Woman", "m": "Man"},
        },
        missing_ranges={"grup": [9], "yaş": [-99, {"lo": 990, "hi": 999}], "sex": ["x"]},
    )
    table = opened(tmp_path / "a.sav", "GRUP")
    assert table.column("grup").levels == ("Kontrol", "İlaç")
    assert listed(table.column("grup")) == ["İlaç", "Kontrol", None, "İlaç", "Kontrol"]
    assert listed(table.numbers("grup")) == [2, 1, None, 2, 1]
    assert table.verbatim("grup").tolist()[:3] == ["İlaç", "Kontrol", ""]
    assert listed(table.column("yaş")) == [20.5, None, 31, None, 40]
    assert listed(table.column("likert")) == [1, 2, 3, 4, 5]
    assert table.factor("likert").levels == ("Never", "2", "3", "4", "Always")
    assert table.column("sex").levels == ("Woman", "Man")
    assert listed(table.column("sex")) == ["Man", "Woman", None, "Woman", "Man"]
    assert table.place(1) == "row 2 of a.sav"


@pytest.mark.parametrize("version", [114, 118])
def test_stata_value_labels(opened, listed, tmp_path, version):
    dose = pd.Categorical(["high", "low", None], ["low", "high"])
    frame = pd.DataFrame({"dose": dose, "y": [1.5, None, 3], "site": ["b", "", "a"]})
    frame.to_stata(tmp_path / "a.dta", write_index=False, version=version)
    table = opened(tmp_path / "a.dta")
    assert table.column("dose").levels == ("low", "high")
    expected = [["high", "low", None], [1.5, None, 3], ["b", None, "a"]]
    assert [listed(table.column(name)) for name in table.names] == expected


def test_stata_extended_missing_values_and_a_label_used_twice(opened, listed, tmp_path):
    pyreadstat.write_dta(
        pd.DataFrame({"g": [1, "a", 2]}),
        tmp_path / "a.dta",
        variable_value_labels={"g": {1: "other", 2: "other", "a": "refused"}},
        missing_user_values={"g": ["a"]},
    )
    assert listed(opened(tmp_path / "a.dta").column("g")) == ["other (1)", None, "other (2)"]


@pytest.mark.parametrize(("version", "stored"), [(114, "kadýn"), (117, "kadýn"), (118, "kadın")])
def test_encoding_applies_to_files_that_are_not_in_unicode(opened, tmp_path, version, stored):
    # pandas writes the older versions in Latin-1, where ý is the byte that Windows-1254 has for ı.
    pd.DataFrame({"g": [stored]}).to_stata(tmp_path / "a.dta", write_index=False, version=version)
    assert opened(tmp_path / "a.dta", encoding="cp1254").factor("g").levels == ("kadın",)


def test_a_file_that_crashes_pyreadstat(opened):
    with pytest.raises(SpecError, match=r"damaged\.sav is damaged"):
        opened(Path(__file__).parent / "files" / "damaged.sav")


@pytest.mark.parametrize("executable", [None, "", "absent/python", "absent/host"])
def test_a_sound_file_needs_no_second_python(opened, listed, tmp_path, monkeypatch, executable):
    pyreadstat.write_sav(pd.DataFrame({"y": [1, 2]}), tmp_path / "a.sav")
    monkeypatch.setattr(sys, "executable", executable)
    assert listed(opened(tmp_path / "a.sav").column("y")) == [1, 2]


def test_missing_may_name_a_value_label(opened, listed, tmp_path):
    labels = {"q": {1: "No", 2: "Yes", 9: "Refused"}}
    pyreadstat.write_sav(pd.DataFrame({"q": [1, 9, 2]}), tmp_path / "a.sav", variable_value_labels=labels)
    table = opened(tmp_path / "a.sav", missing=("Refused",))
    assert listed(table.column("q")) == ["No", None, "Yes"]
    assert listed(table.numbers("q")) == [1, None, 2]


def test_missing_finds_a_code_of_single_precision(opened, listed, tmp_path):
    frame = pd.DataFrame({"x": [1.5, 999.9, 2]}, dtype="float32")
    frame.to_stata(tmp_path / "a.dta", write_index=False)
    for source in (frame, tmp_path / "a.dta"):
        assert listed(opened(source, missing=("999.9",)).numbers("x")) == [1.5, None, 2]


@pytest.mark.parametrize("label", ["Don’t know", "DK/NA", "Refused", "Prefer not to say", "YANITSIZ"])
def test_a_code_labelled_as_no_answer_is_not_a_number(opened, listed, tmp_path, label):
    frame = pd.DataFrame({"beyond": [1, 2, 5, 6], "midpoint": [1, 2, 3, 3]})
    labels = {"beyond": {1: "No", 2: "Hardly", 5: "Yes", 6: label}, "midpoint": {1: "No", 3: label, 5: "Yes"}}
    pyreadstat.write_sav(frame, path := tmp_path / "a.sav", variable_value_labels=labels)
    with pytest.raises(SpecError, match=r"row 4 .* would count as the number 6"):
        opened(path).numbers("beyond")
    assert len(opened(path).factor("beyond").levels) == 4
    assert listed(opened(path).numbers("midpoint")) == [1, 2, 3, 3]
    assert listed(opened(path, missing=("",)).numbers("beyond")) == [1, 2, 5, 6]
