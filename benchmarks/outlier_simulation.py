"""False alarms and detection of `outliers(.)`, beside the published method and robustbase's covMcd.

    python -m benchmarks.outlier_simulation SEED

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
    (20, 1, 10_000, 1_000, 200),
    (20, 4, 10_000, 1_000, 200),
    (50, 2, 10_000, 1_000, 200),
    (50, 5, 10_000, 500, 200),
    (50, 10, 4_000, 200, 50),
    (100, 5, 4_000, 200, 50),
    (100, 20, 4_000, 100, 20),
    (400, 20, 2_500, 60, 5),
    (1_000, 1, 2_000, 200, 50),
    (1_000, 5, 2_000, 100, 20),
    (1_000, 20, 1_000, 60, 5),
    (10_000, 1, 1_000, 100, 10),
    (10_000, 5, 1_000, 60, 5),
    (10_000, 20, 1_000, 60, 3),
]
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


def flags(values, method):
    analysis = bayesdsl.run(f"outliers(.); by = sample; method = {method}", data=stacked(values)).analyses[0]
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
        alarms.append([flags(values, method).any(axis=1).mean() for method in ("unmasked", "published")])
    return np.mean(alarms, axis=0)


def percents(shares, decimals=0):
    return " / ".join(f"{100 * share:.{decimals}f}" for share in shares)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    rng = np.random.default_rng(parser.parse_args().seed)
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
                    flags(values, "unmasked"),
                    flags(values, "published"),
                    mcd_distances(values) > calibrated,
                )
                found[-1].append(percents(flagged[:, :shifted].mean() for flagged in each))
                if distance == DISTANCES[0]:
                    wrong[-1].append(percents((flagged[:, shifted:].mean() for flagged in each), 2))
    heads = ["n", "p", "default", "published", "samples", "covMcd, chi-square cut-off", "samples"]
    print(table("Clean samples with any outlier (%).", heads, clean))
    clusters = [f"{share:.0%} at {distance} SD" for distance in DISTANCES for share in SHARES]
    methods = "default / published / covMcd"
    print(
        table(f"Rows of the cluster that are found (%): {methods}.", ["n", "p", "samples", *clusters], found)
    )
    print(
        table(
            f"Other rows that are called outliers (%): {methods}.",
            ["n", "p", *clusters[: len(SHARES)]],
            wrong,
        )
    )


if __name__ == "__main__":
    main()
