"""The effect that a design takes to be true, and the null value that it is set beside."""

from dataclasses import dataclass, replace

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.errors import Span, SpecError
from bayesdsl.evaluators.parameter.hypotheses import Hypothesis, Point, Prior, Region
from bayesdsl.evaluators.parameter.priors import DISTRIBUTIONS
from bayesdsl.families.design.arguments import Arguments
from bayesdsl.families.parameter.framing import Framing as Model
from bayesdsl.families.parameter.procedure import Parameter
from bayesdsl.interpreter import values
from bayesdsl.interpreter.domains import POSITIVE, PROBABILITY, REAL, Domain
from bayesdsl.interpreter.rows import Rows
from bayesdsl.numerics.axes import LOGIT
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

_DOMAINS = {
    "mu": REAL,
    "delta": Domain("a standardised effect, between -1000 and 1000", -1e3, 1e3),
    "rho": Domain("a correlation between -1 and 1, exclusive", -1, 1),
    "p": replace(PROBABILITY, phrase="a proportion between 0 and 1, exclusive"),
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
    """Also declares its numbers."""
    question, domain = arguments.question, _DOMAINS[parameter.name]
    hint = f"give {_EXAMPLES[parameter.name]}"
    if "null" in arguments:
        arguments.sweep("null", domain)
    rates = tuple(name for name in ("p1", "p2") if name in arguments)
    if parameter.name != "logor" and rates:
        raise SpecError(f"`{rates[0]}` is for a study of two proportions", arguments.place(rates[0]), hint)
    if parameter.name == "logor" and "p2" not in rates:
        raise SpecError("this design needs `p2`, the second group's true proportion", arguments.span, hint)
    for name in rates:
        arguments.sweep(name, _DOMAINS["p"])
    if ("p1" in rates) == ("effect" in arguments):
        if "p1" in rates:
            raise SpecError("`p1` and `effect` both state the effect", arguments.place("effect"), hint)
        raise SpecError("this design needs the true effect", arguments.span, hint)
    if "p1" in rates:
        return StatedEffect(parameter, None, rates, arguments.span)
    in_cases = question.cases is not None and question.cases.find("effect")
    call = None if in_cases else arguments.node("effect")
    if not (isinstance(call, tree.Call) and (name := keyword(call.name)) in DISTRIBUTIONS):
        arguments.sweep("effect", domain)
        return StatedEffect(parameter, None, ("effect", *rates), arguments.place("effect"))
    distribution = DISTRIBUTIONS[name]
    if not distribution.arguments:
        raise SpecError("the effect needs a proper distribution", call.span, "write `uniform(min, max)`")
    given = values.bind(call, distribution.arguments, len(distribution.arguments) - distribution.optional)
    labels = {argument: f"effect_{argument}" for argument in distribution.arguments if argument in given}
    for argument, label in labels.items():
        allowed = POSITIVE if argument in distribution.positive else REAL
        question.sweep_value(label, given[argument], allowed, f"the effect's `{argument}`", shown=True)
    return StatedEffect(parameter, name, (*labels.values(), *rates), call.span)


def null_value(model: Model, rows: Rows) -> Floats:
    null = rows["null"] if "null" in rows else model.null  # noqa: SIM401 (rows is no dict)
    if (row := _DOMAINS[model.parameter.name].first_outside(null)) is not None:
        hint = "state it in `design()`, as in `null = 0.5`"
        raise SpecError("these hypotheses have no null value to plan for", hint=hint, row=row)
    return null
