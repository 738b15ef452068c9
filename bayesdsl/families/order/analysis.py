"""Order and equality constraints on the means of groups: `y ~ g; H1: mu[a] < mu[b] = mu[c]`."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Columns, Floats
from bayesdsl.data.columns import Factor
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.linear import design as linear
from bayesdsl.families.formula import estimates
from bayesdsl.families.formula.priors import declare_scale, scale_prior
from bayesdsl.families.formula.samples import Sample, blaming, check_levels, read_samples
from bayesdsl.families.order.constraints import constraints, statement
from bayesdsl.families.order.evaluators import order
from bayesdsl.interpreter.progress import progress
from bayesdsl.interpreter.question import Analysis, Deferred, Question
from bayesdsl.interpreter.tables import ROBUSTNESS, against_baseline, row_labels, stacked, words
from bayesdsl.interpreter.variables import Variable
from bayesdsl.results.evidence import Evidence
from bayesdsl.syntax import tree

SETTINGS = ("rscale_fixed",)


class _OneWay(NamedTuple):
    """One sample, with the hypotheses read against its own levels."""

    design: linear.Design
    levels: Sequence[str]
    groups: order.Groups
    constraints: Sequence[order.Constraint]

    def weigh(self, scale: float, rough: bool = False) -> Floats:
        """Each hypothesis's ln BF against equal means, and below it its error."""
        return np.array(
            [order.log_bf(self.groups, constraint, scale, rough) for constraint in self.constraints]
        ).T

    def means(self, scale: float) -> Columns:
        """As observed, and as estimated with no constraint."""
        from bayesdsl.evaluators.linear.posterior import posterior
        from bayesdsl.evaluators.linear.reduction import reduce

        found = posterior(reduce(self.design), np.ones(1, bool), linear.Scales(*np.full((3, 1), scale)))
        mean, lower, upper = found.means(tuple(self.design.variables))
        observed = estimates.descriptives(self.design)
        columns = {name: observed[name][1:] for name in ("level", "n", "mean", "sd")}
        return columns | {"estimate": mean, "lower": lower, "upper": upper}

    def chances(self, names: Sequence[str], log_bf: Floats, scale: float) -> Columns:
        """The probability of each order before and after the data, given the hypothesis's equalities."""
        ordered = [place for place, constraint in enumerate(self.constraints) if any(constraint.orders)]
        prior, ratio = np.empty((2, len(ordered)))
        for line, place in enumerate(ordered):
            free = self.constraints[place]._replace(orders=[frozenset()])
            prior[line] = self.constraints[place].log_share
            ratio[line] = log_bf[place] - order.log_bf(self.groups, free, scale)[0]
        return {
            "hypothesis": words(names)[ordered],
            "prior": np.exp(prior),
            "log_posterior": np.minimum(prior + ratio, 0),
            "log_bf": ratio,
        }


def analyse(question: Question) -> Analysis:
    formula, names = question.formula, question.names
    if formula is None or formula.left is None:
        raise SpecError("hypotheses about groups need a formula", question.span, "add `y ~ group`")
    if isinstance(formula.right, tree.Chain | tree.Number):
        raise SpecError(
            "constraints on means take one grouping column", formula.right.span, "write `y ~ group`"
        )
    group = Variable.of(formula.right).bare
    declare_scale(question, "rscale_fixed")
    samples = read_samples(question, formula.left, [(formula.right, "factor")])
    rows = samples.rows(question)
    if len(rows) > limits.ORDER_ROWS:
        cause = f"this test of means has {len(rows):,} rows of results; the limit is {limits.ORDER_ROWS:,}"
        raise SpecError(cause, hint="use fewer groups or prior scales")
    scales, owners = rows["rscale_fixed"].tolist(), rows.group
    read = cache(lambda levels: constraints(question.hypotheses, levels))
    ways = []
    for sample, stretch in zip(samples.each, samples.stretches(rows), strict=True):
        with blaming(stretch):
            ways.append(_one_way(sample, group, read))
    log_bf, errors = found = np.empty((2, len(rows), len(names)))
    with progress() as advance:
        for row, scale in enumerate(scales):
            found[:, row] = ways[owners[row]].weigh(scale)
            advance((row + 1) / len(rows))

    def each_row(make: Callable[[_OneWay, int], Columns]) -> Callable[[], Columns]:
        return cache(
            lambda: stacked({row: make(ways[way], row) for row, way in enumerate(owners)}, row_labels(rows))
        )

    @cache
    def robustness() -> Columns:
        tried = scales[0] * ROBUSTNESS
        logs = np.array(
            [log_bf[0] if scale == scales[0] else ways[0].weigh(scale, rough=True)[0] for scale in tried]
        )
        return {"factor": ROBUSTNESS, "rscale_fixed": tried, **against_baseline(names, logs)}

    def observed() -> Columns:
        drawn = estimates.observations(ways[0].design)
        by_level = np.argsort(drawn["cell"], kind="stable")
        return {"group": words(ways[0].levels)[drawn["cell"][by_level]], "value": drawn["value"][by_level]}

    means = each_row(lambda way, row: way.means(scales[row]))
    tables = {"means": means}
    curves: dict[str, Callable[[], Columns]] = {}
    if any(any(constraint.orders) for constraint in ways[0].constraints):
        tables["orders"] = each_row(lambda way, row: way.chances(names, log_bf[row], scales[row]))
    if len(rows) == 1:
        tables["robustness"] = robustness
        curves = {
            "observations": observed,
            "means": lambda: {name: means()[name] for name in ("level", "estimate", "lower", "upper")},
        }
    return Analysis(
        "comparison",
        "order",
        names,
        Evidence(log_bf, errors[:, 0] + errors[:, 1:].max(axis=1), "orthant"),
        question.log_prior(rows),
        rows.inputs,
        rows.varying,
        {hypothesis.label.text: statement(hypothesis.body) for hypothesis in question.hypotheses},
        (scale_prior(question, rows, "rscale_fixed"),),
        facts={"response": samples.response, "group": group.name},
        tables=Deferred(**tables),
        curves=Deferred(**curves),
    )


def _one_way(
    sample: Sample, group: Variable, read: Callable[[tuple[str, ...]], Sequence[order.Constraint]]
) -> _OneWay:
    (factor,) = sample.columns
    assert isinstance(factor, Factor)
    check_levels(factor, group.name, group.node, fixed=True)
    variables = {group.name: linear.Factor(factor.codes, factor.levels)}
    design = linear.Design(sample.response, variables, [linear.Term((group.name,), group.name)])
    stated = read(factor.levels)
    return _OneWay(design, factor.levels, order.summarise(sample.response, factor.codes), stated)
