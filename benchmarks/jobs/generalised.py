"""Generalised models. Stan's priors are not ours, so its Bayes factors are timed but not compared."""

import numpy as np

from benchmarks import inputs
from benchmarks.job import Job, Peer, Truth
from benchmarks.jobs.common import OWN_ESTIMATE, drawn


def _subjects(rng, count):
    """Six binary outcomes of each."""
    subject, x = np.arange(count).repeat(6), rng.standard_normal(6 * count)
    return {"y": 1 * (rng.logistic(size=len(x)) < rng.normal(0, 1.5, count)[subject]), "x": x, "id": subject}


def _cells(rng, rows):
    a, b = rng.integers(3, size=(2, rows))
    return {"y": 1 * (rng.logistic(size=rows) < 0.01 * a), "a": a, "b": b}


def _predictors(rng, rows, count):
    x = rng.standard_normal((count, rows)) + rng.standard_normal(rows) / 2
    eta = np.array([0.8, 0.5, -0.4, 0.3, 0.2]) @ x[:5] - 0.7
    return {"y": 1 * (rng.logistic(size=rows) < eta), **{f"x{place}": each for place, each in enumerate(x)}}


def _stan(null, full):
    """Two models, which Stan samples at its defaults: four chains of 2,000."""
    fit = "stan_glmer" if "|" in full else "stan_glm"
    log_marginal = (
        f"function(f) bridge_sampler(do.call({fit}, list(f, data = d, family = binomial, refresh = 0, "
        "diagnostic_file = tempfile(fileext = '.csv'))), silent = TRUE)$logml"
    )
    code = f"diff(sapply(c({null}, {full}), {log_marginal}))"
    return Peer("rstanarm", "with bridgesampling", code, same=False)


def _pair(name, label, data, null, full, stored, target):
    spec, peer = f"H0: {null} vs H1: {full}; family = binomial", _stan(null, full)
    truth = Truth("stored", lambda _: stored)
    return Job(
        name, label, spec, drawn(inputs.example, data), (peer,), truth, targets={"api": target, "text": None}
    )


def _alone(name, label, spec, draw, peers=(), target=None):
    return Job(name, label, spec, draw, peers, OWN_ESTIMATE, read="error", targets={"api": target})


_HERDS, _CROSSED = "cbind(incidence, size - incidence) ~ (1 | herd)", "y ~ (cond | id) + (cond | item)"
_FIVE = "y ~ x0 + x1 + x2 + x3 + x4"
_BAS = (
    "bas.glm(y ~ ., data = d, family = binomial(), method = 'BAS', n.models = 2^15, modelprior = uniform())"
)

GENERALISED = [
    _pair(
        "logistic", "Logistic, 189 rows", "birthwt", "low ~ 1", "low ~ smoke + race + lwt + age", 2.67063, 100
    ),
    _alone(
        "logistic-small",
        "Logistic, 5 predictors, 50 rows",
        f"H0: y ~ 1 vs H1: {_FIVE}",
        drawn(_predictors, 50, 5),
        (_stan("y ~ 1", _FIVE),),
        100,
    ),
    _pair("herds", "Binomial, 15 herds", "cbpp", _HERDS, f"{_HERDS} + factor(period)", 7.51175, 30),
    _pair(
        "crossed-binary",
        "Binary, 40 subjects by 24 items",
        "crossed",
        _CROSSED,
        f"{_CROSSED} + cond",
        4.936,
        30,
    ),
    _alone(
        "logistic-subsets",
        "Logistic, all subsets of 15 predictors, 500 rows",
        "y ~ .",
        drawn(_predictors, 500, 15),
        (Peer("BAS", "bas.glm", f"{_BAS}$probne0", same=False),),
        2,
    ),
    _alone(
        "logistic-cells",
        "Logistic, two factors, 1,000,000 rows",
        "y ~ factor(a) * factor(b)",
        drawn(_cells, 10**6),
    ),
    *(
        _alone(
            name, f"Binary, {count:,} subjects", "y ~ x + (1 | id); slopes = FALSE", drawn(_subjects, count)
        )
        for name, count in [("binary-subjects", 2000), ("binary-subjects-large", 20_000)]
    ),
]
