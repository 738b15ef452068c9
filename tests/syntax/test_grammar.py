"""Tests driven by the grammar itself."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.lark import from_lark
from lark import Lark

import bayesdsl
from bayesdsl import limits
from bayesdsl.syntax import parser
from bayesdsl.syntax.builder import Builder

ROOT = Path(__file__).parents[2]
GRAMMAR = (ROOT / "grammar" / "bayes.lark").read_text(encoding="utf-8")

# Random names would all be unknown, so the generator draws the language's own words.
WORDS = """mu delta rho tau p theta lambda beta mu1 mu2 p1 p2 var1 var2 n n1 n2 t r x y xbar sd sigma
sigma2 se estimate successes count exposure R2 predictors table by paired method published otherwise
independent associated normal cauchy uniform gamma flat poisson geometric c seq sqrt log abs rbind cbind
factor P BF meta outliers design TRUE H0 H1 . title"""
TERMINALS = {
    "NAME": st.sampled_from(WORDS.split()),
    "KEY": st.sampled_from(["by", "scale", "x"]),
    "SPECIAL": st.just(" %in% "),
    "NOT": st.just("!"),
    "LABEL": st.sampled_from(["H0", "H1", "H2"]),
    "NUMBER": st.sampled_from(["0", "1", "2", ".5", "20", "1e-300", "1e8", "1e999"]),
    "STRING": st.sampled_from(['"a"', '""', "“b”"]),
    "TEST": st.just("test "),
    "PRIOR": st.just("prior"),
    "PRINTED": st.just("printed"),
    "_VS": st.just(" vs "),
    "TIMES": st.sampled_from("*/"),
    "POWER": st.sampled_from(["^", "^-"]),
    "END": st.sampled_from(";\n"),
}
GENERATOR = Lark(re.sub(r"%ignore.*", "", GRAMMAR), start=["start", "statement", "sum"], lexer="basic")
SOUND = [
    "",
    "H0: mu = 0 vs H1: mu != 0; sigma2 = 1; n = 5; xbar = 1",
    "t = 2; n = 20",
    "H0: delta = 0 vs H1: delta > 0; x = c(1, 2, 4)",
]


def generated(rule):
    between_clauses = set() if rule == "start" else {"END", "LABEL", "PRINTED", "PRIOR", "TEST", "_VS"}
    explicit = {name: words for name, words in TERMINALS.items() if name not in between_clauses}
    return from_lark(GENERATOR, start=rule, explicit=explicit)


def answer_or_refusal(spec):
    try:
        return bayesdsl.run(spec).to_dict()["format"]
    except bayesdsl.SpecError as error:
        return str(error)


@settings(max_examples=60)
@given(st.sampled_from(SOUND), generated("start"))
def test_any_spec_gives_a_result_or_a_plain_error(sound, extra):
    outcome = answer_or_refusal(f"{sound}\n{extra}")
    assert outcome == 1 or "error: " in outcome
    assert not re.search(r"\b(LABEL|NAME|NUMBER|EQUALS|TILDE|END|_VS|Token|Unexpected)\b", str(outcome))


@settings(max_examples=40)
@given(generated("statement"), generated("sum"))
def test_any_hypothesis_and_value_give_a_result_or_an_error(statement, value):
    for spec in (
        f"H0: delta = 0 vs H1: {statement}; t = 2; n = 20",
        f"H0: p = 0.5 vs H1: otherwise; n = 20; successes = {value}",
    ):
        outcome = answer_or_refusal(spec)
        assert outcome == 1 or "error: " in outcome


@settings(max_examples=200)
@given(st.text(max_size=40))
def test_any_text_gives_a_result_or_an_error(text):
    outcome = answer_or_refusal(text)
    assert outcome == 1 or "error: " in outcome


def test_the_case_files_exercise_every_rule_and_terminal():
    reference = Lark(
        GRAMMAR, parser="lalr", postlex=parser.lark_parser().options.postlex, keep_all_tokens=True
    )
    lines = (ROOT / "tests" / "cases" / "same.txt").read_text(encoding="utf-8").splitlines()
    specs = [line.replace("⏎", "\n") for line in lines if not line.startswith("##")]
    specs += [path.read_text(encoding="utf-8") for path in (ROOT / "examples").rglob("*.bayes")]
    trees = [reference.parse(spec) for spec in specs]
    rules = {str(node.data) for tree in trees for node in tree.iter_subtrees()}
    terminals = {token.type for tree in trees for token in tree.scan_values(lambda token: token is not None)}
    named = {str(rule.alias or rule.origin.name).partition("{")[0] for rule in reference.rules}
    passing_on = {"atom", "relation", "statement"}
    assert rules == {name for name in named if not name.startswith("_")} - passing_on
    assert all(hasattr(Builder, rule) for rule in rules)
    assert terminals == {terminal.name for terminal in reference.terminals} - set(reference.ignore_tokens)


@pytest.mark.parametrize("column", ["vs", "test", "prior", "printed", "versus"])
def test_keywords_are_free_as_column_names(column):
    data = {column: [1.0, 2, 4, 3, 7, 6], "g": list("aaabbb")}
    named = bayesdsl.run(f"H0: delta = 0 vs H1: delta != 0\n{column} ~ g", data=data).analyses[0]
    typed = bayesdsl.run("H0: delta = 0 vs H1: delta != 0; x = c(1, 2, 4); y = c(3, 7, 6)").analyses[0]
    assert named.log_bf["H1"] == pytest.approx(typed.log_bf["H1"])


def test_a_name_may_hold_a_backtick():
    data = {"it`s": [1.0, 2, 4]}
    assert bayesdsl.run(r"H0: delta = 0 vs H1: delta != 0; `it\`s` ~ 1", data).analyses[0].inputs["n"] == 3


@pytest.mark.parametrize("path", [r"\\server\share\a.csv", r"\\\\server\\share\\a.csv"])
def test_a_network_path_keeps_its_backslashes(path):
    assert parser.parse(f'data = "{path}"')[0].value.value == r"\\server\share\a.csv"


@pytest.mark.parametrize(
    ("value", "phrase"),
    [
        ("(" * 10_000 + "1" + ")" * 10_000, "nested more than 40 deep"),
        ("c(" * 10_000, "nested more than 40 deep"),
        ("1" + " " * limits.SPEC_CHARACTERS, "the limit for a spec is 2,000,000"),
        ("1" + "+1" * limits.SPEC_TOKENS, "at most 400,000 numbers, words and signs"),
        ("+".join(["(1:9e6)"] * 1000), "the limit is 10,000,000"),
        ("1\n" + "test\n" * 2000, "at most 1,000 tests"),
        ("1\n" + "".join(f"a{i} = 1\n" for i in range(2000)), "at most 1,000 clauses"),
        # Each of these took minutes while a pattern was tried again from every quote or line.
        ("„" * 500_000, "cannot follow"),
        ('"' + '\\"' * 250_000, "cannot follow"),
        ("1" + "\n# a" * 100_000 + "\n?", "cannot start with"),
    ],
    ids=["brackets", "calls", "size", "tokens", "work", "tests", "clauses", "quotes", "escapes", "comments"],
)
def test_limits(value, phrase):
    with pytest.raises(bayesdsl.SpecError, match=phrase):
        bayesdsl.run(f"H0: delta = 0 vs H1: delta != 0; n = 9; t = {value}")


@pytest.mark.parametrize(
    "value", ["+".join(["0"] * 5000) + "+2", "-" * 5000 + "2", "2" + "^1" * 5000], ids=list("+-^")
)
def test_long_chains_are_not_deep(value):
    report = bayesdsl.run(f"H0: delta = 0 vs H1: delta != 0; n = 9; t = {value}")
    assert report.analyses[0].inputs["t"].tolist() == [2]
