"""From data to the posterior of every row's error, for any number of independent samples.

Each sample is parted into populations, each of those is transformed and unmasked, and then the rows that no
fit took in are judged. The papers' method, a stated prior and a regression take one population as it is.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.families.outliers.evaluators import selection, shrinkage
from bayesdsl.families.outliers.evaluators.faults import check_sizes, of_full_rank
from bayesdsl.families.outliers.evaluators.fitting import fit
from bayesdsl.families.outliers.evaluators.models import Models, NormalInverseWishart
from bayesdsl.families.outliers.evaluators.populations import Populations, populations
from bayesdsl.families.outliers.evaluators.recording import Recording, recording
from bayesdsl.families.outliers.evaluators.samples import (
    Variables,
    batches,
    observations,
    pilot_first,
    pilot_size,
)
from bayesdsl.families.outliers.evaluators.scaling import scale_of
from bayesdsl.families.outliers.evaluators.tail import ErrorPosterior
from bayesdsl.families.outliers.evaluators.unmasking import kept_rows

_APART = 1e-3  # the SD added in a population, where a column can be constant though it varies in the sample


@dataclass(frozen=True)
class Method:
    alpha: Floats | None  # each sample's chance of setting a clean row aside; None for the papers' method
    adaptive: bool  # whether populations are sought, incomplete rows fitted and wide samples shrunk
    transform: bool
    prior: NormalInverseWishart | None = None


@dataclass(frozen=True)
class Posterior:
    recording: Recording
    models: Models
    # One value for each row:
    population: Ints
    kept: Bools  # not set aside
    clustered: Bools  # in a group of rows that lies apart, but is too small to be a population
    size: Floats  # the Mahalanobis distance, or a residual's in standard deviations; NaN if not judged
    errors: ErrorPosterior

    @property
    def sample(self) -> Ints:
        return self.models.sample[self.population]

    def after(self, first: int) -> Self:
        """The same posterior for only the rows from index `first` on."""
        variables = self.models.variables
        models = replace(
            self.models, variables=replace(variables, columns=[each[first:] for each in variables.columns])
        )
        rest = np.s_[first:]
        by_row = self.population[rest], self.kept[rest], self.clustered[rest], self.size[rest]
        return type(self)(self.recording, models, *by_row, self.errors[rest])

    def by_row(self, values: Floats) -> Floats:
        """One value for each sample, spread over its rows."""
        if len(values) == 1:
            return np.broadcast_to(values, len(self.size))
        return values[self.sample]

    def record(self, rows: Ints, errors: ErrorPosterior) -> None:
        self.errors[rows] = errors
        self.size[rows] = np.sqrt(errors.distance * errors.df)


def posterior(variables: Variables, sample: Ints, weights: Floats | Bools, method: Method) -> Posterior:
    """Fit the samples and find every row's posterior. A row of weight 0 is judged, but not fitted."""
    count, samples = len(sample), int(sample.max()) + 1
    rows = observations(variables, sample, weights)
    owner = sample[rows] if samples > 1 else np.zeros_like(rows)
    sizes = np.bincount(owner, minlength=samples)
    check_sizes(variables, sizes, _fewest(variables, method), complete=not method.adaptive)
    examined = slice(None if method.alpha is not None and method.prior is None else 0)
    recorded = recording(variables, rows[examined], owner[examined], samples, heaps=method.adaptive)
    unheaped, groups = recorded.without_heaps(variables, sample), Populations.one_each(owner, samples)
    if method.adaptive and method.alpha is not None:
        groups = populations(unheaped, rows, owner, recorded.added_sd > 0, method.alpha, method.transform)
    found = Posterior(
        recorded,
        Models.empty(unheaped, groups.sample),
        np.searchsorted(groups.sample, np.arange(samples))[sample],
        np.ones(count, dtype=bool),
        np.zeros(count, dtype=bool),
        np.full(count, np.nan),
        ErrorPosterior(np.ones(count, dtype=np.int16), np.ones(count), np.ones(count), np.zeros(count)),
    )
    found.population[rows] = groups.population
    found.clustered[rows[groups.clustered]] = True
    mass = None if weights.dtype == bool else weights / np.maximum(np.bincount(rows, minlength=count), 1)
    for batch, places in batches(groups.population, len(variables.columns)):
        share = places.shape[1] / sizes[groups.sample[batch]]
        own = pilot_first(rows[places], len(variables.columns))
        _choose_powers(found, batch, own, share, method)
        _fit(found, batch, own, share, mass, method)
    judged = variables.present > 0 if variables.numeric is None else ~np.isnan(variables.columns[-1])
    unfitted = judged & (weights == 0)
    doubtful = ~found.kept & (np.bincount(groups.sample) > 1)[sample]
    _assign_population(found, np.flatnonzero(unfitted | doubtful), sample)
    if unfitted.any():
        tests = np.maximum(np.bincount(sample, weights), np.bincount(sample, unfitted))
        alpha = None if method.alpha is None else (method.alpha / tests)[sample[unfitted]]
        _judge_unfitted(found, np.flatnonzero(unfitted), alpha)
    if variables.numeric is None:  # a heaped value counts, as an ordinary one
        found.errors.dimensions[:] = np.maximum(variables.present, 1)
    return found


def _fewest(variables: Variables, method: Method) -> int:
    """The fewest rows of a sample. With one fewer, the reference prior puts all rows equally far out."""
    least = 2 + (len(variables.columns) if variables.numeric is None else int(variables.numeric.sum()))
    return min(least, shrinkage.FEWEST) if method.adaptive else 1 if method.prior else least


def _choose_powers(found: Posterior, batch: Ints, rows: Ints, share: Floats, method: Method) -> None:
    """Choose Box-Cox powers and robust scales for the populations in `batch`.

    Their `rows` are this `share` of their samples' rows.
    """
    models, variables = found.models, found.models.variables
    sample, rows = models.sample[batch], rows[:, : pilot_size(rows.shape[1], len(variables.columns))]
    raw, ratings, excluded = variables.at(rows), found.recording.added_sd[sample], found.clustered[rows]
    with np.errstate(over="ignore", invalid="ignore"):
        if method.alpha is not None:
            alpha = method.alpha[sample] * share
            if variables.numeric is None:
                powers, models.log_skew[batch] = selection.powers_of_columns(raw, ratings, alpha, excluded)
            else:
                powers, models.log_skew[batch, -1] = selection.power_of_response(
                    raw, ratings, alpha, variables.numeric
                )
            models.skewed[batch] = powers.used
            if method.transform:
                models.powers[batch] = powers
                powers.apply(raw)
        models.scale[batch] = scale_of(raw)


def _fit(
    found: Posterior, batch: Ints, rows: Ints, share: Floats, mass: Floats | None, method: Method
) -> None:
    """Unmasks and fits the populations in `batch`. `mass` is the weight of each repeat of a row."""
    models, variables = found.models, found.models.variables
    sample, scale, excluded = models.sample[batch], models.scale[batch], found.clustered[rows]
    alpha = None if method.alpha is None else method.alpha[sample] * share
    values, gaps = models.scaled(batch, rows)
    added_sd = np.hypot(found.recording.added_sd[sample] / scale.unit, _APART * (share < 1)[:, None])
    kept, fitted = np.ones_like(excluded), None
    if alpha is not None and method.adaptive:
        chosen_rows = selection.of_columns(values, gaps, scale, added_sd, alpha, excluded)
        kept, fitted, models.shrinkage[batch] = chosen_rows.kept, chosen_rows.scatter, chosen_rows.shrinkage
    elif alpha is not None:
        kept = kept_rows(
            values, np.maximum(added_sd, scale.resolution / 2), scale.rounding, alpha, variables.numeric
        )
    weights = kept if mass is None else kept * mass[rows]
    if fitted and models.shrinkage[batch].any():
        df = fitted.count + models.shrinkage[batch] + len(variables.columns)
    else:
        if fitted is None or mass is not None:
            fitted = gaps.fit(values, weights, added_sd, fitted)
        if method.prior:
            df, fitted = method.prior.df[sample] + fitted.count, method.prior.updated(sample, scale, fitted)
        else:
            redundant, df = of_full_rank(variables, sample, values, scale.rounding, fitted)
            if redundant.any():
                values[redundant] = 0
                models.scale.unit[batch] = np.where(redundant, np.inf, scale.unit)
                fitted = fit(values, weights, added_sd)
    models.scatter[batch], models.df[batch], found.kept[rows] = fitted, df, kept
    errors = models.errors(batch, values, gaps)
    del values, gaps  # as large as the data
    found.record(rows, errors)


def _assign_population(found: Posterior, rows: Ints, sample: Ints) -> None:
    """Judges each of these rows by the population of its sample that it is nearest to."""
    models = found.models
    first, choices = np.searchsorted(models.sample, sample[rows]), np.bincount(models.sample)[sample[rows]]
    least = np.full(len(rows), np.inf)
    for choice in range(choices.max(initial=0)):
        able = np.flatnonzero(choices > choice)
        for batch, places in batches(first[able] + choice, len(models.variables.columns)):
            at = able[places]
            values, gaps = models.scaled(batch, rows[at])
            gaps.fill(values, models.scatter[batch])
            errors = models.errors(batch, values, gaps)
            nearer = (squared := errors.distance * errors.df) < least[at]
            least[at[nearer]] = squared[nearer]
            found.population[rows[at[nearer]]] = batch.repeat(nearer.sum(axis=1))
            found.record(rows[at[nearer]], errors[nearer])


def _judge_unfitted(found: Posterior, rows: Ints, alpha: Floats | None) -> None:
    """A row that was not fitted is judged as if it alone were added to the fit, unless the predictive test at
    its `alpha` would set it aside. Otherwise the fit's own errors would count against it."""
    errors = found.errors[rows]
    spread = 1 + errors.leverage
    score, half = errors.distance / spread, np.maximum(errors.dimensions, 1) / 2
    if alpha is not None:
        found.kept[rows] = special.betainc((errors.df + 1) / 2 - half, half, 1 / (1 + score)) > alpha
    added = ErrorPosterior(
        errors.dimensions, errors.df + 1, errors.leverage / spread, score / spread / (1 + score)
    )
    found.errors[rows[found.kept[rows]]] = added[found.kept[rows]]
