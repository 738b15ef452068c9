"""The numbers that each figure draws, against closed forms, the raw data, or the report's own tables."""

import numpy as np
import pytest
from scipy import stats

import bayesdsl
from tests.report.figures import figures

KNOWN = "H0: mu = 0 vs H1: mu != 0; sigma = 1"
RANDOM = np.random.default_rng(0)
X, Z = RANDOM.normal(size=(2, 36))
GROUP, SECOND = np.repeat(list("abc"), 12), np.tile(list("uv"), 18)
Y = 0.6 * X + np.repeat([0, 0.5, 1.5], 12) + RANDOM.normal(size=36)
DATA = {"y": Y, "x": X, "z": Z, "g": GROUP, "h": SECOND}


def drawn(spec, data=None):
    report = bayesdsl.run(spec, data=data)
    return figures(report), report.analyses[0]


def normal_bf(n, mean, width=1):
    return stats.norm.pdf(mean, 0, np.sqrt(width**2 + 1 / n)) / stats.norm.pdf(mean, 0, n**-0.5)


def normal_posterior(n, mean):
    return stats.norm(mean * n / (n + 1), (n + 1) ** -0.5)


def assert_follows(figure, line, function, within=0.02):
    """A curve's y is this function of its x, as nearly as a steep line can be read."""
    expected = function(line[:, 0])
    assert line[:, 1] == pytest.approx(
        expected, abs=0 if figure.y.log else within * np.ptp(expected), rel=within
    )


def test_density_and_robustness():
    found, _ = drawn(f"{KNOWN}; n = 12; xbar = 0.8")
    density, posterior = found["density"], normal_posterior(12, 0.8)
    assert_follows(density, density.lines[0], posterior.pdf)
    assert_follows(density, density.lines[1], stats.norm.pdf)
    shaded = density.areas[0][0, :, 0]
    density.x.assert_shows([shaded.min(), shaded.max()], posterior.interval(0.95))
    density.assert_shows(density.rules[0], x=[0, 0])
    widths = found["robustness"]
    assert_follows(widths, widths.lines[0], lambda width: normal_bf(12, 0.8, width))
    widths.assert_shows(np.vstack(widths.points), [1, 0.5, 2], normal_bf(12, 0.8, np.array([1, 0.5, 2])))
    band = widths.areas[0][0, :, 1]
    widths.y.assert_shows([band.min(), band.max()], [10**-0.5, 10**0.5])


def test_a_sweep():
    means = np.array([0, 0.25, 0.5, 0.75, 1])
    found, _ = drawn(f"{KNOWN}; n = c(5, 20); xbar = seq(0, 1, by = 0.25)")
    for at, n in enumerate((5, 20)):
        found["sweep"].assert_shows(found["sweep"].lines[at], means, normal_bf(n, means))
        found["posterior"].assert_shows(found["posterior"].lines[at], means, 1 / (1 + normal_bf(n, means)))


def test_groups():
    found, _ = drawn(f"{KNOWN}; y ~ 1; by = g", DATA)
    means, forest, rows = Y.reshape(3, 12).mean(axis=1), found["forest"], found["rows"]
    assert forest.y.labels == rows.y.labels == ["a", "b", "c"]
    forest.assert_shows(forest.points[0], normal_posterior(12, means).median(), [0, 1, 2])
    forest.assert_shows(forest.intervals[0], np.transpose(normal_posterior(12, means).interval(0.95)))
    rows.assert_shows(rows.points[0], normal_bf(12, means), [0, 1, 2])


def test_many_results_are_ranked():
    means = RANDOM.uniform(-1, 1, 50)
    report = bayesdsl.run(
        KNOWN, cases={"study": [f"s{at}" for at in range(50)], "xbar": means, "n": [9] * 50}
    )
    ranked = figures(report)["ranked"]
    ranked.assert_shows(ranked.lines[0], np.arange(1, 51), np.sort(normal_bf(9, means)))


def test_sequences_and_observations():
    found, _ = drawn(f"{KNOWN}; y ~ 1; sequential = TRUE", DATA)
    steps, seen, n = found["sequential"], found["observations"], np.arange(1, 37)
    steps.assert_shows(steps.lines[0], n, normal_bf(n, Y.cumsum() / n))
    seen.assert_shows(seen.points[0], y=np.sort(Y))
    seen.assert_shows(seen.intervals[0][0], y=np.quantile(Y, [0.25, 0.75]))
    seen.assert_shows(seen.points[1], y=[np.median(Y)])
    several = drawn(f"{KNOWN}; y ~ 1; sequential = TRUE; by = g", DATA)[0]["sequences"]
    several.assert_shows(several.lines[2], n[:12], normal_bf(n[:12], Y[24:].cumsum() / n[:12]))


def test_correlations():
    scatter = drawn("H0: rho = 0 vs H1: rho != 0; ~ x + y", DATA)[0]["scatter"]
    scatter.assert_shows(scatter.points[0], X, Y)
    found, analysis = drawn("H0: rho = 0 vs H1: rho != 0; ~ x + y + z", DATA)
    written = [f"{median:.2f}".replace("-", "−") for median in analysis.statistics["median"]]
    assert found["matrix"].words[-3:] == written


def test_a_table_of_counts():
    shares = drawn("H0: independent vs H1: associated; table = rbind(c(30, 10), c(15, 35))")[0]["shares"]
    for bars, expected in zip(shares.areas, ([0.75, 0.3], [0.25, 0.7]), strict=True):
        shares.y.assert_shows(bars[..., 1].max(axis=1), expected)


def test_fitted_distributions():
    x = [0, 1, 1, 2, 2, 2, 3, 3, 5]
    fit = drawn("H0: x ~ poisson vs H1: x ~ geometric", {"x": x})[0]["fit"]
    values = np.arange(7)
    fit.y.assert_shows(fit.areas[0][..., 1].max(axis=1), np.bincount(x, minlength=7))
    fit.assert_shows(fit.lines[0], values, 9 * stats.poisson.pmf(values, np.mean(x)))
    fit.assert_shows(fit.lines[1], values, 9 * stats.geom.pmf(values + 1, 1 / (1 + np.mean(x))))


def test_a_designs_power():
    def power(n, effect):
        cut = np.sqrt((np.log(n + 1) + 2 * np.log(10)) * (n + 1) / n)
        return stats.norm.sf(cut - effect * n**0.5) + stats.norm.cdf(-cut - effect * n**0.5)

    sizes = np.array([20, 40, 60, 80])
    swept = drawn(f"{KNOWN}; design(0.5, 10); n = seq(20, 80, by = 20)")[0]["power"]
    swept.assert_shows(swept.lines[0], sizes, power(sizes, 0.5))
    single = drawn(f"{KNOWN}; design(0.5, 10); n = 40")[0]["by_size"]
    assert_follows(single, single.lines[1], lambda n: power(n.round(), 0.5))
    needed = drawn(f"{KNOWN}; design(c(0.3, 0.4, 0.5), 10, power = 0.8)")[0]["needed"]
    least = [1 + (power(np.arange(1, 999), effect) >= 0.8).argmax() for effect in (0.3, 0.4, 0.5)]
    needed.assert_shows(needed.points[0], [0.3, 0.4, 0.5], least)


def test_a_sequential_designs_stopping():
    found, analysis = drawn(f"{KNOWN}; design(0.5, 5, min_n = 5, max_n = 30); draws = 500")
    stopping = found["stopping"]
    stopping.assert_shows(
        np.array([line[-1] for line in stopping.lines]), [30] * 3, analysis.probability.matrix[0]
    )


def test_linear_models():
    found, analysis = drawn("y ~ g + x", DATA)
    models, effects, leaders = found["models"], found["effects"], found["leaders"]
    models.x.assert_shows(models.areas[0][..., 0].max(axis=1), np.sort(analysis.posterior.matrix[0])[::-1])
    bf = {name: np.exp(analysis.log_bf[name][0]) for name in analysis.hypotheses}
    inclusion = [(bf[term] + bf["g + x"]) / (1 + bf[other]) for term, other in ("gx", "xg")]
    effects.assert_shows(effects.points[0], inclusion, [0, 1])
    at_one = [line[np.abs(np.log(line[:, 0])).argmin(), 1] for line in leaders.lines]
    leaders.y.assert_shows(np.sort(at_one), np.sort([bf["g"], bf["x"], bf["g + x"]]))
    found["scatter"].assert_shows(np.vstack(found["scatter"].points), X, Y)
    fitted, residual = found["residuals"].points[0].T
    assert np.sort(fitted + residual) == pytest.approx(np.sort(Y), abs=0.02)
    expected, observed = found["quantiles"].points[0].T
    assert np.sort(observed) == pytest.approx(np.sort(residual), abs=0.02)
    assert np.corrcoef(expected, stats.norm.ppf((stats.rankdata(observed) - 0.5) / 36))[0, 1] > 0.999


@pytest.mark.parametrize(
    ("spec", "name"),
    [("y ~ g", "groups"), ("y ~ g; H0: mu[a] = mu[b] = mu[c] vs H1: mu[a] < mu[b] < mu[c]", "means")],
)
def test_group_means(spec, name):
    found, analysis = drawn(spec, DATA)
    means, table = found[name], analysis.tables["means"]
    means.assert_shows(means.points[-1], y=table["estimate"])
    means.assert_shows(means.intervals[0], y=np.column_stack([table["lower"], table["upper"]]))
    assert means.points[-1][:, 1] == pytest.approx(Y.reshape(3, 12).mean(axis=1), abs=0.25)  # shrunken


def test_outliers():
    values = np.column_stack([X, Z])
    values[7] = 4, -4
    found, analysis = drawn("outliers(x, z); method = published", {"x": values[:, 0], "z": values[:, 1]})
    centred = values - values.mean(axis=0)
    distance = np.sqrt((centred @ np.linalg.inv(np.cov(values.T)) * centred).sum(axis=1))
    for name, expected in (("distances", distance), ("probabilities", analysis.posterior["outlier"])):
        points = np.vstack(found[name].points)
        rows, first = np.unique(points[:, 0].round(), return_index=True)
        assert rows.tolist() == list(range(1, 37))
        found[name].assert_shows(points[first], y=expected)
    bound = stats.chi2.ppf(0.95 ** (1 / 36), 2) ** 0.5
    found["distances"].assert_shows(found["distances"].rules[0], y=[bound] * 2)


def test_effects_over_prior_scales_and_over_groups():
    found, analysis = drawn("y ~ g + x; rscale_fixed = c(0.25, 0.5, 1)", DATA)
    inclusion = np.exp(analysis.tables["effects"]["log_bf_matched"]).reshape(3, 2)
    found["scales"].assert_shows(np.array(found["scales"].lines), [[0.25, 0.5, 1]] * 2, inclusion.T)
    found, analysis = drawn("y ~ g + x; by = h", DATA)
    inclusion = np.exp(analysis.tables["effects"]["log_bf_matched"]).reshape(2, 2)
    found["results"].assert_shows(np.array(found["results"].points), inclusion.T)


def test_a_designs_power_under_the_null_and_its_expected_size():
    sizes = np.array([20, 40, 80])
    null = drawn(f"{KNOWN}; design(0.5, 3); n = c(20, 40, 80)")[0]["null_power"]
    cut = np.sqrt((np.log(sizes + 1) - 2 * np.log(3)) * (sizes + 1) / sizes)
    null.assert_shows(null.lines[0], sizes, 2 * stats.norm.cdf(cut) - 1)
    found, analysis = drawn(f"{KNOWN}; design(c(0.3, 0.5, 0.8), 5, min_n = 5, max_n = 30); draws = 300")
    found["expected"].assert_shows(found["expected"].lines[0], y=analysis.statistics["expected_n"])


def test_predicted_probabilities_follow_the_observed_shares():
    outcome = np.concatenate([np.arange(200) < 40, np.arange(200) < 150]).astype(int)
    groups = drawn("y ~ g", {"y": outcome, "g": np.repeat(["a", "b"], 200)})[0]["groups"]
    groups.assert_shows(groups.points[0], y=[0.2, 0.75])
    assert groups.points[-1][:, 1] == pytest.approx([0.2, 0.75], abs=0.01)
    ends = np.transpose(stats.beta([40, 150], [160, 50]).interval(0.95))
    assert groups.intervals[0][..., 1] == pytest.approx(ends, abs=0.01)


def test_survival_curves():
    random, group = np.random.default_rng(1), np.repeat(["a", "b"], 400)
    data = {"t": random.exponential(np.repeat([1, 3], 400)), "died": np.ones(800, int), "g": group}
    survival = drawn("Surv(t, died) ~ g", data)[0]["survival"]
    for line, mean in zip(survival.lines, (1, 3), strict=True):
        assert line[:, 1] == pytest.approx(np.exp(-line[:, 0] / mean), abs=0.06)
