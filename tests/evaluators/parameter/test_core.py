"""The core against mpmath, and the identities that any right answer obeys."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesdsl.evaluators.parameter import blocks
from bayesdsl.evaluators.parameter.binomial import Binomial
from bayesdsl.evaluators.parameter.core import evaluate
from bayesdsl.evaluators.parameter.correlation import Correlation
from bayesdsl.evaluators.parameter.normal_mean import NormalMean, StudentMean
from bayesdsl.evaluators.parameter.posterior import quantiles
from bayesdsl.families.meta.evaluators.common_effect import CommonEffect
from tests.evaluators.parameter.building import INF, floats, log_bf, one_sample, point, region
from tests.oracles.one_parameter import KERNELS, area, linked, mp, student

seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-9)


def spread_over(low, high):
    return st.floats(np.log(low), np.log(high)).map(np.exp)


signs = st.sampled_from([-1, 1])
sizes = spread_over(3, 1e8).map(np.round)
t_values = st.builds(np.multiply, signs, spread_over(1e-3, 1e4))
r_values = st.builds(lambda sign, gap: sign * (1 - gap), signs, spread_over(1e-6, 1))
scales = spread_over(0.01, 10)

LIKELIHOODS = {
    "normal": (NormalMean(floats(0.4), floats(0.2)), lambda x: mp.npdf(x, 0.4, 0.2), (-INF, INF)),
    "student": (StudentMean(floats(0.4), floats(0.2), floats(3)), student(3, 0.4, 0.2), (-INF, INF)),
    "binomial": (Binomial(floats(4), floats(11)), lambda p: p**4 * (1 - p) ** 7, (0, 1)),
}
PRIORS = [
    ("normal", (0.2, 0.5), None),
    ("cauchy", (-0.1, 0.3), None),
    ("student_t", (4, 0.35, 0.1), None),
    ("logistic", (0.5, 0.2), None),
    ("uniform", (0.1, 0.7), None),
    ("beta", (2.5, 1.5), None),
    ("beta_prime", (2, 3, 0.5), None),
    ("gamma", (1.5, 3), None),
    ("stretched_beta", (0.4,), None),
    ("normal", (-1, 0.7), "log"),
    ("logistic", (0.3, 0.5), "logit"),
    ("gamma", (2, 3), "logit"),
]


@pytest.mark.parametrize("cut", [False, True], ids=["whole", "two intervals"])
@pytest.mark.parametrize(("name", "arguments", "link"), PRIORS)
@pytest.mark.parametrize("family", LIKELIHOODS)
def test_every_prior_on_every_range(family, name, arguments, link, cut):
    likelihood, exact, (low, high) = LIKELIHOODS[family]
    intervals = [(low, 0.2), (0.6, high)] if cut else [(low, high)]
    prior = linked(KERNELS[name](*arguments), link)
    corners = [-1, 0, 0.1, 0.5, 0.7, 1]

    def total(f, top=INF):
        return sum(area(f, a, min(b, top), corners) for a, b in intervals if a < top)

    def joint(x):
        return exact(x) * prior(x)

    alternative, marginal = region(name, arguments, *intervals, link=link), total(joint)
    expected = float(mp.log(marginal / total(prior) / exact(0.3)))
    assert log_bf(likelihood, point(0.3), alternative) == close([expected])
    quantile = quantiles(likelihood, alternative, [0.7])[0, 0]
    assert float(total(joint, quantile) / marginal) == pytest.approx(0.7, abs=1e-8)


def test_a_prior_on_the_sine():
    likelihood, exact, _ = LIKELIHOODS["normal"]
    prior = linked(KERNELS["stretched_beta"](0.5), "sine")
    expected = mp.log(area(lambda x: exact(x) * prior(x), 0, 1, [0.4]) / area(prior, 0, 1, []) / exact(0))
    alternative = region("stretched_beta", (0.5,), (0, 1), link="sine")
    assert log_bf(likelihood, point(0), alternative) == close([float(expected)])


@pytest.mark.parametrize(("estimate", "scale"), [(8, 1e-5), (7, 1e-3), (30, 0.01), (12, 0.3)])
def test_a_conflict_with_two_modes(estimate, scale):
    prior = student(3, 0, scale)
    cuts = [sign * scale * 10**power for sign in (-1, 1) for power in range(5)] + [0]
    cuts += [estimate + step for step in (-9, -3, 0, 3, 9)]
    joint = area(lambda x: mp.exp(x * (estimate - x / 2)) * prior(x), -INF, INF, cuts)
    expected = float(mp.log(joint / area(prior, -INF, INF, cuts)))
    likelihood = NormalMean(floats(estimate), floats(1))
    assert log_bf(likelihood, point(0), region("student_t", (3, 0, scale))) == close([expected])


@pytest.mark.parametrize("family", ["normal", "student"])
def test_flat_has_density_one_unless_it_is_bounded(family):
    likelihood, exact, _ = LIKELIHOODS[family]
    expected = mp.log(area(exact, 0.5, INF, [1]) / (area(exact, -1, 0.5, [0.4]) / 1.5))
    bounded, unbounded = region("flat", (), (-1, 0.5)), region("flat", (), (0.5, INF))
    assert log_bf(likelihood, bounded, unbounded) == close([float(expected)])


def test_a_region_in_the_far_tail_of_its_prior():
    """Beyond 60 standard deviations, where the prior's mass is 1e-784."""
    likelihood, exact, _ = LIKELIHOODS["student"]

    def prior(x):
        return mp.exp(1800 - (x / 0.01) ** 2 / 2)

    cuts = [0.6001, 0.601, 0.61]
    ratio = area(lambda x: exact(x) * prior(x), 0.6, 0.7, cuts) / area(prior, 0.6, 0.7, cuts) / exact(0)
    alternative = region("normal", (0, 0.01), (0.6, INF))
    assert log_bf(likelihood, point(0), alternative) == close([float(mp.log(ratio))])


@pytest.mark.parametrize("name", ["normal", "cauchy"])
def test_a_sliver_is_a_point(name):
    likelihood, _, _ = LIKELIHOODS["normal"]
    assert log_bf(likelihood, point(0.5), region(name, (0, 1), (0.5, 0.5 + 1e-12))) == close([0])


@pytest.mark.parametrize("name", ["normal", "cauchy"])
@pytest.mark.parametrize("high", [0, INF])
def test_a_large_offset_costs_no_digits(name, high):
    def shifted(offset):
        likelihood = NormalMean(floats(offset + 2**-9), floats(1e-3))
        return log_bf(likelihood, point(offset), region(name, (offset, 0.01), (-INF, offset + high)))

    assert shifted(2.0**30) == close(shifted(0))


@pytest.mark.parametrize("n", [1e8, 1e14])
def test_a_huge_sample_that_opposes_both_hypotheses(n):
    """The likelihood falls from the null like exp(-slope x), so the ratio is prior density / slope."""
    proportion = log_bf(Binomial(floats(0.75 * n), floats(n)), point(0.5), region("beta", (1, 1), (0, 0.5)))
    assert proportion == pytest.approx([np.log(2 / n)], abs=1e-7)
    rho = log_bf(Correlation(floats(-0.9), floats(n)), point(0), region("stretched_beta", (1,), (0, 1)))
    assert rho == pytest.approx([-np.log(0.9 * n)], abs=1e-7)


def test_impossible_data():
    likelihood = Binomial(floats([0, 3, 5]), floats([5, 5, 5]))
    logs = evaluate(likelihood, [point(0.5), point(0), point(1)]).log_marginal
    assert np.exp(logs[:, 1:] - logs[:, :1]) == close(np.array([[32, 0], [0, 0], [0, 32]]))
    assert np.isneginf(logs).sum() == 4


@pytest.mark.parametrize(
    "alternative",
    [
        region("gamma", (2, 3), (-INF, 0)),
        region("normal", (0.5, 1e-20)),
        region("student_t", (1e-4, 0, 1), (1, INF)),
    ],
    ids=["no prior mass", "narrower than a float", "endless tail"],
)
def test_what_cannot_be_computed_says_so(alternative):
    assert evaluate(one_sample(2, 10), [point(0), alternative]).error[0] > 1e-3


def test_an_interval_may_be_empty_in_some_rows():
    likelihood = one_sample([1.5, 1.5], [30, 30])
    both = log_bf(likelihood, point(0), region("cauchy", (0, 1), ([-1, -0.2], -0.2), (0.2, INF)))
    assert both[1] == close(log_bf(likelihood, point(0), region("cauchy", (0, 1), (0.2, INF)))[1])
    assert both[0] < both[1]


def sides(likelihood, name, arguments, end):
    intervals = [(-end, 0), (-end, end), (0, end)]
    return [log_bf(likelihood, point(0), region(name, arguments, ends))[0] for ends in intervals]


@seeded
@given(t_values, sizes, scales)
def test_one_sided_t_tests_mirror_and_average_to_the_two_sided(t, n, scale):
    less, either, greater = sides(one_sample(t, n), "cauchy", (0, scale), INF)
    assert np.logaddexp(less, greater) - np.log(2) == close(either)
    assert sides(one_sample(-t, n), "cauchy", (0, scale), INF) == close([greater, either, less])


@seeded
@given(r_values, sizes, scales)
def test_one_sided_correlations_mirror_and_average_to_the_two_sided(r, n, kappa):
    less, either, greater = sides(Correlation(floats(r), floats(n)), "stretched_beta", (kappa,), 1)
    assert np.logaddexp(less, greater) - np.log(2) == close(either)
    mirrored = sides(Correlation(floats(-r), floats(n)), "stretched_beta", (kappa,), 1)
    assert mirrored == close([greater, either, less])


@seeded
@given(st.floats(0, 1), sizes, spread_over(0.01, 1000))
def test_one_sided_proportions_average_to_the_two_sided(share, n, a):
    likelihood = Binomial(floats(round(share * n)), floats(n))
    less, either, greater = (
        log_bf(likelihood, point(0.5), region("beta", (a, a), ends)) for ends in [(0, 0.5), (0, 1), (0.5, 1)]
    )
    assert np.logaddexp(less, greater) - np.log(2) == close(either)


@seeded
@given(t_values, sizes, scales)
def test_a_single_study_is_a_t_test(t, n, scale):
    study = CommonEffect(floats([[t]]), floats([[n]]), floats([[n - 1]]))
    hypotheses = point(0), region("cauchy", (0, scale))
    assert log_bf(study, *hypotheses) == close(log_bf(one_sample(t, n), *hypotheses))


@pytest.mark.parametrize("family", ["t", "meta", "correlation", "binomial", "normal"])
@pytest.mark.parametrize("whole", [False, True])
def test_a_batch_equals_its_rows(family, whole, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK", 16)
    random = np.random.default_rng(1)
    n = np.round(np.exp(random.uniform(1, 12, 40)))
    x, scale = np.tanh(random.normal(0, 2, 40)), np.exp(random.uniform(-4, 2, 40))
    pair = np.column_stack([n, n[::-1]])
    likelihood, name, arguments, low, high = {
        "t": (one_sample(9 * x, n), "cauchy", (0 * n, scale), -INF, INF),
        "meta": (CommonEffect(np.outer(x, [9, -2]), pair, pair - 1), "student_t", (n, x, scale), -INF, INF),
        "correlation": (Correlation(x, n), "stretched_beta", (scale,), -1, 1),
        "binomial": (Binomial(np.round(n * x**2), n), "beta", (scale, 1 / scale), 0, 1),
        "normal": (NormalMean(x, 1 / n), "normal", (-x, scale), -INF, INF),
    }[family]

    def run(rows):
        alternative = region(name, [values[rows] for values in arguments], (low if whole else 0.1, high))
        part = likelihood.take(rows)
        return np.column_stack([log_bf(part, point(0.1), alternative), quantiles(part, alternative, [0.5])])

    singly = np.vstack([run(slice(row, row + 1)) for row in range(40)])
    assert run(slice(None)) == close(singly)


@pytest.mark.parametrize("half", [(0, INF), (-INF, 0)])
def test_a_one_sided_t_test_is_the_same_alone_and_in_a_batch(half):
    t, n = (grid.ravel() for grid in np.meshgrid([-300, -4.9, -0.3, 0, 2.1, 5.1], [2, 30, 1e8]))
    hypotheses = point(0), region("cauchy", (0, 0.3), half)
    alone = [log_bf(one_sample(*row), *hypotheses)[0] for row in zip(t, n, strict=True)]
    assert alone == pytest.approx(log_bf(one_sample(t, n), *hypotheses), rel=1e-10, abs=1e-10)
