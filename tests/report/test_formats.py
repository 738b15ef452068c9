import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import docx
import numpy as np
import pytest

import bayesdsl
from bayesdsl.report.document import Column, Document, Table
from bayesdsl.report.formats import terminal
from bayesdsl.report.wording import TEMPLATES, Words, languages

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted((ROOT / "examples").glob("*.bayes"))
FIRST = "H0: mu = 0 vs H1: mu != 0; sigma2 = 1; n = 5; xbar = 1"


def python(code, **environment):
    command = [sys.executable, "-c", f"import sys, bayesdsl\n{code}"]
    return subprocess.check_output(command, env=os.environ | {"PYTHONUTF8": "1"} | environment)


@pytest.mark.parametrize("lang", languages())
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_every_example_reads_well(example, lang):
    report = bayesdsl.run(example, lang=lang)
    page = report.to_html()
    assert page.count("<svg") == page.count('role="img" aria-label="') > 0
    assert 'aria-label=""' not in page
    text = re.sub(r"<(style|pre|math)\b.*?</\1>|<[^>]*>", " ", page, flags=re.S)
    assert not re.search(r"\{\w+(:\w+)?\}|\b(nan|inf)\b", text + str(report))
    assert max(map(len, str(report).splitlines())) <= 100


def test_the_report_that_the_readme_links_is_current(tmp_path):
    text, *figures = bayesdsl.run(ROOT / "examples" / "tour.bayes").save(tmp_path / "report.md")
    kept = ROOT / "docs" / "example"
    remedy = "run: bayesdsl run examples/tour.bayes -o docs/example/report.md"
    assert (kept / "report.md").read_text("utf-8") == text.read_text("utf-8"), remedy
    assert {file.name for file in (kept / "report-figures").iterdir()} == {file.name for file in figures}


def test_output_is_the_same_on_every_run(teeth_spec):
    code = f"report = bayesdsl.run({teeth_spec!r}); print(report.to_html(), report.to_markdown())"
    assert python(code, PYTHONHASHSEED="1") == python(code, PYTHONHASHSEED="2")


def test_only_what_an_output_needs_is_imported():
    heavy = "print(*sorted({'jinja2', 'vl_convert', 'polars', 'docx'} & set(sys.modules)))"
    code = f"report = bayesdsl.run({FIRST!r}); str(report); report.to_json(); report.to_csv(); {heavy}\n"
    code += f"report.to_markdown(); report.to_latex(); report.to_html(); {heavy}"
    assert python(code).splitlines() == [b"", b"jinja2"]


def test_output_with_no_figures_computes_nothing_to_draw(teeth_spec, monkeypatch):
    monkeypatch.delattr("bayesdsl.report.plots.worded")  # which every figure is made with
    report = bayesdsl.run(teeth_spec)
    assert all(report.render(format) for format in ("text", "md", "tex", "json", "csv"))
    with pytest.raises(AttributeError, match="worded"):
        report.render("html")


def test_large_data_does_not_make_a_large_file():
    x, y = np.random.default_rng(0).normal(size=(2, 300_000))
    spec = "test\n~ x + y\ntest\nH0: delta = 0 vs H1: delta != 0; x ~ 1"
    assert len(bayesdsl.run(spec, data={"x": x, "y": y}).to_html()) < 300_000  # each figure twice
    assert len(bayesdsl.run(FIRST.replace("n = 5", "n = 1:100000")).to_html()) < 150_000


def test_a_notebook_keeps_its_own_style(teeth):
    fragment = teeth._repr_html_()
    assert fragment.startswith('<div class="bayesdsl')
    style = re.sub(r"/\*.*?\*/", "", re.search(r"<style>(.*)</style>", fragment, re.S)[1])
    selectors = [each.strip() for rule in re.findall(r"([^{}]+)\{", style) for each in rule.split(",")]
    assert all(selector.startswith((".bayesdsl", "@media")) for selector in selectors)
    assert repr(teeth) == str(teeth)


def test_word_has_real_tables_equations_and_alt_text(teeth, tmp_path):
    document = docx.Document(teeth.save(tmp_path / "report.docx")[0])
    assert [cell.text for cell in document.tables[1].rows[1].cells] == ["OJ", "30", "20.66", "6.61", "1.21"]
    assert len(document.element.xpath(".//m:oMath")) == 2
    assert [*map(bool, document.element.xpath(".//wp:inline/wp:docPr/@descr"))] == [True] * 3


def test_word_raises_a_whole_bracket_to_a_power(tmp_path):
    report = bayesdsl.run("outliers(x)", data={"x": [1, 2, 4, 3, 5]})
    document = docx.Document(report.save(tmp_path / "report.docx")[0])
    # (Y_i − μ)^⊤: LibreOffice drops the rest of an equation at a script on a lone bracket.
    assert not set(document.element.xpath(".//m:sSup/m:e/m:r/m:t/text()")) & set(")]|")
    assert "".join(document.element.xpath("(.//m:sSup/m:e/m:d)[1]//m:t/text()")) == "Yi−μ"


def test_a_table_too_wide_for_the_page_is_split_and_its_numbers_stay_whole(tmp_path):
    values = np.random.default_rng(0).normal(1000, 1, size=(8, 80)).round(2)
    values[:, 0] += 40
    data = {f"analyte_{at} (mg/L)": column for at, column in enumerate(values)}
    report = bayesdsl.run("outliers(.)", data=data)
    left, right, *_ = docx.Document(report.save(tmp_path / "report.docx")[0]).tables
    heads = [[cell.text for cell in panel.rows[0].cells] for panel in (left, right)]
    assert heads[0][:3] == ["Row", "Reading", "P(outlier)"]  # the results come before the data
    assert (heads[0] + heads[1][1:])[-8:] == list(data)
    assert heads[1][0] == "Row"
    # A digit of Times is half the size of the type, and a cell's margins take 7 points.
    for cell in (*left.rows[1].cells, *right.rows[1].cells):
        digit = cell.paragraphs[0].style.font.size.pt / 2
        assert cell.width.pt >= 7 + digit * max(map(len, cell.text.split(" ")))
    latex = report.to_latex().partition("Outlier probability")[0].partition("What makes")[0]
    assert latex.count("\\toprule\nRow & ") == 2
    assert latex.count("Outliers and suspect rows") == latex.count("Set aside from the fit.") == 1


def test_latex_uses_booktabs(teeth):
    assert "\\midrule\nOJ & 30 & 20.66 & 6.61 & 1.21 \\\\" in teeth.to_latex()


def test_formats_set_powers_of_ten_but_leave_text_alone(tmp_path):
    report = bayesdsl.run(
        'title = "1e-05"; H0: mu = 0 vs H1: mu = 1; sigma2 = 1; n = 1514; xbar = 1'
    )  # exp(757)
    assert "10<sup>328</sup>" in report.to_html() and "<h1>1e-05</h1>" in report.to_html()
    latex = report.to_latex()
    assert "e+328" not in latex and "^{328}" in latex and "1e-05" in latex.replace("{}", "")
    with zipfile.ZipFile(report.save(tmp_path / "report.docx")[0]) as file:
        body = file.read("word/document.xml").decode()
    assert "e+328" not in body and ">328<" in body and ">1e-05<" in body


def test_templates_and_wording_can_be_overridden(tmp_path):
    (tmp_path / "report.css").write_text(".mine { color: red }")
    (tmp_path / "report.md.j2").write_text("{{ document.title | inline }}!")
    (tmp_path / "wording" / "en").mkdir(parents=True)
    (tmp_path / "wording" / "en" / "normal_mean.toml").write_text('name = "A z test"')
    report = bayesdsl.run(FIRST, templates=tmp_path)
    assert report.to_markdown() == "A z test!\n"
    assert ".mine" in report.to_html()
    assert (TEMPLATES / "report.css").read_text() not in report.to_html()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("report.html.j2", "\n{% if %}", "line 2"),
        ("report.html.j2", "{{ nothing }}", "'nothing' is undefined"),
        ("wording/en/common.toml", "= 1", "cannot read the wording"),
        ("wording/en/normal_mean.toml", r"name = '$\oops$'", "oops"),
        ("wording/en/normal_mean.toml", "name = '$x^{2$'", "not closed"),
    ],
)
def test_a_faulty_template_is_explained(tmp_path, name, content, cause):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text(content)
    with pytest.raises(bayesdsl.SpecError, match=cause):
        bayesdsl.run(FIRST, templates=tmp_path).to_html()


def test_an_unknown_format_is_refused(teeth):
    with pytest.raises(bayesdsl.SpecError, match="html"):
        teeth.render("htlm")


def test_word_leaves_room_for_every_word(long_names, tmp_path):
    document = docx.Document(long_names.save(tmp_path / "report.docx")[0])
    cells = [cell for table in document.tables for row in table.rows for cell in row.cells if cell.text]
    assert any("Psychopharmacotherapeutic" in cell.text for cell in cells)
    # Letters of Times average 0.45 of the size of the type, and a cell's margins take 7 points.
    for cell in cells:
        letter = 0.45 * cell.paragraphs[0].style.font.size.pt
        assert cell.width.pt >= 7 + letter * max(map(len, cell.text.split()))


def test_every_part_of_a_split_table_names_its_rows():
    keys = [
        Column(name, [f"{name} {code >> at & 1}" for code in range(16)], False)
        for at, name in enumerate("abcd")
    ]
    results = [Column(f"result_number_{at}", ["1.00"] * 16) for at in range(12)]
    text = terminal.render(Document("", [Table("", [*keys, *results])], []), Words("en"))
    heads = [line.split()[:4] for line in text.splitlines() if "result_number" in line]
    assert heads == [list("abcd")] * 3


def test_markdown_folds_no_equation(teeth):
    text = teeth.to_markdown()
    assert "```math" in text
    assert not any("```math" in folded for folded in re.findall("<details>.*?</details>", text, re.S))
