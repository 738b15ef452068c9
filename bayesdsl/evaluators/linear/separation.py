"""What is orthogonal in a design that is not: contrasts between items that are treated alike.

Items crossed with subjects have columns in the shared matrix, and make it large. With equal cells, all but a
few combinations of a term's columns are orthogonal to every other column, and can be taken out as strata.
"""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.linear.groups import triangle
from bayesdsl.evaluators.linear.likelihood import DenseLikelihood
from bayesdsl.evaluators.linear.subjects import Subjects

_ROUNDING = 1e-12  # of a product of two columns, relative to their lengths


class Separation(NamedTuple):
    """The subjects without those columns. For each term that had some: eigenvalue, df and sum of squares."""

    core: Subjects
    strata: dict[int, tuple[float, int, float]]


def separate(subjects: Subjects) -> Separation | None:
    """None if there is nothing to take out."""
    layout, root = subjects.layout, subjects.root
    lengths = np.maximum(np.linalg.norm(root, axis=0), 1e-100)
    every, strata, shared, widths = np.eye(layout.size), {}, {}, dict(layout.widths)
    bases, response = [every[:, :1]], every[:, -1].copy()
    for term, part in layout.shared.items():
        basis = every[:, part]
        if subjects.reduced.parts[term].random:
            own, others = root[:, part], np.delete(root / lengths, np.r_[part, -1], axis=1)
            products = np.vstack([others.T @ own, subjects.packed.reshape(-1, layout.size)[:, part]])
            _, singular, turn = np.linalg.svd(triangle(products))
            linked, free = np.split(turn.T, [np.count_nonzero(singular > _ROUNDING * lengths[part].max())], 1)
            columns = own @ free
            value = float(np.square(columns).sum()) / max(free.shape[1], 1)
            uneven = np.abs(own.T @ columns - value * free).max(initial=0) > _ROUNDING * value
            if linked.size and value > _ROUNDING and not uneven:
                effects = columns.T @ root[:, -1] / value
                strata[term] = value, len(effects), value * float(effects @ effects)
                response -= basis @ free @ effects
                basis, widths[term] = basis @ linked, linked.shape[1]
        start = sum(each.shape[1] for each in bases)
        shared[term] = slice(start, start + basis.shape[1])
        bases.append(basis)
    if not strata:
        return None
    basis, core = np.column_stack([*bases, response]), copy.copy(subjects)
    core.layout, core.apart = layout._replace(shared=shared, widths=widths), layout.size - basis.shape[1]
    core.outside, core.root = triangle(subjects.outside @ basis), triangle(root @ basis)
    core.packed = subjects.packed @ basis
    return Separation(core, strata)


class Separated:
    """A `Likelihood`: that of the core, with the strata added."""

    def __init__(self, separation: Separation, terms: Sequence[int]) -> None:
        core = self._core = DenseLikelihood(separation.core, terms)
        self.df, self.owners, self.cost = core.df, core.owners, core.cost
        self.focus, self.rounding = core.focus, core.rounding
        strata = [separation.strata.get(term, (0, 0, 0)) for term, *_ in core.owners]
        self._values, self._df, self._squares = np.array(strata).T
        self.widths = core.widths + self._df.astype(np.intp)

    def at(self, g: Floats) -> tuple[Floats, Floats]:
        (log_det, unexplained), variances = self._core.at(g), 1 + g * self._values
        return log_det + np.log(variances) @ self._df, unexplained + (1 / variances) @ self._squares
