"""Inputs as dicts of columns. Each function takes a random generator and a size."""

from pathlib import Path

import numpy as np
import polars as pl

ROOT = Path(__file__).parents[1]


def example(rng, name):
    frame = pl.read_csv(ROOT / "examples" / "data" / f"{name}.csv")
    return {column.name: np.array(column.to_list()) for column in frame}


def _sizes(rng, rows):
    return np.geomspace(10, 1000, 500).astype(int)[rng.integers(500, size=rows)]


def _labels(prefix, codes):
    """Text that sorts as the codes do."""
    digits = len(str(codes.max()))
    return np.array([f"{prefix}{code:0{digits}}" for code in range(codes.max() + 1)])[codes]


def z_tests(rng, rows):
    n = _sizes(rng, rows)
    return {"xbar": rng.normal(1, 2, rows) / np.sqrt(n), "n": n}


def t_tests(rng, rows):
    return {"t": rng.normal(1, 2, rows), "n": _sizes(rng, rows)}


def estimates(rng, rows):
    return {"estimate": rng.normal(0.3, 0.5, rows), "se": rng.uniform(0.1, 0.5, rows)}


def welch_tests(rng, rows):
    return {"xbar1": rng.normal(0.1, 0.3, rows), "xbar2": np.zeros(rows), **variances(rng, rows)}


def variances(rng, rows):
    sd1, sd2 = rng.lognormal(0, 0.2, (2, rows))
    return {"sd1": sd1, "n1": rng.integers(10, 100, rows), "sd2": sd2, "n2": rng.integers(10, 100, rows)}


def correlations(rng, rows):
    n = _sizes(rng, rows)
    return {"r": np.tanh(rng.normal(0.5, 1.5, rows) / np.sqrt(n)), "n": n}


def proportions(rng, rows):
    n = _sizes(rng, rows)
    return {"successes": rng.binomial(n, rng.uniform(0.4, 0.7, rows)), "n": n}


def rates(rng, rows):
    exposure = rng.uniform(5, 200, rows)
    return {"count": rng.poisson(1.1 * exposure), "exposure": exposure}


def two(draw):
    """Two independent groups of a one-group input."""
    return lambda rng, rows: {f"{name}{k}": x for k in (1, 2) for name, x in draw(rng, rows).items()}


def regressions(rng, rows):
    n, predictors = _sizes(rng, rows) + 10, rng.integers(1, 9, rows)
    return {"R2": rng.beta(predictors, (n - predictors) / 2), "n": n, "predictors": predictors}


def tables(rng, rows):
    return dict(zip("abuv", rng.integers(5, 100, (4, rows)), strict=True))


def skewed(rng, rows):
    return {"y": rng.gamma(3, 2, rows)}


def predictors(rng, shape):
    """Correlated columns x0, x1, ..., and a response that depends on some of them."""
    rows, count = shape
    x = rng.normal(size=(count, rows)) + 0.5 * rng.normal(size=rows)
    y = (rng.normal(0, 0.3, count) * (np.arange(count) % 2 == 0)) @ x + rng.normal(size=rows)
    return {"y": y, **{f"x{k}": column for k, column in enumerate(x)}}


def contaminated(rng, shape):
    """The same, with the first 2% of the rows far off in `y`."""
    columns = predictors(rng, (shape[0], shape[1] - 1))
    columns["y"][: shape[0] // 50] += 10
    return columns


def groups(rng, count):
    """Twenty rows for each site, in no order."""
    site = rng.permutation(np.arange(count).repeat(20))
    return {"site": _labels("s", site), "y": rng.normal(rng.normal(0, 0.4, count)[site])}


def sites(rng, count):
    """A 2 x 3 design at each site, with 60 rows that fall unevenly into its cells."""
    a, b = rng.integers(2, size=60 * count), rng.integers(3, size=60 * count)
    site, y = np.arange(count).repeat(60), rng.normal(0.3 * a + 0.1 * b)
    return {"site": _labels("s", site), "a": _labels("a", a), "b": _labels("b", b), "y": y}


def wide(rng, rows):
    """Two groups and a response, among columns that the test does not use."""
    group = rng.integers(2, size=rows)
    y, other = rng.normal(size=(2, rows))
    y = (y + 3 * group / np.sqrt(rows)).round(6)
    return {"id": np.arange(rows), "g": _labels("g", group), "y": y, "other": other.round(6)}


def trials(rng, rows):
    """Reaction times of 2,000 subjects in two conditions, with a few errors."""
    condition = rng.integers(2, size=rows)
    return {
        "id": _labels("s", np.arange(rows) * 2000 // rows),
        "cond": _labels("c", condition),
        "correct": rng.binomial(1, 0.93, rows),
        "rt": rng.lognormal(6.3 + condition / np.sqrt(rows), 0.4).round(1),
    }


def factorial(rng, levels, replicates, missing=0.0, subjects=False):
    """Crossed factors a, b, ... With `subjects`, each replicate is an `id` with its own level and slopes."""
    replicate, *codes = np.indices((replicates, *levels)).reshape(len(levels) + 1, -1)
    y = rng.normal(size=len(replicate))
    columns = {"id": _labels("s", replicate)} if subjects else {}
    for name, code, count in zip("abcde", codes, levels, strict=False):
        columns[name] = _labels(name, code)
        y += rng.normal(0, 0.3, count)[code]
        if subjects:
            y += rng.normal(0, 0.5, (replicates, count))[replicate, code]
    kept = np.sort(rng.permutation(len(y))[round(missing * len(y)) :])
    return {name: column[kept] for name, column in (columns | {"y": y}).items()}


def crossed(rng, subjects, items, effects=(0.3, 0.1, 0)):
    """Subjects crossed with items in a 2 by 2 design, each with their own slopes. 5% of trials are lost."""
    s, i, a, b = np.indices((subjects, items, 2, 2)).reshape(4, -1)
    y = rng.normal(np.dot(effects, [a, b, a * b]))
    for unit, sd in ((s, 0.7), (i, 0.4)):
        own = rng.normal(0, sd * np.array([1, 0.4, 0.2]), (unit.max() + 1, 3))[unit]
        y += own[:, 0] + own[:, 1] * (a - 0.5) + own[:, 2] * (b - 0.5)
    kept, codes = rng.random(len(y)) > 0.05, {"s": s, "i": i, "a": a, "b": b}
    return {name: _labels(name, code)[kept] for name, code in codes.items()} | {"y": y[kept]}


def responses(rng, count, shape=(2, 2)):
    """Many responses on one unbalanced design."""
    columns = factorial(rng, shape, 25, 0.1)
    return columns | {f"y{k}": rng.normal(0.3 * (columns["a"] == "a0")) for k in range(count)}


def split_plot(rng):
    """Four within-subject factors, in groups of 19 and 21."""
    columns = factorial(rng, (2, 2, 2, 2), 40, subjects=True)
    return columns | {"group": _labels("g", (columns["id"] >= "s19").astype(int))}


def trend(rng, replicates, groups=3):
    """Groups whose means rise by about a standard error."""
    codes = np.arange(groups).repeat(replicates)
    return {"a": _labels("a", codes), "y": rng.normal(codes / np.sqrt(replicates))}


def sample(rng, rows):
    return {"y": rng.normal(2 / np.sqrt(rows), size=rows)}


def effects(rng, count):
    se = rng.uniform(0.08, 0.35, count)
    return {"y": rng.normal(0.15 + se / 2, np.hypot(0.15, se)), "se": se}


def shifted(rng, rows):
    group = np.arange(rows) % 2
    return {"y": rng.lognormal(0.3 * group), "g": group}


def studies(rng, count):
    n = rng.integers(10, 100, count)
    return {"t": rng.normal(0.1 * np.sqrt(n)).round(3), "n": n}
