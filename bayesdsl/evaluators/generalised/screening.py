"""The marginal likelihoods of very many submodels without random terms.

Laplace's method gives each to within a few tenths. Its error is a smooth function of the model, so it is
measured in some of them, and predicted in the rest by a regression that is checked by leaving each one out.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.evaluators.generalised.cells import Cells
from bayesdsl.evaluators.generalised.likelihood import Expansion, Fixed, Prior
from bayesdsl.evaluators.generalised.model import inverse_gamma
from bayesdsl.evaluators.generalised.profiles import placed, survey
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.numerics.batches import slices
from bayesdsl.numerics.logs import log_sum

_ABSENT = 1e-9  # the prior variance of a coefficient that a model lacks
_GRID = np.linspace(-3.5, 12, 48)  # positions of a g
_RUN = 256  # models that are fitted together
_BEST = 6  # models that are among those measured
_TRIES, _STEPS = 3, 6


class Screened(NamedTuple):
    log_marginals: Floats
    error: float  # the largest
    predict: Callable[[Bools], Floats]  # for other models of the same terms


def screened(
    cells: Cells, models: Bools, scales: Scales, measure: Callable[[Bools], Floats], accuracy: float
) -> Screened | None:
    """The log marginal likelihoods, if their error can be brought within `accuracy`.

    `measure` gives those of some chosen models, to within a fraction of it.
    """
    approximate = _laplace(cells, models.max(axis=0), scales)
    rough, column_counts = approximate(models), np.array([each.columns.shape[1] for each in cells.terms])

    def features(held: Bools, values: Floats) -> Floats:
        """Each term's own share of the error, and how the error grows with a model's size and fit."""
        pairs = (held @ column_counts, models @ column_counts), (values, rough)
        size, fit = ((each - among.mean()) / (among.std() + 1e-300) for each, among in pairs)
        powers = [size**i * fit**j for i in range(3) for j in range(3 - i)]
        return np.column_stack([held, held * fit[:, None], *powers, size**2 * fit, size**3])

    basis, singular, axes = np.linalg.svd(features(models, rough), full_matrices=False)
    kept = singular > 1e-8 * singular[0]
    basis = basis[:, kept]
    # Models that are unlike the rest say most about the regression, so they are likelier to be chosen.
    leverage, rng = np.vecdot(basis, basis), np.random.default_rng(0)
    order = np.argsort(rng.exponential(size=len(models)) / leverage**2)
    queue = np.array(list(dict.fromkeys([0, *np.argsort(-rough)[:_BEST].tolist(), *order[:4096].tolist()])))
    exact = np.zeros(0)
    for tries in range(_TRIES):
        chosen = queue[: (basis.shape[1] * 2 + 10) * 2**tries]
        exact = np.append(exact, measure(models[chosen[len(exact) :]]))
        inverse, missed = np.linalg.pinv(basis[chosen]), exact - rough[chosen]
        predicted = rough + basis @ (inverse @ missed)
        left_out = (exact - predicted[chosen]) / (1 - np.vecdot(basis[chosen], inverse.T))
        if (error := 1.5 * float(np.quantile(np.abs(left_out), 0.98))) <= accuracy:
            break
    else:
        return None
    predicted[chosen], coefficients = exact, (inverse @ missed / singular[kept]) @ axes[kept]

    def predict(others: Bools) -> Floats:
        values = approximate(others)
        return np.asarray(values + features(others, values) @ coefficients)

    return Screened(predicted, error, predict)


def _laplace(cells: Cells, among: Bools, scales: Scales) -> Callable[[Bools], Floats]:
    """Laplace's method with each g near its posterior mean, and then corrected for each g's spread."""
    terms, full = np.flatnonzero(among), cells.model(among, scales)[0]
    family, variances = full.likelihood.family, full.values(placed(full, survey(full).places)[0])
    blocks = [cells.terms[term].columns for term in terms]
    likelihood = Fixed(
        family,
        np.hstack([family.columns, *(block[family.source] for block in blocks)]),
        full.likelihood.offset,
    )
    own, term = len(family.start), np.repeat(terms, [block.shape[1] for block in blocks])
    gs = full.variances[likelihood.variances :]
    member = np.array([[float(cells.variance_name(each) == g.name) for g in gs] for each in term.tolist()])
    grid = np.array([each.scale**2 for each in gs])[:, None] * np.exp(_GRID)
    # Zellner's prior gives the numeric columns of each model the precision of their own covariance.
    numeric, columns = np.array([cells.terms[each].numeric for each in term]), np.hstack(blocks)
    shape = np.where(np.outer(numeric, numeric), (columns.T * cells.share) @ columns, np.eye(len(term)))

    def fitted(held: Bools, g: Floats, start: Expansion, near: float) -> tuple[Floats, Floats, Expansion]:
        """The log marginal likelihoods, a better `g`, and the last expansions."""
        precision = np.zeros((len(held), own + len(term), own + len(term)))
        inner = precision[:, own:, own:]
        np.multiply((held / (g @ member.T))[:, :, None] * held[:, None, :], shape, out=inner)
        inner[:, range(len(term)), range(len(term))] += ~held / _ABSENT
        prior = Prior(np.zeros(precision.shape[:2]), precision, _log_det(inner) / 2)
        normal = likelihood.fit(variances.repeat(len(held), axis=0), prior, start, near)

        # What another g would do to a normal posterior that is equally wide in all its term's directions.
        mode, covariance, width = (
            normal.mode[:, own:],
            np.linalg.inv(normal.precision)[:, own:, own:],
            held @ member,
        )
        length = (held * mode * np.matvec(inner, mode)) @ member
        spread = (held * np.vecdot(inner, covariance)) @ member / np.maximum(width, 1)
        ratio = g[..., None] / grid
        shrink = 1 + spread[..., None] * (ratio - 1)
        logs = (width[..., None] * np.log(ratio / shrink) - length[..., None] * (ratio - 1) / shrink) / 2
        logs += inverse_gamma(_GRID) - log_sum(inverse_gamma(_GRID))
        each = log_sum(logs, axis=-1)
        value = normal.log_peak - _log_det(normal.precision) / 2 + each.sum(axis=1)
        return value, 1 / np.vecdot(np.exp(logs - each[..., None]), 1 / grid), normal.expansion

    first = likelihood.expand(np.append(family.start, np.zeros(len(term)))[None], variances)

    def approximate(models: Bools) -> Floats:
        # Neighbours in the list differ in few terms, so each run starts where the one before ended.
        results, g, start = [], variances[:, likelihood.variances :], first
        for some in slices(len(models), _RUN):
            held = models[some][:, term]
            g, start = g[: len(held)], start.take(slice(len(held)))
            for _ in range(_STEPS):
                before, (_, g, start) = g, fitted(held, g, start, 0.5)
                if np.abs(np.log(g / before)).mean() < 0.15:
                    break
            value, g, start = fitted(held, g, start, 0.01)
            results.append(value)
        return np.concatenate(results)

    return approximate


def _log_det(matrices: Floats) -> Floats:
    return np.asarray(2 * np.log(np.linalg.diagonal(np.linalg.cholesky(matrices))).sum(axis=1))
