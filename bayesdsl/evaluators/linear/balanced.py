"""Exact integrals for a full factorial of fixed factors with equal cells, from its analysis of variance.

Given the precision of the errors, each term is then a sum over its own g, the same in every model.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.evaluators.linear.coding import rotated
from bayesdsl.evaluators.linear.faults import perfect_fit
from bayesdsl.evaluators.linear.groups import blocks, totals
from bayesdsl.evaluators.linear.reduction import EPSILON, Reduced
from bayesdsl.evaluators.linear.rules import InverseGamma, Precision
from bayesdsl.numerics.logs import log_sum

_CUTOFF = 20.0
_FACTORS = 16  # at most, since there is a stratum for every set of them


class Strata(NamedTuple):
    """Stratum s is the interaction of the factors whose bits are set in s. Stratum 0 lies within cells."""

    df: Floats
    squares: Floats  # shaped (strata, responses)
    covers: Bools  # shaped (terms, strata)
    replicates: Floats  # the rows for each of a term's effects

    def separates(self, models: Bools) -> Bools:
        """Which models are made of terms that cover strata, and share none."""
        covers = self.covers.astype(float)
        clashes = covers @ covers.T
        np.fill_diagonal(clashes, ~self.covers.any(axis=1))
        return np.asarray(np.einsum("mt,mt->m", models @ clashes, models) == 0)

    def integrate(
        self, reduced: Reduced, response: int, models: Bools, scales: Floats
    ) -> tuple[Floats, Floats]:
        """ln BF of models that the strata separate, shaped (scales, models), and each model's error."""
        squares, left, counts = (
            self.squares[:, response],
            models @ self.covers.astype(float) == 0,
            models.sum(axis=1),
        )
        residual, column_counts, explained = left @ squares, self.covers @ self.df, self.covers @ squares
        # With no error left, the integrand falls as tau^(-1/2) for each term, if each has some effect.
        least, saturated = residual.copy(), left @ self.df == 0
        least[saturated] = np.where(models[saturated], explained, 1).min(axis=1)
        if (perfect := least <= reduced.negligible[response]).any():
            raise perfect_fit(reduced.design, np.flatnonzero(min(models[perfect], key=np.sum)).tolist())
        rounding = 4 * EPSILON * math.sqrt(reduced.n / least.min())
        least[saturated] *= np.exp(-2 * _CUTOFF / counts[saturated]) / (reduced.n * (1 + scales.max() ** 2))
        precision = Precision(reduced.n - 1, _CUTOFF)
        tau = precision.nodes(precision.window(least.min(), 1))

        table, log_bf = np.zeros((len(column_counts) + 2, len(tau))), np.empty((len(scales), len(models)))
        table[-2], table[-1] = -tau, precision.log_weight(tau)
        uses, held = np.column_stack([models, residual, np.ones(len(models))]), models.any(axis=0)
        for row, scale in enumerate(scales.tolist()):
            for width in set(column_counts[held].tolist()):  # terms of one width share a rule
                terms = np.flatnonzero(held & (column_counts == width))
                energy, replicates = explained[terms, None] * tau, self.replicates[terms, None]
                most, fewest = 4 * energy.max(), replicates.min()
                rule = InverseGamma([scale], width, fewest, _CUTOFF, (most + 2 * width) / fewest)
                g = rule.nodes(rule.window(most))[:, None, None]
                base = rule.log_weight(g, scale) - width / 2 * np.log1p(replicates * g)
                for part in blocks(len(tau), base.size):
                    table[terms, part] = log_sum(base - energy[:, part] / (1 + replicates * g), axis=0)
            for part in blocks(len(uses), len(tau)):
                log_bf[row, part] = log_sum(uses[part] @ table, axis=1)
        return log_bf * (counts > 0), (counts + 1) * 4 * math.exp(-_CUTOFF) + rounding


def stratify(reduced: Reduced) -> Strata | None:
    """The ANOVA strata, or None if the design is unbalanced. Numeric and random terms cover none."""
    sizes, cells = list(reduced.levels.values()), len(reduced.counts)
    if not 0 < len(sizes) <= _FACTORS or math.prod(sizes) != cells or np.ptp(reduced.counts):
        return None
    effects, stratum, every = reduced.rows.responses[:cells], np.zeros(1, np.intp), np.arange(2 ** len(sizes))
    for size in sizes:  # each turn moves the first dimension to the end
        effects = rotated(effects.reshape(size, -1)).T
        stratum = (2 * stratum[:, None] + (np.arange(size) > 0)).ravel()
    df = np.bincount(stratum).astype(float)
    squares = totals(stratum, np.square(effects).reshape(-1, cells)).T
    df[0] = reduced.n - cells
    squares[0] = reduced.within + np.square(reduced.rows.responses[cells:]).sum(axis=0)

    # A term covers the strata that hold all its contrasts and any of the factors that it codes by indicators.
    bits = {name: len(every) >> (place + 1) for place, name in enumerate(reduced.levels)}
    covers, replicates = np.zeros((len(reduced.parts), len(every)), bool), np.ones(len(reduced.parts))
    for place, (term, parts) in enumerate(zip(reduced.design.terms, reduced.parts, strict=True)):
        if not (parts.numeric or parts.random):
            allowed = sum(bits[name] for name in parts.fixed)
            needed = allowed - sum(bits[name] for name in parts.fixed if name in term.indicators)
            covers[place, 1:] = ((every & needed == needed) & (every | allowed == allowed))[1:]
            replicates[place] = reduced.n / math.prod(reduced.levels[name] for name in parts.fixed)
    return Strata(df, squares, covers, replicates)
