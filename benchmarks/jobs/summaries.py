"""Tests from summary statistics, singly and in batches."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import stats

from benchmarks import inputs, references
from benchmarks.job import Job, Peer, Truth
from benchmarks.jobs.common import (
    EXACT_PEER,
    NO_TARGETS,
    ONE_SIDED,
    ORACLE,
    PINGOUIN_T,
    QUADRATURE,
    RHO,
    T,
    by_row,
    drawn,
    sizes,
)
from tests.oracles import contingency, two_groups


def r_loop(label, names, code, rows=200):
    return Peer("BayesFactor", label, f"mapply(function({names}) {code}, {names})", rows)


def pingouin_loop(names, code, rows=1_000):
    """It is given Python's own numbers: with NumPy's, it takes up to five times as long."""
    label = code.split("(")[0].removeprefix("pg.")
    columns = ", ".join(f"{name}.tolist()" for name in names.split(", "))
    return Peer("pingouin", label, f"np.log([{code} for {names} in zip({columns})])", rows)


def yardstick(tests):
    """The baseline of what no peer offers: as many of BayesFactor's t tests."""
    return Peer("BayesFactor", "*t tests*", "ttest.tstat(2, 20)$bf", rows=0, times=tests, same=False)


def inline(hypotheses):
    return lambda d: "; ".join([hypotheses, *(f"{name} = {x[0]}" for name, x in d.items())])


def batch(name, label, spec, draw, rows, truth, *peers, **options):
    """Many tests from their summaries, through `cases`."""
    options = options if peers else {"targets": NO_TARGETS} | options
    label, peers = f"{label}, {rows:,} tests", peers or (yardstick(rows),)
    return Job(name, label, spec, drawn(draw, rows), peers, truth, "cases", **options)


def family(name, label, spec, draw, rows, truth, *peers, api=2):
    """One test written in the spec, and a batch."""
    many = batch(f"{name}-many", label, spec, draw, rows, truth, *peers)
    one = Job(name, label, inline(spec), drawn(draw, 1), peers or (yardstick(1),), truth, None)
    targets = many.targets | ({"api": api} if peers else {})
    return replace(one, targets=many.targets), replace(many, targets=targets)


T_TRUTH = by_row(QUADRATURE, references.t_test)
T_PEERS = pingouin_loop("t, n", PINGOUIN_T), r_loop("ttest.tstat", "t, n", "ttest.tstat(t, n)$bf")
TABLE = "contingencyTableBF(rbind(c(a, b), c(u, v)), 'jointMulti')@bayesFactor$bf"
TABLES = batch(
    "table-many",
    "2 × 2 table",
    "H0: independent vs H1: associated; table = rbind(c(a, b), c(u, v))",
    inputs.tables,
    100_000,
    by_row(ORACLE, lambda a, b, u, v: contingency.log_bf([[a, b], [u, v]], "joint")),
    r_loop("contingencyTableBF", "a, b, u, v", TABLE, 50),
)

SUMMARIES = [
    *family(
        "z",
        "z test",
        "H0: mu = 0 vs H1: mu != 0; sigma2 = 1",
        inputs.z_tests,
        100_000,
        by_row(QUADRATURE, lambda xbar, n: references.normal(xbar, n**-0.5)),
    ),
    *family("t", "t test", T, inputs.t_tests, 100_000, T_TRUTH, *T_PEERS, api=30),
    *family(
        "one-sided",
        "One-sided t test",
        ONE_SIDED,
        inputs.t_tests,
        100_000,
        by_row(QUADRATURE, partial(references.t_test, regions=[(0, np.inf)])),
        r_loop("ttest.tstat", "t, n", "ttest.tstat(t, n, nullInterval = c(0, Inf))$bf"),
        api=30,
    ),
    *family(
        "welch",
        "Welch's test",
        f"{T}; var_equal = FALSE",
        inputs.welch_tests,
        10_000,
        by_row(ORACLE, lambda x1, x2, *rest: two_groups.welch(x1 - x2, *rest, 0, reach=5, step=0.04)),
    ),
    *family(
        "estimate",
        "Estimate and SE",
        "H0: theta = 0 vs H1: theta ~ normal(0, 1)",
        inputs.estimates,
        100_000,
        by_row(QUADRATURE, references.normal),
    ),
    *family(
        "proportion",
        "Proportion",
        "H0: p = 0.5 vs H1: p != 0.5",
        inputs.proportions,
        100_000,
        EXACT_PEER,
        pingouin_loop("successes, n", "pg.bayesfactor_binom(successes, n)"),
    ),
    *family(
        "two-proportions",
        "Two proportions",
        "H0: p1 = p2 vs H1: p1 != p2",
        inputs.two(inputs.proportions),
        10_000,
        by_row(ORACLE, lambda *row: two_groups.proportions(*row, 0)),
    ),
    *family(
        "rate",
        "Rate",
        "H0: lambda = 1 vs H1: lambda != 1",
        inputs.rates,
        100_000,
        by_row(ORACLE, lambda *row: two_groups.one_rate(*row, 0)),
    ),
    *family(
        "two-rates",
        "Two rates",
        "H0: lambda1 = lambda2 vs H1: lambda1 != lambda2",
        inputs.two(inputs.rates),
        100_000,
        by_row(ORACLE, lambda *row: two_groups.two_rates(*row, 0)),
    ),
    *family(
        "variances",
        "Two variances",
        "H0: var1 = var2 vs H1: var1 != var2",
        inputs.variances,
        100_000,
        by_row(ORACLE, lambda *row: two_groups.variances(*row, 0)),
    ),
    *family(
        "pearson",
        "Pearson's r",
        RHO,
        inputs.correlations,
        100_000,
        EXACT_PEER,
        pingouin_loop("r, n", "pg.bayesfactor_pearson(r, n)", 5_000),
    ),
    *family(
        "r2",
        "R²",
        "H0: beta = 0 vs H1: beta != 0",
        inputs.regressions,
        100_000,
        by_row(QUADRATURE, references.regression),
        r_loop("linearReg.R2stat", "R2, n, predictors", "linearReg.R2stat(n, predictors, R2)$bf"),
    ),
    replace(
        TABLES,
        name="table",
        label="2 × 2 table",
        draw=drawn(inputs.tables, 1),
        given=None,
        spec=lambda d: "H0: independent vs H1: associated; table = rbind(c({}, {}), c({}, {}))".format(
            *(x[0] for x in d.values())
        ),
    ),
    TABLES,
    *sizes(
        "meta",
        "Common effect",
        lambda d: (
            f"{T}; meta(t = c{tuple(d['t'].tolist())}, n = c{tuple(d['n'].tolist())}); heterogeneity = FALSE"
        ),
        {"5 studies": drawn(inputs.studies, 5), "200 studies": drawn(inputs.studies, 200)},
        (Peer("BayesFactor", "meta.ttestBF", "meta.ttestBF(t, n)@bayesFactor$bf"),),
        Truth(QUADRATURE, lambda d: references.t_test(d["t"], d["n"])),
        given=None,
    ),
    batch(
        "informed",
        "Informed prior",
        f"{ONE_SIDED}; prior: delta ~ student_t(3, 0.35, 0.102)",
        inputs.t_tests,
        100_000,
        by_row(QUADRATURE, partial(references.t_test, regions=[(0, np.inf)], prior=stats.t(3, 0.35, 0.102))),
        targets={"api": None},
    ),
    batch(
        "interval",
        "Interval null",
        "H0: -0.1 < delta < 0.1 vs H1: otherwise",
        inputs.t_tests,
        100_000,
        by_row(QUADRATURE, references.interval_null),
        r_loop(
            "ttest.tstat",
            "t, n",
            "ttest.tstat(t, n, nullInterval = c(-0.1, 0.1), complement = TRUE)$bf"
            " - ttest.tstat(t, n, nullInterval = c(-0.1, 0.1))$bf",
            50,
        ),
        targets={"api": 2},
    ),
    batch(
        "credible",
        "Credible intervals",
        T,
        inputs.t_tests,
        100_000,
        by_row(QUADRATURE, references.upper_limit),
        r_loop(
            "ttestBF, 10,000 draws",
            "t, n",
            "quantile(ttestBF(c(scale(rnorm(n))) + t / sqrt(n),"
            " posterior = TRUE, iterations = 10000)[, 'delta'], 0.975)",
            5,
        ),
        read="statistics['upper']",
        targets={"api": 2},
    ),
    batch(
        "prepared",
        "Prepared t test in a loop",
        T,
        inputs.t_tests,
        1_000,
        T_TRUTH,
        T_PEERS[0],
        loop="t=t, n=n for t, n in zip(d['t'].tolist(), d['n'].tolist())",
        targets={"api": 1},
    ),
    Job(
        "prepared-data",
        "Prepared t test in a loop, 200 samples",
        f"{T}; y ~ 1",
        drawn(inputs.sample, 200 * 30),
        (
            Peer(
                "pingouin",
                "ttest",
                "[pg.ttest(x, 0)['BF10'].iloc[0] for x in y.reshape(200, -1)]",
                same=False,
            ),
        ),
        Truth(QUADRATURE, lambda d: references.one_sample(d["y"][:30])),
        loop="data={'y': y} for y in d['y'].reshape(200, -1)",
        targets={"api": 2},
    ),
    batch("million", "t test", T, inputs.t_tests, 1_000_000, T_TRUTH, T_PEERS[0], targets={"api": 30}),
    Job(
        "t-warm",
        "t test, beside R alone",
        inline(T),
        drawn(inputs.t_tests, 1),
        T_PEERS[1:],
        T_TRUTH,
        None,
        targets=dict.fromkeys(("api", "html", "md", "tex", "docx"), 2),
    ),
    Job(
        "start",
        "The README's z test",
        inline("H0: mu = 0 vs H1: mu != 0; sigma2 = 1"),
        lambda rng: {"xbar": np.array([1]), "n": np.array([5])},
        (yardstick(1),),
        None,
        None,
        targets={"text": 3},
    ),
    Job(
        "sweep",
        "t test, sweep of 100,000 rows",
        f"{T}; t = seq(0.005, 5, by = 0.005); n = 10:109",
        lambda rng: {"t": np.arange(1, 1001).repeat(100) / 200, "n": np.tile(np.arange(10, 110), 1000)},
        T_PEERS[:1],
        T_TRUTH,
        None,
        targets={"api": 30, "csv": 2, "json": 2},
    ),
    Job(
        "fifty",
        "50 t tests in one report",
        lambda d: "\n".join(
            f'test "{k}"\n{T}; t = {t}; n = {n}' for k, (t, n) in enumerate(zip(*d.values(), strict=True))
        ),
        drawn(inputs.t_tests, 50),
        T_PEERS[1:],
        None,
        None,
        targets={"text": 2, "html": None, "md": None, "tex": None, "docx": None},
    ),
]
