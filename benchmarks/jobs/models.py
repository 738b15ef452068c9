"""Formulas and order constraints."""

import numpy as np

from benchmarks import inputs, references
from benchmarks.job import Job, Peer, Truth
from benchmarks.jobs.common import NO_TARGETS, ORACLE, OWN_ESTIMATE, QUADRATURE, drawn, sizes
from tests.oracles import linear, order

SLOPES = "y ~ a * b * c + ((a + b + c)^2 | id)"
ONE_MODEL = Peer(
    "BayesFactor",
    "*lmBF, one model, 20 subjects*",
    "lmBF(y ~ a * b * c + id + (a + b + c)^2:id, d, whichRandom = 'id')@bayesFactor$bf",
    rows=160,
    times=1,
    same=False,
)
LMER = Peer(
    "lme4",
    "*lmer, one model*",
    "{ u <- 2 * (a == 'a0') - 1; v <- 2 * (b == 'b0') - 1;"
    " logLik(lmer(y ~ u * v + (u * v || s) + (u * v || i), data.frame(y, u, v, s, i))) }",
    same=False,
)
FOUR_WAY = Peer(
    "BayesFactor",
    "*anovaBF, four factors*",
    "length(anovaBF(y ~ a * b * c * d, data.frame(y, a, b, c, d)))",
    same=False,
)
LOOP = Peer(
    "BayesFactor", "anovaBF", "length(anovaBF(y ~ a * b, data.frame(y, a, b)))", times=2000, same=False
)
SUBSETS = "regressionBF(y ~ ., d[1:11])"
SEARCH = (
    "bas.lm(y ~ ., d, prior = 'ZS-null', alpha = nrow(d) / 8, modelprior = uniform(), method = 'MCMC',"
    " n.models = 2e5, MCMC.iterations = 2e5, renormalize = FALSE)$probne0.MCMC[-1]"
)
ORDER = (
    "{ bf <- anovaBF(y ~ a, d); draws <- posterior(bf, iterations = 10000);"
    " bf@bayesFactor$bf + log(6 * mean(draws[, 2] < draws[, 3] & draws[, 3] < draws[, 4])) }"
)


def model(call, name):
    """BayesFactor computes every model; its answer is the one with this name."""
    return (Peer("BayesFactor", call.split("(")[0], f"{call}@bayesFactor['{name}', 'bf']"),)


def contrast(name, label, spec, draw, fit):
    """Our whole call, against the draws alone from a model that is already fitted."""
    draws = "posterior(fit, iterations = 10000)[1]"
    peer = Peer("BayesFactor", "*posterior, 10,000 draws*", draws, same=False, prepared=f"fit <- {fit}")
    return Job(name, label, spec, draw, (peer,), OWN_ESTIMATE, read="error", targets={"api": 10})


def repeated(name, subjects, missing, *peers, targets=None):
    label = f"2 × 2 × 2 with random slopes, {subjects:,} subjects" + (", 5% missing" if missing else "")
    draw = drawn(inputs.factorial, (2, 2, 2), subjects, missing, subjects=True)
    return Job(name, label, SLOPES, draw, peers, OWN_ESTIMATE, read="error", targets=targets or {"api": None})


MODELS = [
    Job(
        "toothgrowth",
        "ToothGrowth",
        "len ~ supp * factor(dose)",
        drawn(inputs.example, "toothgrowth"),
        model("anovaBF(len ~ supp * dose, transform(d, dose = factor(dose)))", "supp + dose + supp:dose"),
        Truth(
            "stored",
            lambda d: references.stored(
                "models.jsonl", "len ~ supp*factor(dose)", "0/log_bf/supp + dose + supp:dose"
            ),
        ),
        read="log_bf.matrix[0, -1]",
        targets={"api": 20, "text": 2, "html": None},
    ),
    *(
        Job(
            name,
            f"2 × 3 × 2 × 2, 166 models, {name}",
            "y ~ a * b * c * d",
            drawn(inputs.factorial, (2, 3, 2, 2), 10, missing),
            model("anovaBF(y ~ a * b * c * d, data.frame(y, a, b, c, d))", "a + b"),
            Truth(ORACLE, lambda d: linear.log_bf(d, ["a", "b"])),
            read="log_bf['a + b']",
            targets={"api": target, "text": 2, "html": None},
        )
        for name, missing, target in (("balanced", 0, 100), ("unbalanced", 0.1, 100))
    ),
    Job(
        "anova-large",
        "2 × 3 × 2 ANOVA, 1,000,000 rows of CSV",
        "y ~ a * b * c",
        drawn(inputs.factorial, (2, 3, 2), 83_334),
        (Peer("polars", "*read_csv*", "len(pl.read_csv(file))", same=False),),
        Truth(QUADRATURE, lambda d: references.two_samples(d["y"], d["a"] == "a0")),
        "csv",
        "log_bf['a']",
        {"api": 1 / 1.5, "text": 1 / 1.5, "html": None},
    ),
    Job(
        "subsets",
        "All subsets of 10 predictors",
        "y ~ .",
        drawn(inputs.predictors, (200, 10)),
        (Peer("BayesFactor", "regressionBF", f"tail({SUBSETS}@bayesFactor$bf, 1)"),),
        Truth(QUADRATURE, references.full_regression),
        read="log_bf.matrix[0, -1]",
        targets={"api": 500, "text": 2, "html": None},
    ),
    Job(
        "subsets-large",
        "All subsets of 20 predictors",
        "y ~ .",
        drawn(inputs.predictors, (200, 20)),
        (Peer("BayesFactor", "*regressionBF, 10 predictors*", f"length({SUBSETS})", same=False),),
        Truth(QUADRATURE, references.full_regression),
        read="log_bf.matrix[0, -1]",
        targets={"api": 1, "text": 1, "html": None},
    ),
    Job(
        "search",
        "Search among 25 predictors",
        "y ~ .",
        drawn(inputs.predictors, (150, 25)),
        (Peer("BAS", "bas.lm", SEARCH),),
        Truth("peer"),
        read="tables['effects']['posterior']",
        targets={"api": 2},
    ),
    contrast(
        "contrast",
        "A contrast in ToothGrowth",
        "len ~ supp * factor(dose); contrast = mu[OJ, 0.5] - mu[VC, 0.5]",
        drawn(inputs.example, "toothgrowth"),
        "lmBF(len ~ supp * dose, transform(d, dose = factor(dose)))",
    ),
    contrast(
        "contrast-covariate",
        "A contrast beside a covariate, 60 rows",
        "VitC ~ Date + HeadWt; contrast = (mu[d16] + mu[d20]) / 2 - mu[d21]",
        drawn(inputs.example, "cabbages"),
        "lmBF(VitC ~ Date + HeadWt, d)",
    ),
    contrast(
        "contrast-mixed",
        "A contrast in a 2 × 3 with random slopes, 30 subjects",
        "y ~ a * b + (a + b | id); contrast = mu[b2] - mu[b0]",
        drawn(inputs.factorial, (2, 3), 30, subjects=True),
        "lmBF(y ~ a * b + id + a:id + b:id, d, whichRandom = 'id')",
    ),
    Job(
        "mixed",
        "2 × 2 with random intercepts, 20 subjects",
        "y ~ a * b + (1 | id); slopes = FALSE; rscale_random = 1",  # the model of BayesFactor
        drawn(inputs.factorial, (2, 2), 20, subjects=True),
        model("anovaBF(y ~ a * b + id, d, whichRandom = 'id')", "a + id"),
        Truth(
            ORACLE,
            lambda d: linear.log_bf(d, ["a", "id"], ["id"]) - linear.log_bf(d, ["id"], ["id"]),
        ),
        read="log_bf['a']",
    ),
    *(
        Job(
            name,
            f"2 × 2 with slopes for {subjects} subjects and 80 items, 5% missing"
            + ", strong effects" * bool(effects[2]),
            "y ~ a * b + (a * b | s) + (a * b | i)",
            drawn(inputs.crossed, subjects, 80, effects),
            peers,
            OWN_ESTIMATE,
            read="error",
            targets={"api": None, "html": 2 if peers else None},
        )
        for name, subjects, effects, peers in (
            ("crossed", 60, (0.3, 0.1, 0), (LMER,)),
            ("crossed-strong", 60, (0.8, 0.6, 0.5), (LMER,)),
            ("crossed-large", 600, (0.3, 0.1, 0), ()),
        )
    ),
    *(
        Job(
            name,
            f"2,000 responses on an unbalanced 2 × {levels}",
            f"cbind({', '.join(f'y{k}' for k in range(2000))}) ~ a * b",
            drawn(inputs.responses, 2000, (2, levels)),
            (LOOP,),
            OWN_ESTIMATE,
            read="error",
            targets={"api": 100, "html": 100},
        )
        for name, levels in (("responses", 2), ("responses-wider", 3))
    ),
    *(
        Job(name, label, spec, draw, (FOUR_WAY,), OWN_ESTIMATE, read="error", targets={"api": 1})
        for name, label, spec, draw in (
            (
                "five",
                "Five factors, one row missing",
                "y ~ a * b * c * d * e",
                drawn(inputs.factorial, (2,) * 5, 3, 1 / 96),
            ),
            (
                "five-mixed",
                "Four within factors, and groups of 19 and 21",
                "y ~ group * a * b * c * d + ((a + b + c + d)^3 | id)",
                inputs.split_plot,
            ),
        )
    ),
    repeated("slopes", 240, 0, ONE_MODEL, targets={"api": 1, "text": 1, "html": None}),
    repeated("slopes-large", 2_400, 0),
    repeated("slopes-missing", 240, 0.05),
    repeated("slopes-missing-large", 2_400, 0.05),
    *sizes(
        "order",
        "Order of three means",
        "y ~ a; H0: mu[a0] = mu[a1] = mu[a2] vs H1: mu[a0] < mu[a1] < mu[a2]",
        {"60 rows": drawn(inputs.trend, 20), "30,000 rows": drawn(inputs.trend, 10_000)},
        (Peer("BayesFactor", "posterior, 10,000 draws", ORDER),),
        Truth(ORACLE, lambda d: order.log_bf_chain(d["y"], np.unique(d["a"], return_inverse=True)[1])),
    ),
    Job(
        "order-long",
        "Order of twelve means, and otherwise",
        lambda d: f"y ~ a; H0: {' < '.join(f'mu[{a}]' for a in np.unique(d['a']))} vs H1: otherwise",
        drawn(inputs.trend, 20, 12),
        (),
        OWN_ESTIMATE,
        read="error",
        targets=NO_TARGETS,
    ),
    Job(
        "by-anova",
        "2 × 3 ANOVA by 1,000 groups",
        "y ~ a * b; by = site",
        drawn(inputs.sites, 1_000),
        (
            Peer(
                "BayesFactor",
                "anovaBF",
                "sapply(split(d, site), function(x) anovaBF(y ~ a * b, x)@bayesFactor['a + b', 'bf'])",
                rows=600,
            ),
        ),
        Truth(ORACLE, lambda d: linear.log_bf({name: x[:60] for name, x in d.items()}, ["a", "b"])),
        read="log_bf['a + b']",
        targets={"api": 2, "docx": 2, "json": 2},
    ),
]
