"""Hypotheses, priors and Bayes factors in words, the same for every family."""

import math
from itertools import pairwise

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.report.document import Column, Strong, Table, Text, joined
from bayesdsl.report.notation import bayes_factor, hypothesis
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis
from bayesdsl.results.notation import Notation
from bayesdsl.results.scales import TIE, Scale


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


def compared(analysis: Analysis, words: Words) -> Text:
    """The sentence that says what was compared: the family's `subject`, then the hypotheses."""
    said = {name: words.notation(statement) for name, statement in analysis.statements.items() if statement}
    named: list[Text] = [
        [hypothesis(name), " (", said[name], ")"] if name in said else hypothesis(name)
        for name in analysis.hypotheses
    ]
    baseline, *others = named
    subject = words.fitting("subject_data", "subject", "name", **analysis.facts)
    return words("compared", subject=subject, baseline=baseline, others=words.listing(others))


def restricted(analysis: Analysis, name: str | None) -> bool:
    """Whether the hypothesis cuts its prior to a region."""
    return bool({"<", "<=", ">", ">=", "otherwise"} & set(analysis.statements.get(name or "", ())))


def priors(analysis: Analysis, words: Words) -> Text:
    """The sentence that names the priors, if there are any."""
    holders: dict[Notation, list[str]] = {}
    for prior in analysis.priors:
        holders.setdefault(prior.notation, []).extend([prior.hypothesis] if prior.hypothesis else [])
    named = []
    for notation, names in holders.items():
        key = "prior.cut" if any(restricted(analysis, name) for name in names) else "prior.under"
        under = words.listing([hypothesis(name) for name in names])
        text = words.notation(notation)
        named.append(words(key, prior=text, hypothesis=under, count=len(names)) if names else text)
    key = "prior.default" if all(prior.default for prior in analysis.priors) else "prior.given"
    return words(key, count=len(named), priors=words.listing(named)) if named else words.get("prior.none")


def grade(log_bf: float, scale: Scale, words: Words) -> Text:
    """The strength of a Bayes factor in a word or two, whichever way it points."""
    return words(f"grade.{scale.grade(np.array([log_bf]))[0]}")


def conclusive(log_bf: Floats, scale: Scale) -> Bools:
    """Whether each Bayes factor, whichever way it points, is past the scale's lowest grade."""
    return np.abs(log_bf) > math.log(scale.bounds[0]) + TIE


def verdict(log_bf: float, favoured: Text, other: Text, name: Text, scale: Scale, words: Words) -> Text:
    """The sentence for the Bayes factor `name`, of at least 1: its direction, size and strength."""
    strength = scale.grade(np.array([log_bf]))[0]
    key = "even" if strength == "none" else "inconclusive" if strength == scale.grades[0] else "conclusive"
    return words(
        f"verdict.{key}",
        favoured=favoured,
        other=other,
        bf=Strong(equals(name, words.numbers.bf(log_bf))),
        grade=words(f"grade.{strength}"),
        scale=words(f"scale.{scale.name}"),
    )


def row_verdict(analysis: Analysis, row: int, words: Words) -> Text:
    """`verdict` for the hypothesis that this row's data favour most, against the next and the baseline."""
    best, second, margin = analysis.leaders
    favoured, other = analysis.hypotheses[best[row]], analysis.hypotheses[second[row]]
    name = bayes_factor(favoured, other)
    sentence = verdict(margin[row], hypothesis(favoured), hypothesis(other), name, analysis.scale, words)
    if 0 in (best[row], second[row]):
        return sentence
    baseline, log_bf = analysis.hypotheses[0], analysis.log_bf[favoured][row]
    against = words(
        "verdict.baseline",
        baseline=hypothesis(baseline),
        favoured=hypothesis(favoured),
        bf=equals(bayes_factor(favoured, baseline), words.numbers.bf(log_bf)),
        grade=grade(log_bf, analysis.scale, words),
    )
    return joined([sentence, against])


def prior_probabilities(analysis: Analysis, row: int, words: Words) -> Text:
    log_prior = analysis.log_prior[min(row, len(analysis.log_prior) - 1)]
    return words.listing(
        [
            equals(words("prior.symbol", hypothesis=hypothesis(name)), words.numbers.exact(math.exp(log_p)))
            for name, log_p in zip(analysis.hypotheses, log_prior, strict=True)
        ]
    )


def row_posterior(analysis: Analysis, row: int, words: Words) -> Text:
    """The sentence that gives each hypothesis's posterior probability, and the prior ones behind it."""
    posteriors = words.listing(
        [
            equals(posterior_symbol(name, words), words.numbers.log_probability(log_p))
            for name, log_p in zip(analysis.hypotheses, analysis.log_posterior.matrix[row], strict=True)
        ]
    )
    if np.ptp(analysis.log_prior) < TIE:
        return words("posterior.equal", posteriors=posteriors)
    return words("posterior.unequal", posteriors=posteriors, priors=prior_probabilities(analysis, row, words))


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
    return Table(words("scale.caption", scale=words(f"scale.{scale.name}")), columns, words("scale.note"))
