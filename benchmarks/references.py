"""Right answers where tests/oracles has none, from the definitions of the models by SciPy."""

import json

import numpy as np
from scipy import integrate, optimize, special, stats

import bayesdsl
from benchmarks.inputs import ROOT
from tests.oracles import outliers

CAUCHY = stats.cauchy(0, np.sqrt(0.5))


def _area(f, low, high):
    return integrate.quad(f, low, high, epsabs=0, epsrel=1e-11, limit=200)[0] if low < high else 0


def _delta(t, n, df):
    """The likelihood ratio of delta in studies with these t values, and the range where it matters."""
    t, n, df = np.atleast_1d(t, n, df)
    centre, width = (t @ np.sqrt(n)) / n.sum(), np.sqrt((1 + np.mean(t * t / df)) / n.sum())

    # Given s = sd / sigma, t s is normal about delta sqrt(n). SciPy's noncentral t overflows in the tails.
    s = np.exp(np.linspace(-16, 10, 200)[:, None] / np.sqrt(df))
    weight = s**2 * stats.chi.pdf(s * np.sqrt(df), df)

    def density(delta):
        return (weight * np.exp(-((t * s - delta * np.sqrt(n)) ** 2) / 2)).sum(axis=0)

    def ratio(delta):
        return np.prod(density(delta) / density(0))

    return ratio, min(centre, 0) - 9 * width, max(centre, 0) + 9 * width


def t_test(t, n, df=None, regions=((-np.inf, np.inf),), prior=CAUCHY):
    """ln BF of the prior, cut to the regions, against delta = 0."""
    ratio, first, last = _delta(t, n, n - 1 if df is None else df)
    area = sum(_area(lambda x: ratio(x) * prior.pdf(x), max(a, first), min(b, last)) for a, b in regions)
    return np.log(area / sum(prior.cdf(b) - prior.cdf(a) for a, b in regions))


def interval_null(t, n):
    return t_test(t, n, regions=[(-np.inf, -0.1), (0.1, np.inf)]) - t_test(t, n, regions=[(-0.1, 0.1)])


def upper_limit(t, n):
    """The 97.5% quantile of delta."""
    ratio, first, last = _delta(t, n, n - 1)
    tail = 0.025 * np.exp(t_test(t, n))
    return optimize.brentq(lambda q: _area(lambda x: ratio(x) * CAUCHY.pdf(x), q, last) - tail, first, last)


def one_sample(y):
    return t_test(stats.ttest_1samp(y, 0).statistic, len(y))


def two_samples(y, first):
    """As a regression on the group, which stays accurate with millions of rows."""
    scale = np.sqrt(0.5 * first.var())
    return regression(np.corrcoef(first, y)[0, 1] ** 2, len(first), 1, scale)


def normal(estimate, se):
    """ln BF of a standard normal prior against 0."""
    return stats.norm.logpdf(estimate, 0, np.hypot(1, se)) - stats.norm.logpdf(estimate, 0, se)


def regression(R2, n, predictors, scale=2**0.5 / 4):
    """Zellner and Siow's ln BF, on a grid over ln g."""
    u = np.arange(-15, 80, 0.02)
    g = np.exp(u)
    fit = -predictors * np.log1p(g) - (n - 1) * np.log1p(-R2 * g / (1 + g))
    return special.logsumexp(fit / 2 + stats.invgamma.logpdf(g, 0.5, scale=n * scale**2 / 2) + u, b=0.02)


def full_regression(d):
    y, *x = d.values()
    residual = np.linalg.lstsq(np.column_stack([np.ones(len(y)), *x]), y)[1][0]
    return regression(1 - residual / (len(y) * y.var()), len(y), len(x))


def stored(file, spec, key):
    cases = map(json.loads, (ROOT / "tests" / "cases" / file).read_text(encoding="utf-8").splitlines())
    return next(case["expect"][key] for case in cases if case["spec"].startswith(spec))


def outlying(spec, d):
    """The oracle's ln BF for the first rows, given the rows that bayesdsl sets aside."""
    kept = ~bayesdsl.run(spec, data=d).analyses[0].statistics["set_aside"].astype(bool)
    values = np.column_stack(list(d.values())).astype(float)
    ones = np.ones((len(values), 1))
    y, x = (values[:, :1], np.hstack([ones, values[:, 1:]])) if "~" in spec else (values, ones)
    errors = y - x @ np.linalg.lstsq(x[kept], y[kept])[0]
    h, distance = (np.diag(z[:3] @ np.linalg.solve(z[kept].T @ z[kept], z[:3].T)) for z in (x, errors))
    p, nu, tail = y.shape[1], int(kept.sum()) - x.shape[1], -np.expm1(np.log(0.95) / len(y))
    k = stats.chi2.isf(tail, p)
    odds = outliers.log_odds_by_series if nu < 200 else outliers.log_odds_by_line
    return [odds(p, nu, *row, k) - special.logit(tail) for row in zip(h, distance, strict=True)]


def power(n):
    """The chance that BF10 reaches 10, with n in each of two groups and delta = 0.5."""
    df, shift = 2 * n - 2, 0.5 * np.sqrt(n / 2)
    critical = optimize.brentq(lambda t: t_test(t, n / 2, df) - np.log(10), 2, 5)
    return stats.nct.sf(critical, df, shift) + stats.nct.sf(critical, df, -shift)
