import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bayesdsl.evaluators.rivals.comparison import COUNTS, MEASUREMENTS, RIVALS, expected_counts, fractional
from bayesdsl.evaluators.rivals.sample import Samples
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
    found = expected_counts(poisson.samples, {"poisson": poisson}, whole=True)
    assert found["x"].tolist() == list(range(9))
    assert found["observed"].tolist() == [2, 1, 2, 1, 0, 0, 0, 1, 0]
    assert found["poisson"] == pytest.approx(7 * stats.poisson.pmf(range(9), 15 / 7))


def test_a_histogram_of_measurements_holds_every_value():
    (normal,) = facing(["normal"], MEASURED)
    found = expected_counts(normal.samples, {"normal": normal}, whole=False)
    assert found["observed"].tolist() == np.histogram(MEASURED, len(found["x"]))[0].tolist()


def test_a_condensed_sample_keeps_its_exponential_means():
    rng = np.random.default_rng(2)
    samples = Samples(rng.normal(size=200_000), rng.integers(0, 2, 200_000), 2)
    terms = samples.values - samples.most[samples.group]
    few = samples.condensed(terms)
    assert len(few.values) < len(terms) / 10
    for k in 10.0 ** np.arange(-3, 6, 0.5):
        expected = samples.average(np.exp(k * terms))
        assert few.average(np.exp(k * few.values)) == pytest.approx(expected, rel=1e-13, abs=0)
