"""Finds the procedure that a test's hypotheses and inputs point to, or says what is missing."""

from collections.abc import Iterator
from dataclasses import dataclass

from bayesdsl.errors import SpecError, listing, suggestion
from bayesdsl.families.parameter import KEEP, PAIRED, SUMMARIES, VAR_EQUAL
from bayesdsl.families.parameter.procedure import Procedure, Shape
from bayesdsl.families.parameter.procedures import PROCEDURES
from bayesdsl.families.parameter.ranked import is_ranked, unranked
from bayesdsl.families.parameter.summaries import supplied
from bayesdsl.interpreter.checker import Checker
from bayesdsl.interpreter.clauses import Clauses
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

_RAW_USAGE: dict[Shape, str] = {
    "sample": "`y ~ 1` with data",
    "differences": "`y ~ g; paired = id` with data",
    "groups": "`y ~ g` with data",
    "pairs": "`~ x + y` with data",
}
_AS_A_CONTRAST = "test `delta` with `contrast = mu[a] - mu[b]`, or `contrast = b[x]` for a slope"
_RAW_CLAUSES = ("<formula>", "x", "y")
# What statisticians also call the parameters.
_ELSEWHERE = {
    **dict.fromkeys(("d", "effect"), "the standardised effect is `delta`"),
    **dict.fromkeys(("mean", "xbar"), "the population's mean is `mu`"),
    **dict.fromkeys(("r", "cor"), "the population's correlation is `rho`"),
    **dict.fromkeys(("pi", "prop"), "a proportion is `p`"),
    **dict.fromkeys(("sigma1", "sd1"), "two spreads are compared as variances: `var1 = var2`"),
    **dict.fromkeys(("hr", "or", "rr"), "in a formula, `contrast = mu[a] - mu[b]` makes `delta` a log ratio"),
    **dict.fromkeys(("independant", "independence"), "write `H0: independent vs H1: associated`"),
}


@dataclass(frozen=True)
class Choice:
    procedure: Procedure
    settings: tuple[str, ...]  # to be read from the spec or from `cases`
    raw: bool  # whether raw data supply the rest


def candidates(written: Clauses) -> list[Procedure]:
    """The procedures whose parameter the hypotheses name."""
    words, ranked = written.words, _ranked(written)
    # Kendall's tau is the same for values and for their ranks.
    offered = [one for one in PROCEDURES.values() if one.ranked == ranked or one.name == "kendall"]
    matches = [len(procedure.words.intersection(words)) for procedure in offered]
    if ranked and not max(matches):
        hint = "write `H0: delta = 0 vs H1: delta != 0`; to test a median of 5, add `rank(y - 5) ~ 1`"
        raise SpecError("a rank test is about `delta`, or a correlation's `rho` or `tau`", written.span, hint)
    if "mu3" in words:
        hint = "name the groups, as in `mu[a] = mu[b] = mu[c]`, or give the formula alone for an ANOVA"
        raise SpecError("only two groups can be numbered", words["mu3"], hint)
    if words.keys() & {"ratio", "difference"} and max(matches) == 1 and "<formula>" in written.all:
        hint = "write `mu1 - mu2`, `var1 / var2` or `lambda1 / lambda2`"
        raise SpecError("these hypotheses do not say what is compared", written.span, hint)
    if max(matches):
        return [procedure for procedure, count in zip(offered, matches, strict=True) if count == max(matches)]
    word = next((word for word in words if word != "otherwise"), None)
    if word is None:
        raise SpecError(
            "these hypotheses name no parameter", written.span, "write `H0: mu = 0 vs H1: mu != 0`"
        )
    known = ["mu", "delta", "theta", "p", "lambda", "rho", "tau", "beta", "mu1", "p1", "var1", "lambda1"]
    typed = written.source.text[slice(*words[word])]
    hint = _ELSEWHERE.get(word) or suggestion(word, known)
    raise SpecError(f"there is no parameter `{typed}`", words[word], hint)


def choose(checker: Checker) -> Choice:
    """Prefer complete inputs, then those that use most of the test's own clauses, then most of the shared."""
    written = checker.written
    named, own = (
        candidates(written) if written.hypotheses else _implied(written),
        written.own.clauses,
    )
    if any(one.raw and one.raw[0] != "pairs" for one in named):  # a correlation may have several columns
        _refuse_models(written)
    procedures = [
        one
        for one in named
        if one.var_equal is None or one.var_equal == (written.value(VAR_EQUAL) is not False)
    ]
    raw_is_own = any(key in own for key in _RAW_CLAUSES)

    def merit(choice: Choice) -> tuple[bool, int, int, int]:
        given = [name for name in choice.settings if checker.given(name)]
        used = sum(name in own for name in given) + 10 * (choice.raw and raw_is_own)
        return len(given) == len(choice.settings), used, len(given), -len(choice.settings)

    options = list(_options(written, procedures))
    best = max(options, key=merit, default=None)
    if best and merit(best)[0] and (best.raw or not raw_is_own):
        if best.procedure.of_pairs and not best.raw:
            checker.get(PAIRED)
        return best
    ways = [f"`{', '.join(form)}`" for procedure in procedures for form in _forms(written, procedure)]
    ways += [_RAW_USAGE[procedure.raw[0]] for procedure in procedures if procedure.raw]
    ways += ["`t, n` with `paired = TRUE`"] * ("mu1" in written.words)
    hint = f"it takes {listing(dict.fromkeys(ways), 'or')}"
    if _paired(written) not in ("FALSE", "F") and not any(one.of_pairs is not None for one in procedures):
        hint = f"this test has no pairs. Write `y ~ g + (1 | id)`, and {_AS_A_CONTRAST}"
    if raw_is_own and not any(choice.raw for choice in options):
        clause = next(own[key] for key in _RAW_CLAUSES if key in own)
        raise SpecError("a test of these hypotheses cannot take its data in this form", clause.span, hint)
    best = max(options, key=lambda choice: (choice.raw, *merit(choice)[1:]), default=None)
    if best is None or not (best.raw or merit(best)[2]):
        if checker.has_data:
            hint = "name the columns of `data` in a formula, `y ~ g`; a file of summaries goes in `cases`"
        raise SpecError("these hypotheses have no data to be tested on", written.span, hint)
    missing = listing(f"`{name}`" for name in best.settings if not checker.given(name))
    raise SpecError(f"this test also needs {missing}", written.span, hint)


def _refuse_models(written: Clauses) -> None:
    """Covariates, subjects or censoring ask for a contrast. To drop them would give a worse analysis."""
    formula = written.formula
    if formula is None or formula.left is None or not written.owns("<formula>"):
        return
    censored = isinstance(formula.left, tree.Call) and keyword(formula.left.name) == "surv"
    if isinstance(formula.right, tree.Chain) or censored or written.owns(KEEP):
        if is_ranked(formula):
            hint = (
                "leave out `rank()`, and write `family = ordinal` for ratings or `log(y)` for skewed values"
            )
            raise SpecError("a rank test takes one grouping column and no other terms", formula.span, hint)
        raise SpecError(
            "with this formula, the hypotheses need a contrast to be about",
            formula.span,
            f"keep the formula, and {_AS_A_CONTRAST}; or leave out the hypotheses to test each term",
        )


def _implied(written: Clauses) -> list[Procedure]:
    """Without hypotheses, `~ x + y + z` and a formula with `rank()` are tested against zero."""
    return (
        [one for one in PROCEDURES.values() if one.ranked]
        if _ranked(written)
        else [PROCEDURES["correlation"]]
    )


def _ranked(written: Clauses) -> bool:
    """A shared formula does not count where the test has its own values or summaries."""
    own = written.own.clauses
    return is_ranked(written.formula) and ("<formula>" in own or not own.keys() & {"x", *SUMMARIES})


def _options(written: Clauses, procedures: list[Procedure]) -> Iterator[Choice]:
    shapes = _shapes(written)
    for procedure in procedures:
        yield from (Choice(procedure, form, raw=False) for form in _forms(written, procedure))
    for shape in shapes:
        for procedure in procedures:
            if procedure.raw and procedure.raw[0] == shape:
                have = supplied(*procedure.raw)
                # Raw data stand in for all the settings but a known sigma, which no sample can tell.
                forms = [form for form in procedure.forms if "t" not in form] or [()]
                yield from (
                    Choice(procedure, tuple(n for n in form if n not in have), raw=True) for form in forms
                )


def _forms(written: Clauses, procedure: Procedure) -> tuple[tuple[str, ...], ...]:
    """`t, n` are of pairs only if the spec says so: for `mu1 = mu2` they may be a slip for `t, n1, n2`."""
    return procedure.forms if procedure.of_pairs in (None, says_paired(written)) else ()


def says_paired(written: Clauses) -> bool:
    """Whether the spec has `paired = TRUE`. This does not count as using it."""
    return _paired(written) in ("TRUE", "T")


def _paired(written: Clauses) -> str:
    paired = written.all.get("paired")
    return " ".join(tree.words(paired)).upper() if paired else "FALSE"


def _shapes(written: Clauses) -> tuple[Shape, ...]:
    """The ways in which the test's raw data could be meant, the likeliest first."""
    own, clauses = written.own.clauses, written.all
    key = next((key for block in (own, clauses) for key in ("<formula>", "x") if key in block), None)
    if key == "<formula>" and "x" in own:
        hint = "the values come either from a formula with `data`, or from `x`"
        raise SpecError("this test has both a formula and typed values", written.place("x"), hint)
    formula = clauses.get("<formula>")
    two: tuple[Shape, ...] = ("groups", "pairs") if _paired(written) in ("FALSE", "F") else ("differences",)
    if key == "<formula>" and isinstance(formula, tree.Formula):
        if formula.left is None:
            return ("pairs",)
        if not isinstance(formula.right, tree.Number):
            return two
        if formula.right.value != 1:
            hint = "one sample is `y ~ 1`; the value to test goes in the hypotheses"
            raise SpecError("the only number that can stand here is 1", formula.right.span, hint)
        match unranked(formula, pairs=False).left:
            case tree.Chain(operators=("-",), operands=sides) if all(map(tree.words, sides)):
                return ("differences", "sample")
        return ("sample",)
    if key == "x":
        return two if "y" in clauses else ("sample",)
    return ()
