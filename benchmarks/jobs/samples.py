"""Tests from raw data and large files."""

from dataclasses import replace

from scipy import stats

from benchmarks import inputs, references
from benchmarks.job import Job, Peer, Truth
from benchmarks.jobs.common import (
    EXACT_PEER,
    NO_TARGETS,
    ORACLE,
    OWN_ESTIMATE,
    PINGOUIN_T,
    QUADRATURE,
    TAU,
    T,
    drawn,
    sizes,
)
from tests.oracles import rivals, two_groups

RIVALS = Job(
    "rivals",
    "Gamma or Weibull, 50 rows",
    "H0: y ~ gamma vs H1: y ~ weibull",
    drawn(inputs.skewed, 50),
    (Peer("SciPy", "*fit*", "[stats.gamma.fit(y, floc=0), stats.weibull_min.fit(y, floc=0)]", same=False),),
    Truth(ORACLE, lambda d: rivals.precise("weibull", d["y"]) - rivals.precise("gamma", d["y"])),
    targets=NO_TARGETS,
)
# Data steps, and the same in polars.
AVERAGED = ".group_by('id', 'cond').agg(pl.col.rt.log().mean())"
PIPELINES = [
    (
        "steps",
        "Filter, average",
        "filter(correct == 1 & rt >= 200)",
        ".filter(pl.col.correct == 1, pl.col.rt >= 200)",
    ),
    (
        "trim",
        "Trim by subject, average",
        "filter(correct == 1); filter(abs(rt - mean(rt)) < 2.5 * sd(rt), .by = id)",
        ".filter(pl.col.correct == 1)"
        ".filter((pl.col.rt - pl.col.rt.mean().over('id')).abs() < 2.5 * pl.col.rt.std().over('id'))",
    ),
]

SAMPLES = [
    *sizes(
        "kendall",
        "Kendall's tau",
        f"{TAU}; ~ y + x0",
        {
            "50 rows": drawn(inputs.predictors, (50, 1)),
            "1,000,000 rows": drawn(inputs.predictors, (10**6, 1)),
        },
        (Peer("SciPy", "*kendalltau*", "stats.kendalltau(y, x0).statistic", same=False),),
        Truth(ORACLE, lambda d: two_groups.kendall(stats.kendalltau(*d.values()).statistic, len(d["y"]), 0)),
        targets=NO_TARGETS,
    ),
    *sizes(
        "matrix",
        "Correlation matrix",
        lambda d: f"~ {' + '.join(d)}; family = gaussian",  # as pingouin assumes
        {"100 × 5": drawn(inputs.predictors, (100, 4)), "200 × 200": drawn(inputs.predictors, (200, 199))},
        (
            Peer(
                "pingouin",
                "bayesfactor_pearson",
                "np.log([pg.bayesfactor_pearson(r, n) for n in [len(d)] for r in"
                " np.corrcoef(d.T)[np.triu_indices(d.shape[1], 1)].tolist()])",
            ),
        ),
        EXACT_PEER,
    ),
    RIVALS,
    replace(
        RIVALS,
        name="rivals-large",
        label="Gamma or Weibull, 100,000 rows",
        draw=drawn(inputs.skewed, 100_000),
        truth=OWN_ESTIMATE,
        read="error",
    ),
    Job(
        "by",
        "t test by 10,000 groups",
        f"{T}; y ~ 1; by = site",
        drawn(inputs.groups, 10_000),
        (
            Peer(
                "pingouin",
                "bayesfactor_ttest",
                f"np.log([{PINGOUIN_T} for t, n in ((mean / sem, n) for mean, sem, n in"
                " d.groupby('site').y.agg(['mean', 'sem', 'size']).itertuples(False))])",
            ),
        ),
        Truth(QUADRATURE, lambda d: references.one_sample(d["y"][d["site"] == "s0000"])),
    ),
    *sizes(
        "monitor",
        "Sequential t test",
        f"{T}; y ~ 1; sequential = TRUE",
        {"10,000 rows": drawn(inputs.sample, 10_000), "100,000 rows": drawn(inputs.sample, 100_000)},
        (
            Peer(
                "pingouin",
                "bayesfactor_ttest",
                f"[{PINGOUIN_T} for n, t in enumerate(d.y.expanding().mean() / d.y.expanding().sem(), 1)]",
                1_000,
                same=False,
            ),
        ),
        Truth(QUADRATURE, lambda d: references.one_sample(d["y"])),
        read="tables['sequential']['log_bf:H1'][-1]",
    ),
    *(
        Job(
            kind,
            f"Two-sample t test, 10,000,000 rows of {label}",
            f"{T}; y ~ g",
            drawn(inputs.wide, 10**7),
            (Peer("polars", f"*read_{kind}*", f"len(pl.read_{kind}(file, columns=['g', 'y']))", same=False),),
            Truth(QUADRATURE, lambda d: references.two_samples(d["y"], d["g"] == "g0")),
            kind,
            targets={"api": 1 / 1.5, "text": 1 / 1.5},
        )
        for kind, label in (("csv", "CSV"), ("parquet", "Parquet"))
    ),
    *(
        Job(
            f"{name}-{kind}",
            f"{what} and test, 10,000,000 trials {label}",
            f"{steps}; summarise(logrt = mean(log(rt)), .by = c(id, cond))\n{T}; logrt ~ cond; paired = id",
            drawn(inputs.trials, 10**7),
            (Peer("polars", "*the same query*", f"len({scan}{query}{AVERAGED}.collect())", same=False),),
            None,
            kind,
            targets=dict.fromkeys(["api"] if kind == "frame" else ["api", "text"], 1 / 1.5),
        )
        for name, what, steps, query in PIPELINES
        for kind, label, scan in (
            ("csv", "of CSV", "pl.scan_csv(file)"),
            ("parquet", "of Parquet", "pl.scan_parquet(file)"),
            ("frame", "in a polars frame", "d.lazy()"),
        )
    ),
]
