from pathlib import Path

import pytest

from bayesdsl.errors import SpecError
from bayesdsl.interpreter.terms import expand
from bayesdsl.interpreter.variables import term_name
from bayesdsl.syntax.parser import parse

FROM_R = [line.split("\t") for line in Path(__file__).with_name("terms.tsv").read_text().splitlines()]


def terms(right, columns="abcd"):
    (formula,) = parse(f"y ~ {right}")
    return expand(formula.right, list(columns))


@pytest.mark.parametrize(("right", "labels"), FROM_R)
def test_terms_and_their_order_are_those_of_r(right, labels):
    assert "; ".join(map(term_name, terms(right).fixed)) == labels


@pytest.mark.parametrize(
    ("right", "random"),
    [
        ("a + (1 | d)", ["d"]),
        ("(a + b | d)", ["d", "a:d", "b:d"]),
        ("(1 + a * b | d)", ["d", "a:d", "b:d", "a:b:d"]),
        ("(0 + a | d)", ["a:d"]),
        ("(a - 1 | d)", ["a:d"]),
        ("(a + 0 | d)", ["a:d"]),
        ("(-1 + a | d)", ["a:d"]),
        ("(a + 1 | d)", ["d", "a:d"]),
        ("(0 + a * b - a:b | d)", ["a:d", "b:d"]),
        ("(1 | c / d)", ["c", "c:d"]),
        ("(1 | d) + (a | d) + (1 | c)", ["d", "a:d", "c"]),
        ("Error(c / d)", ["c", "c:d"]),
        ("Error(d / (a * b))", ["d", "d:a", "d:b", "d:a:b"]),
    ],
)
def test_random_terms(right, random):
    assert [term_name(term.slope + term.group) for term in terms(right).random] == random


@pytest.mark.parametrize(
    ("right", "cause", "marked"),
    [
        ("a - 1", "intercept cannot be removed", "1"),
        ("0 + a", "intercept cannot be removed", "0"),
        ("a + (0 | d)", "neither an intercept nor a slope", "0 | d"),
        ("a + 2", "not a term", "2"),
        ("a^0.5", "whole number", "a^0.5"),
        ("a^b", "whole number", "a^b"),
        ("a * (1 | d)", "can only be added", "1 | d"),
        ("a + Error(b, c)", "one argument", "Error(b, c)"),
    ],
)
def test_faults_are_marked(right, cause, marked):
    with pytest.raises(SpecError, match=cause) as caught:
        terms(right)
    assert f"y ~ {right}"[slice(*caught.value.span)].strip("()") == marked.strip("()")


@pytest.mark.parametrize("right", ["*".join(f"x{i}" for i in range(30)), ".^30", ".^1000000000"])
def test_a_huge_interaction_is_refused_before_it_is_built(right):
    with pytest.raises(SpecError, match="more than 1,000 terms"):
        terms(right, [f"x{i}" for i in range(30)])
