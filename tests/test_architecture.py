"""What the architecture page promises."""

import ast
import pickle
import re
import runpy
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import bayesdsl
from bayesdsl.families import LANGUAGE
from bayesdsl.interpreter import common, files
from bayesdsl.interpreter.language import Language
from bayesdsl.interpreter.settings import Setting
from bayesdsl.results.model import Model

ROOT = Path(__file__).parents[1]


def test_the_family_on_the_architecture_page_needs_only_its_own_files(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    for name, text in re.findall(r"^```\w+\n# (coin\S+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        path = tmp_path / (name if name.endswith(".py") else f"wording/en/{name}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("bayesdsl.api.LANGUAGE", Language((*LANGUAGE.families, import_module("coin").FAMILY)))

    spec = "H0: fair vs H1: biased; tails = 1"
    swept = bayesdsl.run(spec, cases={"heads": [1, 3]}, templates=tmp_path)
    assert np.exp(swept.analyses[0].log_bf["H1"]) == pytest.approx([4 / 6, 16 / 20])  # 2^n h! t! / (n + 1)!
    one = pickle.loads(pickle.dumps(bayesdsl.run(spec, heads=3, templates=tmp_path)))
    assert "in a Bayesian test of a coin" in " ".join(str(one).split())
    assert "robustness" in one.to_dict()["analyses"][0]["tables"]
    assert "<svg" in one.to_html()
    with pytest.raises(bayesdsl.SpecError, match="did you mean `heads`"):
        bayesdsl.run(spec, head=3)


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.bayes")), ids=lambda path: path.stem)
def test_a_report_comes_back_whole_from_another_process(path):
    report = bayesdsl.run(path)
    copy = pickle.loads(pickle.dumps(report))
    assert copy.to_json() == report.to_json()
    assert pickle.loads(pickle.dumps(report)).to_text() == copy.to_text()


def test_shared_code_names_no_family_nor_its_settings():
    shared = {each.name for each in (vars(common) | vars(files)).values() if isinstance(each, Setting)}
    own = {path.stem for path in (ROOT / "templates" / "wording" / "en").glob("*.toml")} - {"common", "steps"}
    own |= {family.package.rpartition(".")[2] for family in LANGUAGE.families}
    own |= {setting.name for setting in LANGUAGE.declared} - shared
    # Symbols, and words that have a meaning outside any one family.
    own = {name for name in own if len(name) > 3} - {"sigma", "sigma2", "xbar"}
    own -= {"count", "estimate", "family", "formula", "method", "null", "parameter", "power", "reference"}
    own -= {"table", "transform"}
    found = [
        f"{path.name}:{node.lineno} {word}"
        for layer in ("interpreter", "results", "report", "editor", "syntax")
        for path in (ROOT / "bayesdsl" / layer).rglob("*.py")
        for statement in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if not isinstance(statement, ast.Expr)  # a docstring may give a family as an example
        for node in ast.iter_child_nodes(statement)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for word in own & {node.value, *re.findall(r"`(\w+)", node.value)}
    ]
    assert {"keep", "success", "outliers", "welch"} <= own
    assert found == []


def test_checking_computes_no_evidence(monkeypatch):
    monkeypatch.setattr(Model, "evidence", property(lambda _: pytest.fail("evidence was computed")))
    for path in (ROOT / "examples").glob("*.bayes"):
        assert bayesdsl.prepare(path).verify().tests


def test_the_table_of_settings_is_that_of_the_declarations():
    tabulator = runpy.run_path(str(ROOT / "docs" / "tabulate_settings.py"))
    assert tabulator["PAGE"].read_text(encoding="utf-8") == tabulator["page"](), (
        "run docs/tabulate_settings.py"
    )
    assert [setting.name for setting in LANGUAGE.declared if not setting.help.endswith(".")] == []
