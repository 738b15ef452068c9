"""Which level of a column a proportion counts."""

import re
from contextlib import suppress

from bayesdsl.data.spelling import name_key, tidy
from bayesdsl.errors import Span, SpecError, listing, suggestion

# No and yes in English, Turkish, German and French, as `name_key` spells them.
_YES_AND_NO = (
    *(("0", "1"), ("false", "true"), ("no", "yes"), ("failure", "success"), ("n", "y")),
    *(
        ("fail", "pass"),
        ("failed", "passed"),
        ("negative", "positive"),
        ("absent", "present"),
        ("miss", "hit"),
    ),
    *(("incorrect", "correct"), ("wrong", "correct"), ("error", "correct"), ("wrong", "right")),
    *(("hayir", "evet"), ("yok", "var"), ("yanliş", "doğru"), ("başarisiz", "başarili")),
    *(("nein", "ja"), ("falsch", "wahr"), ("non", "oui"), ("faux", "vrai")),
)
# What turns a label into its opposite, as in "not cured", "unvaccinated" and "hasta değil".
_NEGATIONS = ("not{}", "no{}", "non{}", "un{}", "didnot{}", "{}değil", "{}yok", "nicht{}", "pas{}")
_TRUTH = {"false": 0.0, "true": 1.0}


def counted(stated: str | None, levels: tuple[str, ...], span: Span, stated_at: Span) -> str:
    """As stated, or the "yes" of a familiar pair, or the label that the other negates."""
    if stated is not None:
        return _stated(tidy(stated), levels, stated_at)
    folded = {re.sub(r"\b-", "", name_key(level)): level for level in levels}
    negated = [(negation.format(yes), yes) for yes in folded for negation in _NEGATIONS if len(levels) == 2]
    for no, yes in (*_YES_AND_NO, *negated):
        if len(folded) == len(levels) and folded.keys() <= {no, yes}:
            return folded.get(yes, yes)
    cause = f"a proportion needs two outcomes, but this has {len(levels):,}: {listing(levels, most=6)}"
    if len(levels) == 2:
        cause = f"the labels {listing(levels)} do not say which outcome to count"
    ways = listing((f'`success = "{level}"`' for level in levels[:2]), "or")
    raise SpecError(cause, span, f"say which to count: {ways}")


def _stated(stated: str, levels: tuple[str, ...], span: Span) -> str:
    """The level that is meant. Where all outcomes are alike, it may be one that never occurs."""
    if stated in levels:
        return stated
    for level in levels:
        if name_key(level) == name_key(stated):
            return level
    if levels[0] in ("FALSE", "TRUE"):  # elsewhere F and T are labels, as beside M
        stated = {"F": "FALSE", "T": "TRUE"}.get(stated, stated)
    value = _value(stated)
    if value is not None and (equal := [level for level in levels if _value(level) == value]):
        return equal[0]
    # A code beside a label, such as 1 beside Yes, may well be that label's own.
    if len(levels) > 1 or (value is None) != (_value(levels[0]) is None):
        raise SpecError(f"no outcome is `{stated}`", span, suggestion(stated, levels))
    return stated


def _value(outcome: str) -> float | None:
    with suppress(ValueError):
        return float(outcome)
    return _TRUTH.get(outcome.lower())
