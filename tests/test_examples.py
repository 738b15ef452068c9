"""Every example, and every spec in the docs, runs, and the output that the docs quote is real."""

import re
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import bayesdsl
from docs.refresh_quotes import PAGES, quoting_pages, refreshed

ROOT = Path(__file__).parent.parent
EXAMPLES = sorted((ROOT / "examples").rglob("*.bayes"))


def documented(language):
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        for match in re.finditer(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
            yield pytest.param(match[1], id=f"{page.name}:{text.count(chr(10), 0, match.start()) + 1}")


@pytest.mark.parametrize("lang", ["en", "tr"])
@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_example(path, lang):
    report = bayesdsl.run(path, lang=lang)
    assert len(report.to_dict()["analyses"]) == len(report.analyses)
    assert not re.search(r"\b(nan|inf|None)\b", report.to_text())


@pytest.mark.parametrize("spec", list(documented("r")))
def test_spec_in_the_docs(spec, in_examples):
    assert bayesdsl.run(spec).to_text()


@pytest.mark.parametrize(
    "code", [block for block in documented("python") if "import bayesdsl\n" in block.values[0]]
)
def test_python_in_the_docs(code, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples" / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert all((tmp_path / name).stat().st_size for name in re.findall(r'save\("(.*?)"', code))


def suggested():
    """The whole specs in the tables of "Which test do I need?", each with its section's first word."""
    page = (ROOT / "docs" / "which-test.md").read_text(encoding="utf-8")
    for section in page.split("\n## ")[1:]:
        for spec in re.findall(r"^\| [^|]* \| `([^`]*~[^`]*)` \|", section, re.MULTILINE):
            yield pytest.param(section.split()[0], spec.replace(r"\|", "|"), id=spec)


@pytest.mark.parametrize(("outcome", "spec"), list(suggested()))
def test_suggested_spec(outcome, spec):
    random, rows = np.random.default_rng(1), np.arange(48)
    groups = ["a", "b", "c"] if "mu[c]" in spec else ["new", "old"]
    data = {"id": rows // 4, "item": rows % 4, "g": np.resize(groups, 48)}
    data |= {name: random.choice(["u", "v"], 48) for name in ("a", "b")}
    data |= {name: random.integers(2, size=48) for name in ("correct", "died", "before", "after")}
    data |= {name: random.gamma(9, size=48) for name in ("x", "x1", "x2", "age", "baseline", "time", "y")}
    if values := {"Yes": 2, "Categories,": 4}.get(outcome):
        data["y"] = random.integers(values, size=48)
    assert all(np.isfinite(each).all() for each in bayesdsl.run(spec, data).analyses[0].log_bf.values())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_in_the_docs(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_papers_agree_where_they_are_right_and_differ_where_they_are_not():
    analyses = bayesdsl.run(ROOT / "examples" / "papers.bayes").analyses
    verdicts = [[Counter(audit.verdicts) for audit in analysis.audits] for analysis in analyses]
    worked, points, wrong, right, formula, ages, zeros, twos, cork = verdicts
    assert points == [{"agrees": 13, "last_digit": 2}] * 2 + [{"agrees": 15}]
    assert worked == zeros == twos == [{"agrees": 1}] * 2
    assert wrong == [{"differs": 1}] * 2
    assert right[0]["differs"] >= 14  # 0.00033 is printed as 0.0000
    assert formula[0].keys() == formula[1].keys() == {"agrees", "last_digit"}
    assert formula[2] == {"agrees": 15}
    assert ages == [{"agrees": 1}, {"agrees": 1}, {"differs": 1}, {"agrees": 1}]
    assert cork[0] == {"differs": 1}
    assert "differs" not in cork[2] + cork[3]
    assert analyses[-1].audits[3].verdicts[15] == "monte_carlo"


def test_the_papers_report_has_their_tables_under_their_numbers_and_counts_each_value_once():
    text = bayesdsl.run(ROOT / "examples" / "papers.bayes").to_markdown()
    assert "Ufuk Ekiz" in text[:400] and "Hypothesis Test and Bayes Factor" in text[:400]
    assert "".join(re.findall(r"\*\*Table (\d+)\.", text)) == "1" + "234" + "567" * 2 + "12"
    assert "| 16 | 56 | 68 | 47 | 50 |\n" in text  # of Ekiz's Table 1
    assert f"Of the {2 + 45 + 2 + 45 + 4 + 4 + 2 + 56} printed values" in text
    assert "BF<sub>10" not in text.partition("## How to read")[0]


def test_the_small_paper_specs_are_parts_of_the_whole():
    whole = (ROOT / "examples" / "papers.bayes").read_text(encoding="utf-8")
    parts = sorted((ROOT / "examples" / "papers").glob("*.bayes"))
    assert len(parts) == 5
    for part in parts:
        text = part.read_text(encoding="utf-8")
        assert text[text.index("test ") :].replace("../data", "data") in whole


@pytest.mark.parametrize("page", quoting_pages(), ids=lambda page: page.name)
def test_quoted_output_is_current(page):
    text = page.read_text(encoding="utf-8")
    assert text == refreshed(text), "run docs/refresh_quotes.py, and see that the prose still fits"
