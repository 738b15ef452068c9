"""Divides each sample into well-separated populations, and marks clusters that are too small to be one."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from bayesdsl.arrays import Bools, Floats, Ints
from bayesdsl.families.outliers.evaluators import shrinkage
from bayesdsl.families.outliers.evaluators.fitting import Scatter
from bayesdsl.families.outliers.evaluators.gaps import Gaps
from bayesdsl.families.outliers.evaluators.powers import Powers
from bayesdsl.families.outliers.evaluators.samples import (
    SEARCHED,
    Variables,
    batches,
    in_order,
    searched,
    subsample,
)
from bayesdsl.families.outliers.evaluators.scaling import RobustScale, scale_of
from bayesdsl.families.outliers.evaluators.skewness import PLAIN_SKEW, chosen
from bayesdsl.families.outliers.evaluators.splitting import Split, best_split
from bayesdsl.numerics.batches import slices

_ROUNDS = 6  # of splitting in two, each at a quarter of the level of the one before
_FEWEST = 10  # rows that can be split
# A population has over this share of the largest one's rows, as any over a quarter of all has.
_OF_LARGEST = 1 / 3
_FURTHEST = 1e12  # units, at which values are held so that no fit overflows
_TRIMMINGS = 3
_GROSS = 1e-3  # the chance that a normal sample has a row as far out as those that are trimmed


@dataclass(frozen=True)
class Populations:
    population: Ints  # of each observation; a cluster goes with its sample's largest population
    clustered: Bools  # of each observation
    sample: Ints  # of each population. A sample's populations are neighbours, from the largest down.

    @classmethod
    def one_each(cls, sample: Ints, samples: int) -> Self:
        return cls(sample, np.zeros(len(sample), dtype=bool), np.arange(samples))


def populations(
    variables: Variables, rows: Ints, sample: Ints, ratings: Bools, alpha: Floats, transform: bool
) -> Populations:
    """Split each sample in two repeatedly.

    `sample` is that of each of the `rows`; `ratings` marks columns.
    """
    samples, columns = ratings.shape
    group, owner, unsettled = sample.copy(), np.arange(samples), np.arange(len(rows))
    for depth in range(_ROUNDS):
        again = [unsettled[:0]]
        for batch, places in batches(group[unsettled], columns):
            if places.shape[1] >= max(_FEWEST, 2 * columns + 2):
                at, own = unsettled[places], owner[batch]
                smaller = _smaller_group(variables, rows[at], ratings[own], alpha[own] / 4**depth, transform)
                parted = smaller.any(axis=1)
                group[at[smaller]] = (len(owner) + np.cumsum(parted) - 1).repeat(smaller.sum(axis=1))
                owner = np.append(owner, own[parted])
                again.append(at[parted].ravel())
        if not len(unsettled := np.concatenate(again)):
            break
    return Populations.one_each(sample, samples) if len(owner) == samples else _by_size(group, owner)


def _by_size(group: Ints, owner: Ints) -> Populations:
    """Class the groups as populations or, if they are small, clusters. `owner` is each group's sample."""
    sizes = np.bincount(group, minlength=len(owner))
    order = np.lexsort((-sizes, owner))
    largest = order[np.searchsorted(owner[order], owner)]
    large = (sizes > _OF_LARGEST * sizes[largest]) & (sizes >= shrinkage.FEWEST)
    large[largest] = True
    number = np.empty_like(order)
    number[order] = np.cumsum(large[order]) - 1
    # Clusters that outweigh their population are no exceptions to it, and stay in.
    clustered = ~large & (np.bincount(owner, sizes * ~large)[owner] < sizes[largest])
    return Populations(
        np.where(large, number, number[largest])[group], clustered[group], owner[order][large[order]]
    )


def _smaller_group(variables: Variables, rows: Ints, ratings: Bools, alpha: Floats, transform: bool) -> Bools:
    """The rows of the smaller group, in each sample that splits in two.

    A second group skews the columns, and the tail of a skewed column can look like a second group. So groups
    in the values as they are count only if they fit better than the transformed values do.
    """
    raw = variables.at(subsample(rows, searched(ratings.shape[1])))
    view = _View.of(raw, Powers.none(ratings.shape), ratings)
    used, fitted = view.searched()
    split = best_split(view.values, used, fitted, alpha)
    smaller = view.beyond(split, fitted, variables, rows)
    if not transform:
        return smaller
    powers, log_skew = chosen(raw, ~ratings)
    plainly = log_skew.max(axis=1) > PLAIN_SKEW
    if len(skewed := np.flatnonzero(powers.used.any(axis=1) & (plainly | split.found))):
        score, unit = view.score(split, used, raw, view.scale.unit)[skewed], view.scale.unit[skewed]
        raw, alpha, used = raw[skewed], alpha[skewed], used[skewed]
        view, better = _View.of(raw, powers[skewed], ratings[skewed]), ~split.found[skewed]
        if not better.all():
            transformed = best_split(view.values, used, view.fit(used), alpha)
            better |= view.score(transformed, used, raw, unit) > score
        smaller[skewed[better]] = False
        if (better := better & plainly[skewed]).any():
            used, fitted = view.searched()
            split = best_split(view.values, used, fitted, alpha)
            smaller[skewed[better]] = view.beyond(split, fitted, variables, rows[skewed])[better]
    return smaller


@dataclass(frozen=True)
class _View:
    """Rows of some samples, transformed and scaled, with their missing values imputed."""

    powers: Powers
    scale: RobustScale
    ratings: Bools
    values: Floats
    gaps: Gaps

    @classmethod
    def of(cls, raw: Floats, powers: Powers, ratings: Bools, scale: RobustScale | None = None) -> Self:
        """Transform and scale `raw`: in place with a given `scale`, or else as a copy with its own."""
        values = raw if scale else raw.copy()
        with np.errstate(over="ignore", invalid="ignore"):
            powers.apply(values)
            scale = scale or scale_of(values)
            scale.apply(values)
        np.clip(values, -_FURTHEST, _FURTHEST, out=values)
        values[ratings] = 0  # the levels of a rating are not populations
        return cls(powers, scale, ratings, values, Gaps.zeroed(values))

    def fit(self, used: Bools) -> Scatter:
        return self.gaps.fit(self.values, used, np.where(self.ratings, 1, self.scale.resolution / 2) + 1e-6)

    def searched(self) -> tuple[Bools, Scatter]:
        """The rows in which to seek a split, and their fit: the complete ones if they are many, trimmed.

        Single gross outliers would hide the groups and are trimmed. A group's rows mask one another, and
        stay.
        """
        _, columns, rows = self.values.shape
        complete = self.gaps.counts == 0
        used: Bools = complete | (complete.sum(axis=1, keepdims=True) < max(rows / 3, 5 * columns))
        fitted = self.fit(used)
        for _ in range(_TRIMMINGS):
            count = fitted.count[:, None]
            limit = 1 - special.betaincinv((count - columns - 1) / 2, columns / 2, _GROSS / count)
            gross = used & (fitted.whole_distances(self.values) > limit * (1 - 1 / count))
            if not (gross := gross & (count > columns + 6)).any():
                break
            used = used & ~gross
            fitted = self.fit(used)
        return used, fitted

    def score(self, split: Split, used: Bools, raw: Floats, unit: Floats) -> Floats:
        """The log likelihood of the `raw` values, penalised for a second mean and for any fitted origin."""
        log_units = (np.log(unit / self.scale.unit)[:, None] @ ~self.gaps.missing)[:, 0]
        log_jacobian = self.powers.log_jacobian(raw) + log_units
        origins = np.count_nonzero(self.powers.used & (self.powers.origin != 0), axis=1)
        penalty = 5 * origins + split.found * (self.values.shape[1] + 2)
        score: Floats = split.log_likelihood + (log_jacobian * used).sum(axis=1) - penalty
        return score

    def beyond(self, split: Split, fitted: Scatter, variables: Variables, rows: Ints) -> Bools:
        """Which of all the `rows` are in the smaller group. This view may hold only a subsample of them."""
        if rows.shape[1] == self.values.shape[2]:
            return split.beyond(self.values)
        if not split.found.any():
            return np.zeros(rows.shape, dtype=bool)
        smaller, ordered = np.zeros(len(variables.columns[0]), dtype=bool), in_order(rows)
        for some in slices(rows.shape[1], 10 * SEARCHED):
            view = self.of(variables.at(ordered[:, some]), self.powers, self.ratings, self.scale)
            view.gaps.fill(view.values, fitted)
            smaller[ordered[:, some]] = split.beyond(view.values)
        return smaller[rows]
