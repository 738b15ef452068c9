"""Meta-analysis and rank tests. Other tools sample these models, so a dense grid stands in for them."""

from benchmarks import inputs
from benchmarks.job import Job, Peer
from benchmarks.jobs.common import EXACT_PEER, NO_TARGETS, OWN_ESTIMATE, T, drawn

_META, _RANKS = f"{T}; meta(estimate = y, se = se)", f"{T}; rank(y) ~ g"
_BIASED = "(g := meta.Grid(effects=241, taus=120)).effect(np.logaddexp(g.normal(y, se), g.biased(y, se)))"
_RMA = (Peer("metafor", "*rma*", "rma(y, sei = se)$b", same=False),)

STUDIES = [
    *(
        Job(
            name,
            f"Averaged meta-analysis, {count:,} studies",
            _META,
            drawn(inputs.effects, count),
            _RMA,
            OWN_ESTIMATE,
            read="error",
            targets=NO_TARGETS,
        )
        for name, count in [("averaged", 20), ("averaged-medium", 100), ("averaged-large", 1000)]
    ),
    Job(
        "bias",
        "Publication bias, 12 studies",
        f"{_META}; bias = TRUE",
        drawn(inputs.effects, 12),
        (Peer("grid", "in NumPy", _BIASED),),
        EXACT_PEER,
        targets={"api": None},
    ),
]
RANKS = [
    Job(
        "ranks",
        "Mann–Whitney, 100 rows",
        _RANKS,
        drawn(inputs.shifted, 100),
        (Peer("grid", "in NumPy", "ranks.log_bayes_factor(y[g == 0], y[g == 1])"),),
        EXACT_PEER,
        targets={"api": 100},
    ),
    Job(
        "ranks-by",
        "Signed ranks by 200 groups",
        f"{T}; rank(y) ~ 1; by = site",
        drawn(inputs.groups, 200),
        (),
        OWN_ESTIMATE,
        read="error",
        targets=NO_TARGETS,
    ),
    Job(
        "ranks-large",
        "Mann–Whitney, 1,000,000 rows",
        _RANKS,
        drawn(inputs.shifted, 10**6),
        (Peer("SciPy", "*mannwhitneyu*", "stats.mannwhitneyu(y[g == 0], y[g == 1]).statistic", same=False),),
        OWN_ESTIMATE,
        read="error",
        targets={"api": 0.1},
    ),
]
