"""The hypotheses and priors of a test as notation, for outputs to show."""

from collections.abc import Sequence
from typing import TypeAlias

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.parameter.hypotheses import Prior, Region
from bayesdsl.evaluators.parameter.priors import DISTRIBUTIONS
from bayesdsl.families.parameter.claims import Claim, Slot, Wording
from bayesdsl.families.parameter.framing import Framing
from bayesdsl.families.parameter.procedure import Parameter
from bayesdsl.interpreter.rows import Rows
from bayesdsl.results.notation import Notation, applied
from bayesdsl.results.records import PriorUsed

Stated: TypeAlias = tuple[dict[str, Notation], tuple[PriorUsed, ...], dict[str, Floats]]
"""Statements, priors, and the default prior's arguments that differ by row, which become inputs."""


def notation(claims: Sequence[Claim], framing: Framing, rows: Rows) -> Stated:
    statements, priors, inputs = dict[str, Notation](), list[PriorUsed](), dict[str, Floats]()

    def default_arguments(prior: Prior) -> tuple[str | float, ...]:
        arguments: list[str | float] = []
        for name, column in zip(DISTRIBUTIONS[prior.name].arguments, prior.arguments, strict=False):
            if len(column) > 1 and column.strides[0] and column.min() < column.max():
                inputs[f"prior_{name}"] = column
            arguments.append(f"prior_{name}" if f"prior_{name}" in inputs else float(column[0]))
        return tuple(arguments)

    for claim, hypothesis in zip(claims, framing.hypotheses, strict=True):
        statements[claim.name] = tokens(claim.wording, rows)
        if isinstance(hypothesis, Region):
            prior = hypothesis.prior
            arguments = tokens(claim.prior.arguments, rows) if claim.prior else default_arguments(prior)
            subject = symbol(framing.parameter)
            subject = (prior.link, "(", *subject, ")") if prior.link else subject
            used = (*subject, "~", *(applied(prior.name, *arguments) if arguments else (prior.name,)))
            if claim.prior and claim.prior.earlier:
                named = zip(claim.prior.earlier.summaries, arguments, strict=True)
                inside = [word for name, value in named for word in (",", name, "=", value)]
                used = (*subject, "~", "posterior", "(", *inside[1:], ")")
            priors.append(PriorUsed(used, claim.name, default=claim.prior is None))
            statements[claim.name] = statements[claim.name] or used
    if framing.intercept:
        stated = claims[0].intercept
        arguments = tokens(stated.arguments, rows) if stated else default_arguments(framing.intercept)
        priors.append(
            PriorUsed(("intercept", "~", *applied(framing.intercept.name, *arguments)), default=not stated)
        )
    return statements, tuple(priors), inputs


def tokens(wording: Wording, rows: Rows) -> tuple[str | float, ...]:
    """The notation with each number in place, or its label if it differs between the rows."""

    def filled(slot: Slot) -> str | float:
        value = rows.constant(slot.label)
        return slot.label if value is None else value

    return tuple(filled(word) if isinstance(word, Slot) else word for word in wording)


def symbol(parameter: Parameter) -> tuple[str, ...]:
    if parameter.name in ("difference", "ratio") and parameter.pair and parameter.operator:
        return parameter.pair[0], parameter.operator, parameter.pair[1]
    return (parameter.name,)
