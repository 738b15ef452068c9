"""The effects of a formula's terms, averaged over its submodels."""

from collections.abc import Sequence

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.evaluators import marginal_means as marginal
from bayesdsl.evaluators.averaging import Components, averaged
from bayesdsl.evaluators.regression import RegressionEngine
from bayesdsl.families.formula.fit import Fit
from bayesdsl.families.formula.space import Submodels, with_constant
from bayesdsl.families.formula.tables import INTERCEPT, Estimated
from bayesdsl.interpreter.progress import tracked

MOST_EFFECTS = 200
_REGRESSIONS, _MODELS = 2048, 48  # that stand for the posterior, given that a term is in the model


def average(space: Submodels, row: int, fit: Fit, inclusion: Floats) -> Estimated:
    """`fit` is the row's full model, and `inclusion` the probability of each tested term."""
    engine, lines = fit.batch.engine, fit.coefficients
    weights, tested = space.draws(row, _REGRESSIONS if isinstance(engine, RegressionEngine) else _MODELS)
    # A term that none of these models has is estimated in the best one that does.
    unseen = (space.contains | np.eye(len(space.terms), dtype=bool))[~tested.any(axis=0)]
    models = with_constant(fit.batch, np.vstack([tested, tested[weights.argmax()] | unseen]))
    weights = np.maximum(np.append(weights, np.zeros(len(unseen))), 1e-300)
    if isinstance(engine, RegressionEngine):
        mean, sd = engine.slopes(models, float(fit.scales.numeric[0]))
        df = fit.batch.samples[0].size - 1.0
        scale = sd * (max(df - 2, 1) / df) ** 0.5
        effects = [Components(weights[has], mean[has, at], scale[has, at]) for at, has in enumerate(models.T)]
    else:
        effects, df = _of_any_model(fit, weights, models)
    chances = dict(zip(space.terms, inclusion, strict=True))
    own = lines.term != INTERCEPT
    shares = np.array([chances.get(term, 1.0) for term in lines.term[own]])
    return Estimated(
        lines.term[own], lines.level[own], *averaged(effects, shares, df, fit.level), inclusion=shares
    )


def _of_any_model(fit: Fit, weights: Floats, models: Bools) -> tuple[list[Components], float]:
    functions, units = {}, {}
    for place in fit.terms:  # in units whose squares cannot overflow
        lines = fit.coefficients.term == fit.terms[place]
        units[place] = (fit.coefficients.upper - fit.coefficients.lower)[lines]
        functions[place] = marginal.scaled(1 / units[place], marginal.effects(fit.design, place))
    parts: dict[tuple[int, int], list[Sequence[Floats]]] = {
        (place, cell): [] for place, each in functions.items() for cell in range(len(each.intercept))
    }
    for weight, model in tracked(list(zip(weights, models, strict=True))):
        if held := [place for place in functions if model[place]]:
            posterior = fit.posterior if model.all() else fit.batch.engine.posterior(model, fit.scales)
            for place in held:  # a term at a time, since covariances grow as the square of their number
                chances, location, scale, df = posterior.mixture(functions[place])
                for cell, unit in enumerate(units[place]):
                    sd = np.sqrt(scale[:, cell, cell])
                    parts[place, cell].append((weight * chances, unit * location[:, cell], unit * sd))
    return [Components(*map(np.concatenate, zip(*each, strict=True))) for each in parts.values()], df
