"""Finds the family that a test's hypotheses and inputs point to, or says what is missing."""

from collections.abc import Iterator
from dataclasses import dataclass

from bayesdsl.errors import SpecError, listing, suggestion
from bayesdsl.interpreter.parameter.families import FAMILIES
from bayesdsl.interpreter.parameter.family import Family, Shape
from bayesdsl.interpreter.parameter.summaries import supplied
from bayesdsl.interpreter.question import Question
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

_RAW_USAGE: dict[Shape, str] = {
    "sample": "`y ~ 1` with data",
    "differences": "`y ~ g; paired = id` with data",
    "groups": "`y ~ g` with data",
    "pairs": "`~ x + y` with data",
    "studies": "`meta(t = c(...), n = c(...))`",
}
_RAW_CLAUSES = ("<formula>", "x", "y", "meta()")


@dataclass(frozen=True)
class Choice:
    family: Family
    settings: tuple[str, ...]  # to be read from the spec or from `cases`
    raw: bool  # whether raw data supply the rest


def candidates(question: Question) -> list[Family]:
    """The families whose parameter the hypotheses name."""
    names = [
        node for one in question.hypotheses for node in tree.walk(one.body) if isinstance(node, tree.Name)
    ]
    words = {keyword(name.text) for name in names}
    matches = [len(words & family.words) for family in FAMILIES]
    if words & {"ratio", "difference"} and max(matches) == 1 and "<formula>" in question.clauses:
        hint = "write `mu1 - mu2`, `var1 / var2` or `lambda1 / lambda2`"
        raise SpecError("these hypotheses do not say what is compared", question.span, hint)
    if max(matches):
        return [family for family, count in zip(FAMILIES, matches, strict=True) if count == max(matches)]
    named = [name for name in names if keyword(name.text) != "otherwise"]
    if not named:
        raise SpecError(
            "these hypotheses name no parameter", question.span, "write `H0: mu = 0 vs H1: mu != 0`"
        )
    known = [
        *sorted({word for family in FAMILIES for word in family.words}),
        "beta",
        "independent",
        "associated",
    ]
    raise SpecError(
        f"there is no parameter `{named[0].text}`", named[0].span, suggestion(named[0].text, known)
    )


def choose(question: Question) -> Choice:
    """Prefer complete inputs, then those that use most of the test's own clauses, then most of the shared."""
    families, own = candidates(question), question.own.clauses
    raw_is_own = any(key in own for key in _RAW_CLAUSES)

    def merit(choice: Choice) -> tuple[bool, int, int, int]:
        given = [name for name in choice.settings if question.given(name)]
        used = sum(name in own for name in given) + 10 * (choice.raw and raw_is_own)
        return len(given) == len(choice.settings), used, len(given), -len(choice.settings)

    options = [choice for choice in _options(question, families) if _switched_on(question, choice.family)]
    best = max(options, key=merit, default=None)
    if best and merit(best)[0] and (best.raw or not raw_is_own):
        if best.family.flag:
            question.flag(best.family.flag[0], best.family.flag[2])
        return best
    ways = [f"`{', '.join(form)}`" for family in families for form in family.forms]
    ways += [_RAW_USAGE[family.raw[0]] for family in families if family.raw]
    hint = f"it takes {listing(dict.fromkeys(ways), 'or')}"
    if raw_is_own and not any(choice.raw for choice in options):
        clause = next(own[key] for key in _RAW_CLAUSES if key in own)
        raise SpecError("a test of these hypotheses cannot take its data in this form", clause.span, hint)
    best = max(options, key=lambda choice: (choice.raw, *merit(choice)[1:]), default=None)
    if best is None or not (best.raw or merit(best)[2]):
        raise SpecError("these hypotheses have no data to be tested on", question.span, hint)
    missing = listing(f"`{name}`" for name in best.settings if not question.given(name))
    raise SpecError(f"this test also needs {missing}", question.span, hint)


def _options(question: Question, families: list[Family]) -> Iterator[Choice]:
    shapes = _shapes(question)
    for family in families:
        yield from (Choice(family, form, raw=False) for form in family.forms)
    for shape in shapes:
        for family in families:
            if family.raw and family.raw[0] == shape:
                have = supplied(*family.raw)
                # Raw data stand in for all the settings but a known sigma, which no sample can tell.
                forms = [form for form in family.forms if "t" not in form] or [()]
                yield from (
                    Choice(family, tuple(n for n in form if n not in have), raw=True) for form in forms
                )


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
    formula, paired = clauses.get("<formula>"), clauses.get("paired")
    is_paired = isinstance(paired, tree.Setting) and question.typed(paired.value).upper() not in (
        "FALSE",
        "F",
    )
    two: tuple[Shape, ...] = ("differences",) if is_paired else ("groups", "pairs")
    if key == "<formula>" and isinstance(formula, tree.Formula):
        if formula.left is None:
            return ("pairs",)
        if not (isinstance(formula.right, tree.Number) and formula.right.value == 1):
            return two
        difference = isinstance(formula.left, tree.Chain) and formula.left.operators == ("-",)
        return ("differences", "sample") if difference else ("sample",)
    if key == "x":
        return two if "y" in clauses else ("sample",)
    return ("studies",) if key else ()
