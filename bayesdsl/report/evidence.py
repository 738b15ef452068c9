"""Hypotheses, priors and Bayes factors in words, the same for every family."""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.report.document import Column, Strong, Table, Text, joined
from bayesdsl.report.notation import bayes_factor, hypothesis
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis, Comparison
from bayesdsl.results.notation import Notation
from bayesdsl.results.scales import TIE, Scale

EVEN = math.log(1.05)  # a Bayes factor that rounds to 1.0 leans neither way


def equals(name: Text, value: Text) -> Text:
    """`name = value`, unless the value brings its own `<` or `>`."""
    if isinstance(value, str) and value.startswith(("< ", "> ")):
        return [name, "\u00a0", value.replace(" ", "\u00a0")]
    return [name, "\u00a0=\u00a0", value]


def posterior_symbol(name: str, words: Words) -> Text:
    """P(H0 | data)."""
    return words("posterior.symbol", hypothesis=hypothesis(name))


def stated(analysis: Analysis, name: str, words: Words) -> Text:
    """A hypothesis with what it says: "H0: mu = 0"."""
    statement = analysis.statements.get(name)
    return [hypothesis(name), ": ", words.notation(statement)] if statement else hypothesis(name)


def introduced(analysis: Analysis, words: Words) -> list[Text]:
    """The hypotheses as a sentence first names them: "H0 (mu = 0)"."""
    said = {name: words.notation(statement) for name, statement in analysis.statements.items() if statement}
    return [
        [hypothesis(name), " (", said[name], ")"] if name in said else hypothesis(name)
        for name in analysis.hypotheses
    ]


def compared(analysis: Analysis, words: Words) -> Text:
    """The sentence that says what was compared, and in what test: the family's `subject`."""
    baseline, *others = introduced(analysis, words)
    facts = {
        **analysis.facts,
        **({"response": words("word.each_response")} if "response" in analysis.varying else {}),
    }
    subject = words.fitting("subject_data", "subject", "subject_plain", **facts)
    return words("compared", subject=subject, baseline=baseline, others=words.listing(others))


def restricted(analysis: Analysis, name: str | None) -> bool:
    """Whether the hypothesis truncates its prior to a region."""
    return bool({"<", "<=", ">", ">=", "otherwise"} & set(analysis.statements.get(name or "", ())))


def priors(analysis: Analysis, words: Words) -> Text:
    """The sentence that names the priors, if there are any."""
    if analysis.priors and all(
        prior.notation == analysis.statements.get(prior.hypothesis or "") for prior in analysis.priors
    ):
        return ""  # the hypotheses have just stated them
    holders: dict[Notation, list[str]] = {}
    for prior in sorted(analysis.priors, key=lambda prior: bool(prior.hypothesis)):  # shared ones first
        holders.setdefault(prior.notation, []).extend([prior.hypothesis] if prior.hypothesis else [])
    named = []
    for notation, names in holders.items():
        key = "prior.cut" if any(restricted(analysis, name) for name in names) else "prior.under"
        under = words.listing([hypothesis(name) for name in names])
        text = words.notation(notation)
        named.append(words(key, prior=text, hypothesis=under, count=len(names)) if names else text)
    key = "prior.default" if all(prior.default for prior in analysis.priors) else "prior.given"
    if not named:
        return words.fitting(f"prior.{analysis.outcome.method}", "prior.none")
    return words(key, count=len(named), priors=words.listing(named))


def grade(log_bf: float, scale: Scale, words: Words) -> Text:
    """The strength of a Bayes factor in a word or two, whichever way it points."""
    logs = np.array([log_bf])
    return words(f"grade.{scale.grade(logs)[0] if conclusive(logs, scale)[0] else 'inconclusive'}")


def conclusive(log_bf: Floats, scale: Scale) -> Bools:
    """Whether each Bayes factor, whichever way it points, is past the scale's lowest grade."""
    return np.abs(log_bf) > math.log(scale.bounds[0]) + TIE


def directed(analysis: Analysis, over: int, under: int) -> tuple[Text, int]:
    """The name of the Bayes factor between the hypotheses at these positions, and the sign of its log.

    That is -1 where `show` turns it over: BF10 sets the later hypothesis over the earlier one.
    """
    show, names = analysis.presentation.show, analysis.hypotheses
    if show and (over < under) != (show == "BF01"):
        return bayes_factor(names[under], names[over]), -1
    return bayes_factor(names[over], names[under]), 1


def verdict(
    log_bf: float, favoured: Text, other: Text, name: Text, scale: Scale, words: Words, sign: int = 1
) -> Text:
    """The sentence for a Bayes factor of at least 1. With a `sign` of -1, `name` is its reciprocal."""
    strength = scale.grade(np.array([log_bf]))[0]
    key = "even" if log_bf < EVEN else "inconclusive" if strength == scale.grades[0] else "conclusive"
    return words(
        f"verdict.{key}",
        favoured=favoured,
        other=other,
        bf=Strong(equals(name, words.numbers.bf(sign * log_bf))),
        grade=words(f"grade.{strength}"),
        scale=words(f"scale.{scale.name}"),
    )


def row_verdict(analysis: Comparison[Any], row: int, words: Words) -> Text:
    """`verdict` for the hypothesis that this row's data favour most, against the next and the baseline."""
    best, second, margin = analysis.leaders
    favoured, other = analysis.hypotheses[best[row]], analysis.hypotheses[second[row]]
    name, sign = directed(analysis, best[row], second[row])
    sentence = verdict(
        margin[row], hypothesis(favoured), hypothesis(other), name, analysis.scale, words, sign
    )
    if 0 in (best[row], second[row]):
        return sentence
    baseline, log_bf = analysis.hypotheses[0], analysis.log_bf[favoured][row]
    close = equals(name, words.numbers.bf(sign * margin[row]))
    name, sign = directed(analysis, best[row], 0)
    against = words(
        "verdict.baseline",
        baseline=hypothesis(baseline),
        favoured=hypothesis(favoured),
        bf=equals(name, words.numbers.bf(sign * log_bf)),
        grade=grade(log_bf, analysis.scale, words),
    )
    if conclusive(np.array([log_bf, margin[row]]), analysis.scale).tolist() != [True, False]:
        return joined([sentence, against])
    # Only the choice between the leaders is open, so the answer must not open with "inconclusive".
    names = {"favoured": hypothesis(favoured), "other": hypothesis(other)}
    scale = words(f"scale.{analysis.scale.name}")
    return joined([against, words("verdict.close", bf=close, scale=scale, **names)])


def prior_probabilities(analysis: Analysis, row: int, words: Words) -> Text:
    log_prior = analysis.log_prior[min(row, len(analysis.log_prior) - 1)]
    return words.listing(
        [
            equals(words("prior.symbol", hypothesis=hypothesis(name)), words.numbers.exact(math.exp(log_p)))
            for name, log_p in zip(analysis.hypotheses, log_prior, strict=True)
        ]
    )


def row_posterior(analysis: Comparison[Any], row: int, words: Words) -> Text:
    """The posterior probability of the baseline and, among more than two, of the most probable hypothesis."""
    log_posterior = analysis.log_posterior.matrix[row]
    told = sorted({0, int(log_posterior.argmax()) if len(log_posterior) > 2 else 0})
    posteriors = words.listing(
        [
            equals(
                posterior_symbol(analysis.hypotheses[at], words),
                words.numbers.log_probability(log_posterior[at]),
            )
            for at in told
        ]
    )
    if np.ptp(analysis.log_prior) < TIE:
        return words("posterior.equal", posteriors=posteriors)
    return words("posterior.unequal", posteriors=posteriors, priors=prior_probabilities(analysis, row, words))


def traced(analysis: Comparison[Any], log_bf: Floats, followed: Iterable[int]) -> list[tuple[Text, Floats]]:
    """Labelled curves of ln BF against the baseline. Of two hypotheses, the favoured one is the numerator."""
    baseline, *others = followed
    if len(analysis.hypotheses) == 2 and analysis.leaders[0][0] == 0:
        name, sign = directed(analysis, baseline, others[0])
        return [(name, -sign * log_bf[:, 1])]
    named = (directed(analysis, other, baseline) for other in others)
    return [(name, sign * logs) for (name, sign), logs in zip(named, log_bf.T[1:], strict=True)]


def against_baseline(analysis: Comparison[Any], position: int) -> tuple[Text, Floats]:
    """The name of one hypothesis's Bayes factor against the baseline, and its log in every row, as shown."""
    name, sign = directed(analysis, position, 0)
    return name, sign * analysis.log_bf.matrix[:, position]


def scale_table(scale: Scale, words: Words) -> Table:
    """The scale's grades, with the range of the Bayes factor in both directions."""
    logs = np.log([1, *scale.bounds]).tolist()

    def ranges(sign: int) -> list[Text]:
        ends = [words.numbers.exact(float(f"{math.exp(sign * log):.3g}")) for log in logs]
        closed = [joined(pair[::sign], " – ") for pair in pairwise(ends)]
        return [*closed, f"{'>' if sign > 0 else '<'} {ends[-1]}"]

    grades = [words(f"grade.{name}") for name in scale.grades]
    grades[0] = words("grade.lowest", grade=grades[0])
    columns = [
        Column(words("scale.for"), ranges(1)),
        Column(words("scale.against"), ranges(-1)),
        Column(words("column.strength"), grades, numeric=False),
    ]
    note = joined([words("scale.note"), words(f"scale.source.{scale.name}")])
    return Table(words("scale.caption", scale=words(f"scale.{scale.name}")), columns, note)
