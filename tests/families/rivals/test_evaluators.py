import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from bayesdsl.families.rivals.evaluators.comparison import COUNTS, MEASUREMENTS, RIVALS, fractional
from bayesdsl.families.rivals.evaluators.goodness import histogram
from bayesdsl.families.rivals.evaluators.sample import Samples
from tests.oracles import rivals as oracle

COUNTED, MEASURED = [0, 3, 1, 7, 2, 2, 0], [1.2, 0.4, 3.3, 2.1, 7.9, 1.7]


def facing(names, x, group=None):
    group = np.zeros(len(x), np.intp) if group is None else group
    samples = Samples(np.array(x, float), group, group.max() + 1)
    return [RIVALS[name](samples) for name in names]


def log_bf(names, x, group=None):
    marginal = fractional(facing(names, x, group)).log_marginal
    return (marginal - marginal[:, :1]).squeeze()


def against_the_first(slow, names, x):
    scores = np.array([slow(name, x) for name in names])
    return scores - scores[0]


@pytest.mark.parametrize(("names", "x"), [(COUNTS, COUNTED), (MEASUREMENTS, MEASURED)])
def test_agrees_with_a_grid_over_both_parameters(names, x):
    # The grid's own range limits it to about 1e-8.
    assert log_bf(names, x) == pytest.approx(against_the_first(oracle.by_grid, names, x), abs=5e-8)


@pytest.mark.parametrize(
    ("names", "x"),
    [
        (COUNTS, [0, 0, 0]),
        (COUNTS, [5, 5, 5, 5]),
        (COUNTS, [0, 0, 1e8]),
        (COUNTS, [1e8 - 9e3, 1e8, 1e8 + 2e4]),
        (COUNTS, [0] * 100_000 + [1]),
        (MEASUREMENTS, [1, 1, 2]),
        (MEASUREMENTS, [1e9 - 0.7, 1e9, 1e9 + 1.9]),
        (MEASUREMENTS, [1e-200, 1, 1e200]),
        (MEASUREMENTS, [1] * 100_000 + [50]),
    ],
)
def test_hard_samples_agree_with_high_precision(names, x):
    assert log_bf(names, x) == pytest.approx(against_the_first(oracle.precise, names, x), rel=1e-9, abs=1e-9)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    x=st.lists(st.integers(1, 1000), min_size=3, max_size=12).filter(lambda x: len(set(x)) > 1),
    unit=st.floats(-300, 300).map(np.exp),
)
def test_unit_and_order_change_nothing(x, unit):
    assert log_bf(MEASUREMENTS, unit * np.array(x[::-1])) == pytest.approx(log_bf(MEASUREMENTS, x), abs=1e-9)


@pytest.mark.parametrize("names", [COUNTS, MEASUREMENTS])
def test_groups_equal_their_samples_run_singly(names):
    rng = np.random.default_rng(3)
    x, group = rng.geometric(0.2, 90), rng.choice(3, 90, p=[0.1, 0.3, 0.6])
    singly = np.array([log_bf(names, x[group == each]) for each in range(3)])
    assert log_bf(names, x, group) == pytest.approx(singly, abs=1e-10)


@pytest.mark.parametrize(
    ("name", "x", "frozen"),
    [
        ("poisson", COUNTED, stats.poisson),
        ("geometric", COUNTED, lambda prob: stats.geom(prob, loc=-1)),
        ("negative_binomial", COUNTED, lambda mu, size: stats.nbinom(size, size / (size + mu))),
        ("normal", MEASURED, stats.norm),
        ("lognormal", MEASURED, lambda meanlog, sdlog: stats.lognorm(sdlog, scale=np.exp(meanlog))),
        ("exponential", MEASURED, lambda rate: stats.expon(scale=1 / rate)),
        ("gamma", MEASURED, lambda shape, rate: stats.gamma(shape, scale=1 / rate)),
        ("weibull", MEASURED, lambda shape, scale: stats.weibull_min(shape, scale=scale)),
    ],
)
def test_the_fit_is_the_maximum_and_has_its_distribution_function(name, x, frozen):
    (rival,) = facing([name], x)
    best = np.concatenate(list(rival.fit().values()))

    def log_likelihood(parameters):
        distribution = frozen(*parameters)
        return (distribution.logpmf if name in COUNTS else distribution.logpdf)(x).sum()

    for step in 1e-5 * np.vstack([np.eye(len(best)), -np.eye(len(best))]):
        assert log_likelihood(best * (1 + step)) < log_likelihood(best)
    points = np.array([0.5, 2.5, 6.5])
    assert rival.cdf(points) == pytest.approx(frozen(*best).cdf(points), rel=1e-10)


def test_a_histogram_of_counts_has_a_bar_for_each_value():
    (poisson,) = facing(["poisson"], COUNTED)
    found = histogram(poisson.samples, {"poisson": poisson}, whole=True)
    assert found.x.tolist() == list(range(9))
    assert found.observed.tolist() == [2, 1, 2, 1, 0, 0, 0, 1, 0]
    assert found.expected["poisson"] == pytest.approx(7 * stats.poisson.pmf(range(9), 15 / 7))


def test_a_histogram_of_measurements_holds_every_value():
    (normal,) = facing(["normal"], MEASURED)
    found = histogram(normal.samples, {"normal": normal}, whole=False)
    assert found.observed.tolist() == np.histogram(MEASURED, len(found.x))[0].tolist()


def test_a_condensed_sample_keeps_its_exponential_means():
    rng = np.random.default_rng(2)
    samples = Samples(rng.normal(size=200_000), rng.integers(0, 2, 200_000), 2)
    terms = samples.values - samples.most[samples.group]
    few = samples.condensed(terms)
    assert len(few.values) < len(terms) / 10
    for k in 10.0 ** np.arange(-3, 6, 0.5):
        expected = samples.average(np.exp(k * terms))
        assert few.average(np.exp(k * few.values)) == pytest.approx(expected, rel=1e-13, abs=0)


# Each family's log likelihood at x, and its log prior, in the parameters that `fit` names.
POSTERIORS = {
    "poisson": (stats.poisson.logpmf, lambda mean: -np.log(mean) / 2),
    "geometric": (lambda x, p: stats.geom.logpmf(x + 1, p), lambda p: -np.log(p) - np.log1p(-p) / 2),
    "negative_binomial": (
        lambda x, mu, r: stats.nbinom.logpmf(x, r, r / (r + mu)),
        lambda mu, r: -np.log(mu + mu**2 / r) / 2 - 2 * np.log1p(r),
    ),
    "normal": (stats.norm.logpdf, lambda mean, sd: -np.log(sd)),
    "lognormal": (lambda x, mean, sd: stats.norm.logpdf(np.log(x), mean, sd), lambda mean, sd: -np.log(sd)),
    "exponential": (lambda x, rate: np.log(rate) - rate * x, lambda rate: -np.log(rate)),
    "gamma": (
        lambda x, a, rate: stats.gamma.logpdf(x, a, scale=1 / rate),
        lambda a, rate: np.log(special.polygamma(1, a) - 1 / a) / 2 - np.log(rate),
    ),
    "weibull": (
        lambda x, k, scale: stats.weibull_min.logpdf(x, k, scale=scale),
        lambda k, scale: -np.log(k * scale),
    ),
}
PROBABILITIES = np.array([0.025, 0.5, 0.975])


@pytest.mark.parametrize("name", RIVALS)
def test_posterior_quantiles_against_a_grid(name):
    x = [*COUNTED, 5, 12, 4] if name in COUNTS else [*MEASURED, 2.6, 0.9, 4.4, 1.1]
    (rival,) = facing([name], x)
    found = rival.quantiles(PROBABILITIES)
    assert found.keys() == rival.fit().keys()
    along = np.linspace(-7, 7, 500 if len(found) == 2 else 5000)
    axes = []
    for parameter in found:
        if parameter in ("mean", "meanlog"):
            axes.append(2 * np.sinh(along / 3))
        elif parameter == "prob":
            axes.append(special.expit(along / 2))
        else:
            axes.append(np.exp(np.sinh(along / 2)))
    grid = np.ix_(*axes)
    likelihood, prior = POSTERIORS[name]
    with np.errstate(all="ignore"):
        mass = np.nan_to_num(np.exp(prior(*grid) + sum(likelihood(value, *grid) for value in x)))
    for width in np.ix_(*map(np.gradient, axes)):
        mass = mass * width
    for place, (axis, quantiles) in enumerate(zip(axes, found.values(), strict=True)):
        marginal = np.moveaxis(mass, place, 0).reshape(len(axis), -1).sum(axis=1) / mass.sum()
        assert np.interp(quantiles, axis, marginal.cumsum() - marginal / 2) == pytest.approx(
            PROBABILITIES, abs=3e-4
        )


def test_a_huge_gamma_shape_carries_its_interval_to_the_rate():
    """The mean is then known far better than the shape, and the rate is their ratio."""
    x = 1e4 + np.array(MEASURED)
    found = facing(["gamma"], x)[0].quantiles(PROBABILITIES)
    assert found["rate"] == pytest.approx(found["shape"] / x.mean(), rel=2e-3)


def test_huge_counts_that_vary_widely_scale_as_measurements_do():
    x = np.array([*MEASURED, 2.6, 0.9, 4.4, 1.1])
    large, larger = (facing(["negative_binomial"], (unit * x).round())[0] for unit in (1e6, 1e12))
    assert larger.quantiles(PROBABILITIES)["mu"] == pytest.approx(
        1e6 * large.quantiles(PROBABILITIES)["mu"], 1e-4
    )


def test_huge_counts_that_vary_little_have_a_normal_mean():
    x = np.random.default_rng(0).normal(1e12, 1e7, 50).round()
    found = facing(["negative_binomial"], x)[0].quantiles(PROBABILITIES)["mu"]
    assert (found - x.mean()) / stats.sem(x) == pytest.approx(stats.t.ppf(PROBABILITIES, 49), abs=0.06)
