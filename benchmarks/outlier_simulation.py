"""False alarms and detection of `outliers(.)`, beside the published method and robustbase's covMcd.

    python -m benchmarks.outlier_simulation SEED [--only clusters|untidy|wide]

Prints Markdown tables. It needs Rscript with robustbase, and takes a few minutes.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from scipy import special

import bayesdsl
from benchmarks.tables import table
from benchmarks.timing import evaluate

SHARES = (0.05, 0.1, 0.2)
DISTANCES = (10, 6)
# Rows and columns; then how many clean samples, clean samples for covMcd, and samples with each cluster.
DESIGNS = [
    (20, 1, 4_000, 1_000, 200),
    (20, 4, 4_000, 1_000, 200),
    (50, 2, 4_000, 1_000, 200),
    (50, 5, 4_000, 500, 200),
    (50, 10, 4_000, 200, 50),
    (100, 5, 4_000, 200, 50),
    (100, 20, 2_000, 100, 20),
    (400, 20, 1_500, 60, 10),
    (1_000, 1, 2_000, 200, 50),
    (1_000, 5, 2_000, 100, 20),
    (1_000, 20, 1_000, 60, 5),
    (10_000, 1, 1_000, 100, 10),
    (10_000, 5, 500, 60, 5),
    (10_000, 20, 500, 60, 3),
]
METHODS = ("method = unmasked", "method = published")
# Rows, columns and samples, for data that are not normal or not complete, and for wide data.
UNTIDY = [(30, 3, 400), (100, 1, 400), (100, 5, 400), (1_000, 5, 100)]
WIDE = [(10, 9, 400), (10, 50, 400), (30, 100, 200), (30, 300, 100)]
SHAPES = {
    "lognormal, σ = 1": lambda z, rng: np.exp(z),
    "lognormal, σ = 1/2": lambda z, rng: np.exp(z / 2),
    "gamma, shape 1": lambda z, rng: -special.log_ndtr(-z),
    "gamma, shape 2": lambda z, rng: special.gammaincinv(2, special.ndtr(z)),
    "gamma, shape 5": lambda z, rng: special.gammaincinv(5, special.ndtr(z)),
    "5 less a lognormal": lambda z, rng: 5 - np.exp(z),
    "negative binomial": lambda z, rng: rng.poisson(4 * special.gammaincinv(2, special.ndtr(z))) * 1.0,
    "lognormal, 10% zeros": lambda z, rng: np.exp(z) * (rng.random(z.shape) > 0.1),
    "t, 5 df": lambda z, rng: z / np.sqrt(rng.chisquare(5, z[:, :1].shape) / 5),
    "normal, 5% gaps": lambda z, rng: np.where(rng.random(z.shape) < 0.05, np.nan, z),
    "normal, 25% gaps": lambda z, rng: np.where(rng.random(z.shape) < 0.25, np.nan, z),
    "five-point ratings": lambda z, rng: np.digitize(z, [-2.3, -1.8, -1.2, -0.5]) + 1.0,
}
COV_MCD = (
    "sapply(split(d[names(d) != 'sample'], d$sample),"
    " function(one) { fit <- covMcd(one); mahalanobis(one, fit$center, fit$cov) })"
)


def drawn(rng, samples, rows, columns, shifted=0, distance=0):
    """Correlated normal samples. The first rows lie a Mahalanobis `distance` away, in a random direction."""
    values = rng.normal(size=(samples, columns, rows))
    direction = rng.normal(size=(samples, columns, 1))
    values[:, :, :shifted] += distance * direction / np.linalg.norm(direction, axis=1, keepdims=True)
    return rng.normal(size=(samples, columns, columns)) @ values


def stacked(values):
    samples, columns, rows = values.shape
    data = {f"x{column}": values[:, column].ravel() for column in range(columns)}
    return data | {"sample": np.arange(samples).repeat(rows)}


def flags(values, setting):
    analysis = bayesdsl.run(f"outliers(.); by = sample; {setting}", data=stacked(values)).analyses[0]
    return (analysis.posterior["outlier"] > 0.5).reshape(len(values), -1)


def mcd_distances(values):
    """Squared distances from the reweighted estimate, under covMcd's defaults."""
    with tempfile.TemporaryDirectory() as folder:
        pl.DataFrame(stacked(values)).write_csv(file := Path(folder, "values.csv"))
        return evaluate("robustbase", COV_MCD, file, patience=0).answer.reshape(len(values), -1)


def false_alarms(rng, samples, rows, columns):
    """The share of clean samples with any outlier, by default and as published."""
    together = min(samples, 1_000_000 // rows)
    alarms = []
    for _ in range(samples // together):
        values = drawn(rng, together, rows, columns)
        alarms.append([flags(values, method).any(axis=1).mean() for method in METHODS])
    return np.mean(alarms, axis=0)


def percents(shares, decimals=0):
    return " / ".join(f"{100 * share:.{decimals}f}" for share in shares)


def correlated(rng, samples, rows, columns):
    """Standard normal columns, with correlations of 1/2."""
    return (rng.normal(size=(samples, columns, rows)) + rng.normal(size=(samples, 1, rows))) / np.sqrt(2)


def found_error(values, times):
    """How often a value is found that is so many `times` the largest in its column."""
    values = values.copy()
    values[:, 0, 0] = times * np.nanmax(np.abs(values[:, 0]), axis=1)
    return flags(values, METHODS[0])[:, 0].mean()


def untidy(rng):
    alarms, errors = [], []
    for name, shape in SHAPES.items():
        each = [shape(correlated(rng, samples, rows, columns), rng) for rows, columns, samples in UNTIDY]
        settings = (METHODS[0], "transform = FALSE")
        alarms.append(
            [name, *(percents(flags(values, one).any(axis=1).mean() for one in settings) for values in each)]
        )
        errors.append(
            [name, *(percents(found_error(values[::2], times) for times in (10, 100)) for values in each)]
        )
    heads = ["columns", *(f"{rows:,} × {columns}" for rows, columns, _ in UNTIDY)]
    print(table("Clean samples with any outlier (%): default / `transform = FALSE`.", heads, alarms))
    print(table("An error of 10 / 100 times the largest value is found (%).", heads, errors))


def wide(rng):
    lines = []
    for rows, columns, samples in WIDE:
        values = correlated(rng, samples, rows, columns)
        each = rng.normal(size=values.shape), values, np.exp(values / 2)
        alarms = [percents([flags(one, METHODS[0]).any(axis=1).mean()]) for one in each]
        lines.append([str(rows), str(columns), str(samples), *alarms, percents([found_error(values, 10)])])
    heads = ["n", "p", "samples", "independent", "correlated", "lognormal, σ = 1/2", "error found"]
    print(
        table("Wide samples with any outlier, and an error of 10 times the largest value (%).", heads, lines)
    )


def clusters(rng):
    clean, found, wrong = [], [], []
    for rows, columns, samples, mcd_samples, clustered in DESIGNS:
        size = [f"{rows:,}", str(columns)]
        furthest = mcd_distances(drawn(rng, mcd_samples, rows, columns)).max(axis=1)
        nominal = special.chdtri(columns, 1 - 0.95 ** (1 / rows))
        # The nominal cut-off is far from its level in small samples, so detection uses a calibrated one.
        calibrated = np.quantile(furthest, 0.95)
        alarms = [percents([share], 1) for share in false_alarms(rng, samples, rows, columns)]
        mcd = [percents([(furthest > nominal).mean()]), f"{mcd_samples:,}"]
        clean.append([*size, *alarms, f"{samples:,}", *mcd])
        found.append([*size, str(clustered)])
        wrong.append(size)
        for distance in DISTANCES:
            for share in SHARES:
                shifted = round(share * rows)
                values = drawn(rng, clustered, rows, columns, shifted, distance)
                each = (
                    *(flags(values, method) for method in METHODS),
                    mcd_distances(values) > calibrated,
                )
                found[-1].append(percents(flagged[:, :shifted].mean() for flagged in each))
                if distance == DISTANCES[0]:
                    wrong[-1].append(percents((flagged[:, shifted:].mean() for flagged in each), 2))
    heads = ["n", "p", "default", "published", "samples", "covMcd, chi-square cut-off", "samples"]
    print(table("Clean samples with any outlier (%).", heads, clean))
    kinds = [f"{share:.0%} at {distance} SD" for distance in DISTANCES for share in SHARES]
    methods = "default / published / covMcd"
    print(table(f"Rows of the cluster that are found (%): {methods}.", ["n", "p", "samples", *kinds], found))
    print(
        table(
            f"Other rows that are called outliers (%): {methods}.",
            ["n", "p", *kinds[: len(SHARES)]],
            wrong,
        )
    )


def main():
    parts = {part.__name__: part for part in (clusters, untidy, wide)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("--only", choices=parts)
    given = parser.parse_args()
    for name in [given.only] if given.only else parts:
        parts[name](np.random.default_rng(given.seed))


if __name__ == "__main__":
    main()
