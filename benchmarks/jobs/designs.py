"""Planning a study."""

import numpy as np

from benchmarks import references
from benchmarks.job import Job, Peer, Truth
from benchmarks.jobs.common import OWN_ESTIMATE, QUADRATURE, T, by_row
from tests.oracles import design

FIXED_LOOP = (
    "sapply(n, function(n) mean(replicate(4, ttest.tstat(rt(1, 2 * n - 2, 0.5 * sqrt(n / 2)), n, n)$bf)"
    " > log(10)))"
)
SEQUENTIAL_LOOP = (
    "replicate(25, { x <- rnorm(200, 0.5); y <- rnorm(200); for (n in 10:200) {"
    " t <- (mean(x[1:n]) - mean(y[1:n])) / sqrt((var(x[1:n]) + var(y[1:n])) / n);"
    " if (abs(ttest.tstat(t, n, n)$bf) > log(10)) break }; n })"
)
LOOKS = [(n, n) for n in range(10, 201)]
DESIGNS = [
    Job(
        "design",
        "Fixed design, 50 sizes",
        f"{T}; n1 = seq(10, 500, by = 10); design(effect = 0.5, threshold = 10)",
        lambda rng: {"n": np.arange(10, 501, 10)},
        (Peer("BayesFactor", "ttest.tstat, 10,000 studies", FIXED_LOOP, times=10_000 / 4, same=False),),
        by_row(QUADRATURE, references.power),
        None,
        "probability['H1']",
        {"api": 1000, "text": 2, "html": None},
    ),
    Job(
        "design-sequential",
        "Sequential design, 10,000 studies",
        lambda d: (
            f"{T}; design(effect = 0.5, threshold = 10, max_n = 200, groups = 2); seed = {d['seed'][0]}"
        ),
        lambda rng: {"seed": rng.integers(10**6, size=1)},
        (Peer("BayesFactor", "ttest.tstat", SEQUENTIAL_LOOP, times=10_000 / 25, same=False),),
        Truth(
            "simulation",
            lambda d: design.simulated(
                T, "two_t", np.full(10_000, 0.5), LOOKS, 10, np.random.default_rng(d["seed"] + 1)
            )[0][1],
        ),
        None,
        "probability['H1']",
        {"api": 1000, "text": 2, "html": None},
    ),
    Job(
        "design-sweep",
        "200 sequential designs",
        f"{T}; design(effect = seq(0.1, 1, by = 0.1), threshold = c(3, 6, 10, 30), groups = 2,"
        " max_n = c(50, 100, 150, 200, 300))",
        lambda rng: {"unused": np.zeros(1)},
        (),
        OWN_ESTIMATE,
        None,
        "error",
        {"api": None},
    ),
]
