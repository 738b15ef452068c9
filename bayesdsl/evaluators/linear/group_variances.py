"""Variances of their own for the smaller groups of a mixed model, and the check of whether they are needed.

The groups are the cells of the factors that vary only between subjects. Pooling misleads where spread goes
with size, so they fall into two sides, the smaller and the larger. Each side has its own variance of the
errors, as cells have in a design without random terms, and of the random intercepts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.errors import SpecError
from bayesdsl.evaluators.linear.groups import parents, totals
from bayesdsl.evaluators.linear.likelihood import MixedModel
from bayesdsl.evaluators.linear.products import Products
from bayesdsl.evaluators.linear.reduction import Reduced, Rows
from bayesdsl.evaluators.linear.variances import UnequalVariances, log_bf_unequal
from bayesdsl.numerics.logs import log_sum

_FEWEST = 3  # subjects on a side
_CONSTANT = 1e-12  # a side's sum of squares, against the other's, that counts as none
_HARMFUL = 1.5  # times the pooled variance of the groups' differences


def subject_groups(reduced: Reduced) -> tuple[Ints, Ints] | None:
    """For each cell: 1 if it is in one of the smaller groups, else 0; and its subject. None without such."""
    groupings = [reduced.grouping(parts.random) for parts in reduced.parts if parts.random]
    between = [
        name
        for name in _fixed(reduced)
        if all(parents(*each, reduced.codes[name]) is not None for each in groupings)
    ]
    if not between:
        return None
    (group, count), (subject, subjects) = reduced.grouping(between), min(groupings, key=lambda each: each[1])
    of_subject = parents(subject, subjects, group)
    assert of_subject is not None
    sizes = np.bincount(of_subject)
    smaller = np.arange(2) == sizes.argmin() if count == 2 else sizes**2 < sizes.min() * sizes.max()
    if min(sizes[smaller].sum(), sizes[~smaller].sum()) < _FEWEST:
        return None
    return smaller[group].astype(np.intp), subject


def _fixed(reduced: Reduced) -> list[str]:
    return list({name: None for parts in reduced.parts for name in parts.fixed})


def unequal_group_variances(reduced: Reduced) -> Floats:
    """For each response, ln BF against equal variances; NaN unless pooling would overstate the evidence.

    Effects between subjects rest on the spread of the subjects' means, and the interactions on that of their
    profiles over the cells within them. Either may differ.
    """
    log_bf = np.full(len(reduced.responses), np.nan)
    if (found := subject_groups(reduced)) is None:
        return log_bf
    (side, subject), (condition, _) = found, reduced.grouping(_fixed(reduced))
    means = reduced.rows.responses[: len(side)].T / np.sqrt(reduced.counts)
    deviations = means - (totals(condition, means) / np.bincount(condition))[:, condition]
    levels = (totals(subject, deviations) / np.bincount(subject))[:, subject]
    # Each cell's share of its subject, and of its condition, which has a cell for each subject of a group.
    own, common = 1 / np.bincount(subject)[subject], 1 / np.bincount(condition)[condition]
    strata = [(own, own * levels**2), (1 - own, (deviations - levels) ** 2)]
    weights = totals(side, own * common**2)  # each side's sum over its groups of 1 / subjects
    each, harmful = [], np.zeros(len(log_bf), bool)
    for share, values in strata:
        df, squares = totals(side, share * (1 - common)), totals(side, values).T
        if df.min() > 0.5:
            harmful |= weights / df @ squares > _HARMFUL * weights.sum() / df.sum() * squares.sum(axis=0)
            each.append((df, squares))
    for _, squares in each:  # a side with no spread at all, as at a ceiling, has no variance to estimate
        harmful &= squares.min(axis=0) > _CONSTANT * squares.max(axis=0) + _CONSTANT**2
    if harmful.any():
        logs = np.array([log_bf_unequal(df, squares[:, harmful]) for df, squares in each])
        log_bf[harmful] = log_sum(logs, axis=0) - np.log(len(each))
    return log_bf


class GroupVariances(UnequalVariances):
    """After the ratio come the g's of the smaller groups' random intercepts, and then all the usual ones.

    The random terms' g's are in units of their own side's error variance, so the slopes scale with it.
    """

    def __init__(self, reduced: Reduced, terms: Sequence[int]) -> None:
        super().__init__(reduced, terms)
        if (found := subject_groups(reduced)) is None:
            raise SpecError(
                f"with random terms, variances can differ only between two groups of {_FEWEST} or more "
                "subjects, or between smaller and larger ones, and only if they share no random effect",
                hint="leave out `var_equal = FALSE`",
            )
        (side, _), rows, self._parts = found, reduced.by_cell(), list[MixedModel]()
        for own in (side[rows.cell, None] == each for each in range(2)):  # the other rows become zeros
            part = Rows(rows.cell, rows.values * own, rows.responses * own)
            self._parts.append(MixedModel(replace(reduced, rows=part, within=np.zeros(1)), terms, self.fixed))
        self.centre, parts = self._parts[0].centre, [reduced.parts[term] for term in self.random]
        self._intercepts = [place for place, each in enumerate(parts) if not (each.fixed or each.numeric)]
        again = [self.random[place] for place in self._intercepts]
        self.random, self.owners = again + self.random, [[term] for term in again] + self.owners
        self.column_counts = np.append(self.column_counts[self._intercepts], self.column_counts)
        sizes, residual = totals(side, reduced.counts), np.hstack([part.residual for part in self._parts])
        self._add_ratios(sizes, residual / sizes + 1e-3 * residual.sum() / reduced.n + 1e-12)

    @property
    def cost(self) -> float:
        return sum(part.cost for part in self._parts)

    def _sides(self, g: Floats) -> Iterator[tuple[MixedModel, Floats]]:
        """Each side's rows, with the g's of its random terms."""
        own, larger = np.split(g[..., 1 : self.leading], [len(self._intercepts)], axis=-1)
        smaller = larger.copy()
        smaller[..., self._intercepts] = own
        return zip(self._parts, (larger, smaller), strict=True)

    def over_random(self, g: Floats) -> Products:
        parts, variances = [part.over_random(own) for part, own in self._sides(g)], self.variances(g)
        gram, cross, squares, log_det, centre = map(np.array, zip(*parts, strict=True))
        gram, cross, squares = (np.einsum("pk,kp...->p...", 1 / variances, x) for x in (gram, cross, squares))
        return Products(gram, cross, squares, log_det.sum(axis=0) + np.log(variances) @ self.sizes, centre[0])

    def random_variance(self, g: Floats) -> Floats:
        each = [part.random_variance(own) for part, own in self._sides(g)]
        return np.asarray((self.variances(g).T * each).sum(axis=0), float)

    def random_effects(self, g: Floats, fixed: Floats) -> tuple[Floats, Floats]:
        """Each side leaves the random effects of the other at zero."""
        (shared, own), (more, others) = (part.random_effects(each, fixed) for part, each in self._sides(g))
        shared[: self.layout.intercept] += more[: self.layout.intercept]
        return shared, own + others
