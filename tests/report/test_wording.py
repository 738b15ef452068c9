import re
import shutil

import pytest

from bayesdsl.report.document import Equation
from bayesdsl.report.formats.tex import tex
from bayesdsl.report.mathematics import parse
from bayesdsl.report.runs import plain
from bayesdsl.report.wording import PIECE, TEMPLATES, Words, catalogue, languages

WORDING = TEMPLATES / "wording"
SECTIONS = sorted({file.name for file in WORDING.glob("*/*.toml")})


def pieces(entry):
    return list(PIECE.finditer(entry.replace("$$", "$")))


def placeholders(entries):
    """By key. A language may or may not tell singular from plural, and may spell the number one out."""
    found = {}
    for key, entry in entries.items():
        names = {
            (piece["name"], piece["format"])
            for piece in pieces(entry)
            if piece["name"] not in (None, "count")
        }
        found.setdefault(re.sub(r"\.(one|other)$", "", key), set()).update(names)
    return found


@pytest.mark.parametrize("section", SECTIONS)
def test_every_language_has_the_same_keys_and_placeholders(section):
    english = placeholders(catalogue(WORDING / "en" / section))
    assert english
    for lang in languages():
        assert placeholders(catalogue(WORDING / lang / section)) == english


@pytest.mark.parametrize("section", SECTIONS)
def test_all_mathematics_can_be_set(section):
    for lang in languages():
        for key, entry in catalogue(WORDING / lang / section).items():
            assert entry.count("$") % 2 == 0, key
            assert all(tex(parse(piece["tex"])) for piece in pieces(entry) if piece["tex"]), key


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (r"\mathrm{BF}_{10} = \frac{a + b}{c}", "BF10 = (a + b)/c"),
        (r"|\Sigma|^{-(p+1)/2}", "|Σ|^(−(p+1)/2)"),
        (r"\sqrt{n}\,\sigma^2 - 0.5", "√n\u2009σ² − 0.5"),
    ],
)
def test_mathematics_on_one_line(source, text):
    assert plain(parse(source)).replace("\u00a0", " ") == text


def test_values_are_never_read_as_markup():
    sentence = Words("en", "two_sample")(
        "subject_data", response="$x$", group="{first}", first="`a`", second=1.5
    )
    assert plain(sentence).endswith("of $x$ by {first} (`a` minus 1.5)")


def test_plurals_lists_and_equations():
    words = Words("en", "two_sample")
    assert plain(words("read.dropped", count=1)).startswith("1 row was")
    assert plain(words("read.dropped", count=12345)).startswith("12,345 rows were")
    assert plain(words.value(tuple("abcdefghijklmn"))) == "a, b, c, d, e, f, g, h, i, j, k and 3 more"
    assert sum(isinstance(block, Equation) for block in words.blocks("model")) == 2


def test_a_new_language_is_one_folder(tmp_path):
    shutil.copytree(WORDING / "en", tmp_path / "wording" / "de")
    common = tmp_path / "wording" / "de" / "common.toml"
    common.write_text(common.read_text("utf-8").replace('table = "Table"', 'table = "Tabelle"'), "utf-8")
    assert "de" in languages(tmp_path)
    assert plain(Words("de", templates=tmp_path)("report.table")) == "Tabelle"


@pytest.mark.parametrize("section", SECTIONS)
def test_turkish_keeps_to_its_terms(section):
    text = (WORDING / "tr" / section).read_text("utf-8")
    assert not re.search(r"[Gg]üvenilir aral|\bdüz önsel", text)  # "sonsal aralık" and "düzgün önsel"
