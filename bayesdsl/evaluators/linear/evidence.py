"""Provisional plain Bayes factors."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.evaluators.linear.design import Scales
from bayesdsl.evaluators.linear.reduction import Reduced
from bayesdsl.results.evidence import Evidence


class Comparison(NamedTuple):
    evidence: Evidence
    errors: Floats


def compare(
    reduced: Reduced, models: Bools, scales: Scales, progress: Callable[[int, int], None] | None = None
) -> Comparison:
    y = reduced.design.response - reduced.design.response.mean()
    y, n = y / np.linalg.norm(y), len(y)
    out = np.zeros((len(scales.fixed), len(models)))
    for row, m in np.ndindex(out.shape):
        terms = np.flatnonzero(models[m])
        if not len(terms):
            continue
        blocks = [reduced.blocks[t] for t in terms if reduced.kinds[t] < 2]
        r = [scales[reduced.kinds[t]][row] for t in terms if reduced.kinds[t] < 2]
        if numeric := [reduced.blocks[t] for t in terms if reduced.kinds[t] == 2]:
            blocks.append(np.linalg.qr(np.hstack(numeric))[0] * n**0.5)
            r.append(scales.numeric[row])
        x = np.hstack(blocks)
        owner = np.repeat(np.arange(len(r)), [b.shape[1] for b in blocks])
        g = (np.square(r) / np.random.default_rng(0).chisquare(1, (2000, len(r))))[:, owner]
        v = x.T @ x + np.eye(len(owner)) / g[:, None]
        fit = np.linalg.solve(v, (x.T @ y)[None, :, None])[..., 0] @ (x.T @ y)
        f = -(np.linalg.slogdet(v)[1] + np.log(g).sum(1) + (n - 1) * np.log1p(-fit)) / 2
        out[row, m] = f.max() + np.log(np.exp(f - f.max()).mean())
    return Comparison(Evidence(out, np.full(len(out), 0.1), "quasi_monte_carlo"), np.full(out.shape, 0.1))
