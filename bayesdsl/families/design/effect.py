"""The true effect that a design assumes, and the null value with which it is compared."""

from dataclasses import dataclass

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.errors import Span, SpecError
from bayesdsl.evaluators.parameter.hypotheses import Hypothesis, Point, Prior, Region
from bayesdsl.evaluators.parameter.priors import DISTRIBUTIONS
from bayesdsl.families.design import (
    EFFECT,
    NULL,
    P1,
    P2,
    PROPORTION,
)
from bayesdsl.families.design.arguments import Arguments
from bayesdsl.families.parameter.framing import Framing
from bayesdsl.families.parameter.procedure import Parameter
from bayesdsl.interpreter import values
from bayesdsl.interpreter.domains import POSITIVE, REAL, Domain
from bayesdsl.interpreter.rows import Rows
from bayesdsl.interpreter.settings import Swept
from bayesdsl.numerics.axes import LOGIT
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

_DOMAINS = {
    "mu": REAL,
    "delta": Domain("a standardised effect, between -1000 and 1000", -1e3, 1e3),
    "rho": Domain("a correlation between -1 and 1, exclusive", -1, 1),
    "p": PROPORTION,
    "logor": Domain("a log odds ratio, between -100 and 100", -100, 100),
}
_EXAMPLES = {
    "mu": "`effect = 1`, the true mean",
    "delta": "`effect = 0.5`, in standard deviations",
    "rho": "`effect = 0.3`, the true correlation",
    "p": "`effect = 0.7`, the true proportion",
    "logor": "the true proportions, `p1 = 0.6, p2 = 0.4`; or `p2` and the log odds ratio as `effect`",
}


@dataclass(frozen=True)
class StatedEffect:
    parameter: Parameter
    distribution: str | None
    labels: tuple[str, ...]  # of the inputs that state it
    span: Span

    def numbers(self, rows: Rows) -> Hypothesis:
        if "p1" in rows:
            return Point(LOGIT.position(rows["p1"]) - LOGIT.position(rows["p2"]))
        if self.distribution is None:
            return Point(rows["effect"])
        arguments = tuple(rows.compact(label) for label in self.labels if label != "p2")
        least, most = DISTRIBUTIONS[self.distribution].support(arguments)
        low, high = np.maximum(least, self.parameter.low), np.minimum(most, self.parameter.high)
        if (empty := low >= high).any():
            cause = f"this distribution gives no weight to any value that `{self.parameter.name}` can take"
            raise SpecError(cause, self.span, row=int(empty.argmax()) if len(empty) > 1 else None)
        return Region(((low, high),), Prior(self.distribution, arguments))


def read_effect(arguments: Arguments, parameter: Parameter) -> StatedEffect:
    """Check the assumed effect, and register its numbers as inputs that can be swept."""
    checker, domain = arguments.checker, _DOMAINS[parameter.name]
    hint = f"give {_EXAMPLES[parameter.name]}"
    if NULL in arguments:
        arguments.sweep(NULL, domain)
    given_rates = [setting for setting in (P1, P2) if setting in arguments]
    rates = tuple(setting.name for setting in given_rates)
    if parameter.name != "logor" and rates:
        raise SpecError(
            f"`{rates[0]}` is for a study of two proportions", arguments.place(given_rates[0]), hint
        )
    if parameter.name == "logor" and "p2" not in rates:
        raise SpecError("this design needs `p2`, the second group's true proportion", arguments.span, hint)
    for setting in given_rates:
        arguments.sweep(setting)
    if ("p1" in rates) == (EFFECT in arguments):
        if "p1" in rates:
            raise SpecError("`p1` and `effect` both state the effect", arguments.place(EFFECT), hint)
        raise SpecError("this design needs the true effect", arguments.span, hint)
    if "p1" in rates:
        return StatedEffect(parameter, None, rates, arguments.span)
    in_cases = checker.cases is not None and checker.cases.find(EFFECT.name)
    call = None if in_cases else arguments.get(EFFECT)
    if not (isinstance(call, tree.Call) and (name := keyword(call.name)) in DISTRIBUTIONS):
        arguments.sweep(Swept(EFFECT.name, EFFECT.help, domain))
        return StatedEffect(parameter, None, ("effect", *rates), arguments.place(EFFECT))
    distribution = DISTRIBUTIONS[name]
    if not distribution.arguments:
        raise SpecError("the effect needs a proper distribution", call.span, "write `uniform(min, max)`")
    given = values.bind(call, distribution.arguments, len(distribution.arguments) - distribution.optional)
    labels = {argument: f"effect_{argument}" for argument in distribution.arguments if argument in given}
    for argument, label in labels.items():
        allowed = POSITIVE if argument in distribution.positive else REAL
        checker.sweep_value(label, given[argument], allowed, f"the effect's `{argument}`", shown=True)
    return StatedEffect(parameter, name, (*labels.values(), *rates), call.span)


def null_value(framing: Framing, rows: Rows) -> Floats:
    null = rows["null"] if "null" in rows else framing.null  # noqa: SIM401 (rows is no dict)
    if (row := _DOMAINS[framing.parameter.name].first_outside(null)) is not None:
        hint = "state it in `design()`, as in `null = 0.5`"
        raise SpecError("these hypotheses have no null value to plan for", hint=hint, row=row)
    return null
