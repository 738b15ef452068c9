"""Outliers among columns and among regression errors."""

from functools import partial

import numpy as np

from benchmarks import inputs, references
from benchmarks.job import Job, Peer, Truth
from benchmarks.jobs.common import ORACLE, drawn

MCD = Peer("robustbase", "covMcd", "covMcd(d)$crit", same=False)
LTS = Peer("robustbase", "ltsReg", "ltsReg(y ~ ., d)$crit", same=False)
# The paper's: the noncentral chi-square tail of each row, averaged over Wishart draws of the precision.
SIMULATION = (
    "[np.mean(1 - special.chndtr(28 * 17.122, 4, 28 * np.einsum('ij,sjk,ik->si', e,"
    " stats.wishart.rvs(27, np.linalg.inv(e.T @ e), 20_000), e, optimize=True)), axis=0)"
    " for e in [(d - d.mean()).to_numpy()]]"
)


def with_gaps(rng, shape):
    columns = inputs.contaminated(rng, shape)
    return {
        name: np.where(rng.random(len(values)) < 0.01, np.nan, values) for name, values in columns.items()
    }


def screening(name, label, spec, draw, *peers, **options):
    truth = Truth(ORACLE, partial(references.outlying, spec))
    return Job(name, label, spec, draw, peers, truth, read="log_bf['outlier']", **options)


OUTLIERS = [
    screening(
        "cork",
        "Cork data, as published",
        "outliers(.); method = published",
        drawn(inputs.example, "cork"),
        Peer("SciPy", "*20,000 draws*", SIMULATION, same=False),
        targets={"api": 50},
    ),
    screening("outliers", "Outliers, 100 × 5", "outliers(.)", drawn(inputs.contaminated, (100, 5)), MCD),
    screening(
        "outliers-medium",
        "Outliers, 100,000 × 10",
        "outliers(.)",
        drawn(inputs.contaminated, (10**5, 10)),
        MCD,
        targets={"api": 2},
    ),
    screening(
        "outliers-large",
        "Outliers, 1,000,000 × 10",
        "outliers(.)",
        drawn(inputs.contaminated, (10**6, 10)),
        MCD,
    ),
    Job(
        "outliers-gaps",
        "Outliers, 1,000,000 × 10, 1% of cells missing",
        "outliers(.)",
        drawn(with_gaps, (10**6, 10)),
        (MCD,),
        None,
        read="log_bf['outlier']",
        targets={"api": 2},
    ),
    screening(
        "errors",
        "Regression outliers, 100 × 4",
        "outliers(y ~ x0 + x1 + x2)",
        drawn(inputs.contaminated, (100, 4)),
        LTS,
    ),
    screening(
        "errors-large",
        "Regression outliers, 100,000 × 4",
        "outliers(y ~ x0 + x1 + x2)",
        drawn(inputs.contaminated, (10**5, 4)),
        LTS,
    ),
]
