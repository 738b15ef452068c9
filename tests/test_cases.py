"""Specs in, results or errors out. The files in cases/ say where their expected values come from."""

import json
import re
from pathlib import Path

import pytest

import bayesdsl

CASES = Path(__file__).with_name("cases")
pytestmark = pytest.mark.usefixtures("in_examples")


def result_cases():
    for path in sorted(CASES.glob("*.jsonl")):
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            yield pytest.param(json.loads(line), id=f"{path.stem}:{number}")


def blocks(name):
    """The paragraphs of a file, each with the line that it starts on; `##` lines are comments."""
    text = (CASES / name).read_text(encoding="utf-8")
    for match in re.finditer(r"(?:^(?!##).+\n)+", text, re.MULTILINE):
        yield pytest.param(match[0].splitlines(), id=f"line {text.count(chr(10), 0, match.start()) + 1}")


def terms(name):
    """A model's name, whatever its term order or factor() calls."""
    bare = re.sub(r"factor\((.*?)\)", r"\1", name).replace(" ", "")
    return frozenset(frozenset(term.split(":")) for term in bare.split("+"))


@pytest.mark.parametrize("case", list(result_cases()))
def test_result(case):
    analysis = bayesdsl.run(case["spec"]).analyses[0]
    assert len(analysis) == case["rows"]
    names = {terms(name): name for name in [*analysis.hypotheses, "undecided"]}
    for path, expected in case["expect"].items():
        row, field, name = path.split("/")
        allowed = case["tol"] * (1 if case.get("absolute") else max(1, abs(expected)))
        assert getattr(analysis, field)[names[terms(name)]][int(row)] == pytest.approx(
            expected, abs=allowed, rel=0
        )
    if "outliers" in case:
        assert [row for row, decision in enumerate(analysis.decision, 1) if decision == "outlier"] == case[
            "outliers"
        ]


@pytest.mark.parametrize("lines", list(blocks("same.txt")))
def test_specs_that_mean_the_same(lines):
    first, *others = (bayesdsl.run(line.replace("⏎", "\n")).analyses[0] for line in lines)
    assert others
    for line, other in zip(lines[1:], others, strict=True):
        assert other.log_bf.matrix == pytest.approx(first.log_bf.matrix, abs=1e-9), line
        assert other.posterior.matrix == pytest.approx(first.posterior.matrix, abs=1e-9), line


@pytest.mark.parametrize("lines", list(blocks("errors.txt")))
def test_error(lines):
    marked = "\n".join(line for line in lines if not line.startswith("  ! "))
    with pytest.raises(bayesdsl.SpecError) as caught:
        bayesdsl.run(re.sub("[⟦⟧]", "", marked))
    faults = [caught.value, *caught.value.others]
    text = caught.value.source.text
    for fault in reversed(faults):
        text = (
            f"{text[: fault.span.start]}⟦{text[fault.span.start : fault.span.end]}⟧{text[fault.span.end :]}"
        )
    assert text == marked, caught.value
    for phrase in (line.removeprefix("  ! ") for line in lines if line.startswith("  ! ")):
        assert phrase in str(caught.value)
