"""Every example, and every spec in the docs, runs."""

import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

import bayesdsl

ROOT = Path(__file__).parent.parent
EXAMPLES = sorted((ROOT / "examples").rglob("*.bayes"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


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
    "code", [block for block in documented("python") if "import bayesdsl" in block.values[0]]
)
def test_python_in_the_docs(code, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples" / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert all((tmp_path / name).stat().st_size for name in re.findall(r'save\("(.*?)"', code))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_in_the_docs(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_papers_agree_where_they_are_right_and_differ_where_they_are_not():
    analyses = bayesdsl.run(ROOT / "examples" / "papers.bayes").analyses
    verdicts = [[Counter(audit.verdicts) for audit in analysis.audits] for analysis in analyses]
    scale, points, worked, right, formula, ages, zeros, twos, cork = verdicts
    assert scale == [{"agrees": 4}]
    assert points == [{"agrees": 13, "last_digit": 2}, {"agrees": 15}]
    assert worked == zeros == twos == [{"agrees": 1}] * 2
    assert right[0]["differs"] >= 14  # 0.00033 is printed as 0.0000
    assert formula[0].keys() == {"agrees", "last_digit"}
    assert formula[1] == {"agrees": 15}
    assert ages == [{"agrees": 1}, {"differs": 1}, {"agrees": 1}]
    assert cork[0] == {"differs": 1}
    assert "differs" not in cork[2] + cork[3]
    assert analyses[-1].audits[2].verdicts[15] == "monte_carlo"


def test_the_small_paper_specs_are_parts_of_the_whole():
    whole = (ROOT / "examples" / "papers.bayes").read_text(encoding="utf-8")
    parts = sorted((ROOT / "examples" / "papers").glob("*.bayes"))
    assert len(parts) == 5
    for part in parts:
        text = part.read_text(encoding="utf-8")
        assert text[text.index("test ") :].replace("../data", "data") in whole


def test_the_readme_shows_the_first_examples_output():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    spec, shown = re.search(r"\$ bayesdsl run -e '(.*?)'\n(.*?)```", readme, re.DOTALL).groups()
    assert bayesdsl.run(spec).to_text() == shown
