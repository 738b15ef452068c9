"""The hypotheses and priors of a test as notation, for outputs to show."""

from collections.abc import Sequence

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.parameter.hypotheses import Prior, Region
from bayesdsl.evaluators.parameter.priors import DISTRIBUTIONS
from bayesdsl.families.parameter.claims import Claim, Slot
from bayesdsl.families.parameter.framing import Framing
from bayesdsl.families.parameter.procedure import Parameter
from bayesdsl.interpreter.rows import Rows
from bayesdsl.results.notation import Notation, applied
from bayesdsl.results.records import PriorUsed


def notation(
    claims: Sequence[Claim], framing: Framing, rows: Rows
) -> tuple[dict[str, Notation], tuple[PriorUsed, ...], dict[str, Floats]]:
    """Statements, priors, and the default prior's arguments that differ by row, which become inputs."""
    statements, priors, inputs = dict[str, Notation](), list[PriorUsed](), dict[str, Floats]()

    def token(word: str | float | Slot) -> str | float:
        if not isinstance(word, Slot):
            return word
        value = rows.constant(word.label)
        return word.label if value is None else value

    def default_arguments(prior: Prior) -> list[str | float]:
        arguments: list[str | float] = []
        for name, column in zip(DISTRIBUTIONS[prior.name].arguments, prior.arguments, strict=False):
            if len(column) > 1 and column.strides[0] and column.min() < column.max():
                inputs[f"prior_{name}"] = column
            arguments.append(f"prior_{name}" if f"prior_{name}" in inputs else float(column[0]))
        return arguments

    for claim, hypothesis in zip(claims, framing.hypotheses, strict=True):
        statements[claim.name] = tuple(map(token, claim.wording))
        if isinstance(hypothesis, Region):
            prior = hypothesis.prior
            arguments = list(map(token, claim.prior.arguments)) if claim.prior else default_arguments(prior)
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
        arguments = list(map(token, stated.arguments)) if stated else default_arguments(framing.intercept)
        priors.append(
            PriorUsed(("intercept", "~", *applied(framing.intercept.name, *arguments)), default=not stated)
        )
    return statements, tuple(priors), inputs


def symbol(parameter: Parameter) -> tuple[str, ...]:
    spelled = parameter.name in ("difference", "ratio") and parameter.pair and parameter.operator
    return (
        (parameter.pair[0], str(parameter.operator), parameter.pair[1])
        if spelled and parameter.pair
        else (parameter.name,)
    )
