"""Whether counts or proportions scatter more than their family allows, beyond what all the terms explain."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.generalised.engine import GeneralisedEngine
from bayesdsl.evaluators.generalised.families import NegativeBinomial
from bayesdsl.evaluators.generalised.model import exponential
from bayesdsl.evaluators.linear.design import Factor, Scales, Term
from bayesdsl.numerics.logs import log_sum

# The default priors, so that a sweep of prior scales compares models of one family.
_SCALES = Scales(np.array([0.5]), np.array([1.0]), np.array([2**0.5 / 4]), half_cauchy=True)
_ACCURACY = 0.15  # of ln BF, which only has to pass a bar
_ROWS = 2000  # are enough to show any scatter that matters
_ROW = "(row)"
_DISPERSIONS = np.arange(-28.0, 5, 2)  # positions, of which the first is as good as Poisson


def against_poisson(engine: GeneralisedEngine) -> float:
    """ln BF for negative binomial counts."""
    model, wider = _fullest(engine)[None], replace(engine, family=NegativeBinomial)
    if not any(term.random for term in engine.cells.terms) and (found := _slight(wider, model[0])) < 0:
        return found
    return float((_log_marginals(wider, model) - _log_marginals(engine, model))[0])


def against_binomial(engine: GeneralisedEngine) -> float:
    """ln BF for a random effect of each row. NaN if no row has several trials, or each has one."""
    design, (_, trials, _, weights) = engine.design, engine.observed
    if trials.max() < 2 or engine.cells.most_groups() >= weights.sum():
        return np.nan
    total = round(weights.sum())
    drawn = np.sort(np.random.default_rng(0).choice(total, min(total, _ROWS), replace=False))
    rows = np.searchsorted(weights.cumsum(), drawn + 0.5)
    variables: dict[str, Factor | Floats] = {
        _ROW: Factor(np.arange(len(rows)), [""] * len(rows), random=True)
    }
    for name, each in design.variables.items():
        variables[name] = replace(each, narrow=each.narrow[rows]) if isinstance(each, Factor) else each[rows]
    observed = engine.observed.merged(rows, np.ones(len(rows)))
    terms = [*design.terms, Term((_ROW,), _ROW)]
    wider = replace(engine, design=replace(design, variables=variables, terms=terms), observed=observed)
    model = _fullest(engine)
    with suppress(SpecError):  # a check that is out of reach must not cost the result
        return float(np.diff(_log_marginals(wider, np.array([[*model, False], [*model, True]])))[0])
    return np.nan


def _slight(engine: GeneralisedEngine, held: Bools) -> float:
    """The same by Laplace's method at a few sizes, with the g's at their scales. NaN if that fails.

    If the scatter is slight, the two families have much the same posterior, and the errors cancel.
    """
    model = engine.cells.model(held, _SCALES)[0]
    positions = _DISPERSIONS[:, None] * np.eye(1, len(model.variances))
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
        normal = model.likelihood.fit(
            model.values(positions), model.prior(positions), model.start(positions[:1]), 0.1
        )
        logs, prior = normal.log_peak - np.linalg.slogdet(normal.precision)[1] / 2, exponential(_DISPERSIONS)
        return float(log_sum(logs + prior) - log_sum(prior) - logs[0])
    return np.nan


def _log_marginals(engine: GeneralisedEngine, models: Bools) -> Floats:
    return engine.roughly(models, _SCALES, _ACCURACY)


def _fullest(engine: GeneralisedEngine) -> Bools:
    """All the terms, but for any numeric one that others repeat, as they may across named formulas."""
    model, numeric = np.ones(len(engine.design.terms), bool), list[int]()
    for place, term in enumerate(engine.cells.terms):
        if term.numeric and not term.random:
            try:
                engine.cells.whitening([*numeric, place])
                numeric.append(place)
            except SpecError:
                model[place] = False
    return model
