"""Finds the family that a test's hypotheses and inputs point to, or says what is missing."""

from collections.abc import Iterator
from dataclasses import dataclass

from bayesdsl.errors import SpecError, listing, suggestion
from bayesdsl.families.parameter.families import FAMILIES
from bayesdsl.families.parameter.family import Family, Shape
from bayesdsl.families.parameter.summaries import supplied
from bayesdsl.interpreter.question import Question
from bayesdsl.syntax import tree

_RAW_USAGE: dict[Shape, str] = {
    "sample": "`y ~ 1` with data",
    "differences": "`y ~ g; paired = id` with data",
    "groups": "`y ~ g` with data",
    "pairs": "`~ x + y` with data",
    "studies": "`meta(t = c(...), n = c(...))`",
}
_RAW_CLAUSES = ("<formula>", "x", "y", "meta()")
# What statisticians also call the parameters.
_ELSEWHERE = {
    **dict.fromkeys(("d", "effect"), "the standardised effect is `delta`"),
    **dict.fromkeys(("mean", "xbar"), "the population's mean is `mu`"),
    **dict.fromkeys(("r", "cor"), "the population's correlation is `rho`"),
    **dict.fromkeys(("pi", "prop"), "a proportion is `p`"),
    **dict.fromkeys(("sigma1", "sd1"), "two spreads are compared as variances: `var1 = var2`"),
    **dict.fromkeys(("independant", "independence"), "write `H0: independent vs H1: associated`"),
}


@dataclass(frozen=True)
class Choice:
    family: Family
    settings: tuple[str, ...]  # to be read from the spec or from `cases`
    raw: bool  # whether raw data supply the rest


def candidates(question: Question) -> list[Family]:
    """The families whose parameter the hypotheses name."""
    words = question.words
    matches = [len(family.words.intersection(words)) for family in FAMILIES]
    if "mu3" in words:
        hint = "name the groups, as in `mu[a] = mu[b] = mu[c]`, or give the formula alone for an ANOVA"
        raise SpecError("only two groups can be numbered", words["mu3"], hint)
    if words.keys() & {"ratio", "difference"} and max(matches) == 1 and "<formula>" in question.clauses:
        hint = "write `mu1 - mu2`, `var1 / var2` or `lambda1 / lambda2`"
        raise SpecError("these hypotheses do not say what is compared", question.span, hint)
    if max(matches):
        return [family for family, count in zip(FAMILIES, matches, strict=True) if count == max(matches)]
    word = next((word for word in words if word != "otherwise"), None)
    if word is None:
        raise SpecError(
            "these hypotheses name no parameter", question.span, "write `H0: mu = 0 vs H1: mu != 0`"
        )
    known = ["mu", "delta", "theta", "p", "lambda", "rho", "tau", "beta", "mu1", "p1", "var1", "lambda1"]
    typed = question.source.text[slice(*words[word])]
    hint = _ELSEWHERE.get(word) or suggestion(word, known)
    raise SpecError(f"there is no parameter `{typed}`", words[word], hint)


def choose(question: Question) -> Choice:
    """Prefer complete inputs, then those that use most of the test's own clauses, then most of the shared."""
    named, own = candidates(question), question.own.clauses
    families = [family for family in named if _switched_on(question, family)]
    raw_is_own = any(key in own for key in _RAW_CLAUSES)

    def merit(choice: Choice) -> tuple[bool, int, int, int]:
        given = [name for name in choice.settings if question.given(name)]
        used = sum(name in own for name in given) + 10 * (choice.raw and raw_is_own)
        return len(given) == len(choice.settings), used, len(given), -len(choice.settings)

    options = list(_options(question, families))
    best = max(options, key=merit, default=None)
    if best and merit(best)[0] and (best.raw or not raw_is_own):
        if best.family.flag:
            question.flag(best.family.flag[0], best.family.flag[2])
        if best.family.of_pairs and not best.raw:
            question.node("paired")
        return best
    ways = [f"`{', '.join(form)}`" for family in families for form in _forms(question, family)]
    ways += [_RAW_USAGE[family.raw[0]] for family in families if family.raw]
    ways += ["`t, n` with `paired = TRUE`"] * ("mu1" in question.words)
    hint = f"it takes {listing(dict.fromkeys(ways), 'or')}"
    if raw_is_own and not any(choice.raw for choice in options):
        clause = next(own[key] for key in _RAW_CLAUSES if key in own)
        raise SpecError("a test of these hypotheses cannot take its data in this form", clause.span, hint)
    best = max(options, key=lambda choice: (choice.raw, *merit(choice)[1:]), default=None)
    if best is None or not (best.raw or merit(best)[2]):
        if question.has_data:
            hint = "name the columns of `data` in a formula, `y ~ g`; a file of summaries goes in `cases`"
        raise SpecError("these hypotheses have no data to be tested on", question.span, hint)
    missing = listing(f"`{name}`" for name in best.settings if not question.given(name))
    raise SpecError(f"this test also needs {missing}", question.span, hint)


def _options(question: Question, families: list[Family]) -> Iterator[Choice]:
    shapes = _shapes(question)
    for family in families:
        yield from (Choice(family, form, raw=False) for form in _forms(question, family))
    for shape in shapes:
        for family in families:
            if family.raw and family.raw[0] == shape:
                have = supplied(*family.raw)
                # Raw data stand in for all the settings but a known sigma, which no sample can tell.
                forms = [form for form in family.forms if "t" not in form] or [()]
                yield from (
                    Choice(family, tuple(n for n in form if n not in have), raw=True) for form in forms
                )


def _forms(question: Question, family: Family) -> tuple[tuple[str, ...], ...]:
    """`t, n` are of pairs only if the spec says so: for `mu1 = mu2` they may be a slip for `t, n1, n2`."""
    return family.forms if family.of_pairs in (None, says_paired(question)) else ()


def says_paired(question: Question) -> bool:
    """Whether the spec has `paired = TRUE`. This does not count as using it."""
    return _paired(question) in ("TRUE", "T")


def _paired(question: Question) -> str:
    paired = question.clauses.get("paired")
    return " ".join(tree.words(paired)).upper() if paired else "FALSE"


def _switched_on(question: Question, family: Family) -> bool:
    if family.flag is None:
        return True
    name, needed, default = family.flag
    was_used = name in question.used
    value = question.flag(name, default)
    if not was_used:  # only looking: it counts as used if this family is the one chosen
        question.used.discard(name)
    return value == needed


def _shapes(question: Question) -> tuple[Shape, ...]:
    """The ways in which the test's raw data could be meant, the likeliest first."""
    own, clauses = question.own.clauses, question.clauses
    key = next(
        (key for block in (own, clauses) for key in ("meta()", "<formula>", "x") if key in block), None
    )
    if key == "<formula>" and "x" in own:
        hint = "the values come either from a formula with `data`, or from `x`"
        raise SpecError("this test has both a formula and typed values", question.place("x"), hint)
    formula = clauses.get("<formula>")
    two: tuple[Shape, ...] = ("groups", "pairs") if _paired(question) in ("FALSE", "F") else ("differences",)
    if key == "<formula>" and isinstance(formula, tree.Formula):
        if formula.left is None:
            return ("pairs",)
        if not isinstance(formula.right, tree.Number):
            return two
        if formula.right.value != 1:
            hint = "one sample is `y ~ 1`; the value to test goes in the hypotheses"
            raise SpecError("the only number that can stand here is 1", formula.right.span, hint)
        match formula.left:
            case tree.Chain(operators=("-",), operands=sides) if all(map(tree.words, sides)):
                return ("differences", "sample")
        return ("sample",)
    if key == "x":
        return two if "y" in clauses else ("sample",)
    return ("studies",) if key else ()
