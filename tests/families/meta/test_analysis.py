import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import bayesdsl
from bayesdsl.families.meta.evaluators.counts import Counts
from tests.oracles.meta import Grid
from tests.report.figures import figures

H, LOGOR = "H0: delta = 0 vs H1: delta != 0", "H0: logor = 0 vs H1: logor != 0"
META = f"{H}; meta(estimate = y, se = se)"
Y, SE = np.array([0.52, 0.1, 0.35, -0.15, 0.9, 0.41]), np.array([0.2, 0.1, 0.15, 0.25, 0.4, 0.12])
DATA = {"y": Y, "se": SE, "study": list("ABCDEF"), "dose": [3, 1, 2, 1, 5, 4.0], "site": list("uvwvuu")}


def run(spec, data=DATA):
    return bayesdsl.run(spec, data=data).analyses[0]


def assert_agrees(found, grid, logs, tolerance):
    assert found.log_bf["H1"][0] == pytest.approx(grid.effect(logs), abs=tolerance)
    assert found.statistics["log_bf_heterogeneity"][0] == pytest.approx(
        grid.heterogeneity(logs), abs=tolerance
    )


@settings(max_examples=5, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(-1, 1), st.floats(0.1, 0.5)), min_size=4, max_size=9))
def test_estimates_against_a_grid(studies):
    y, se = np.transpose(studies)
    grid = Grid(effects=241, taus=60)
    assert_agrees(run(META, {"y": y, "se": se}), grid, grid.normal(y, se), 1e-5)


@pytest.mark.parametrize(
    ("prior", "tau"),
    [
        ("log(tau) ~ normal(-2, 0.5)", stats.lognorm(0.5, scale=np.exp(-2))),
        ("tau ~ gamma(4, 10)", stats.gamma(4, scale=0.1)),
    ],
)
def test_a_stated_prior_on_tau(prior, tau):
    grid = Grid(tau=tau)
    assert_agrees(run(f"{META}; prior: {prior}"), grid, grid.normal(Y, SE), 1e-5)


def test_a_prior_on_tau_is_cut_at_zero_and_can_be_swept():
    tau = np.linspace(0, 1, 2001)[1::2]
    logs = stats.norm.logpdf(Y, np.array([0, 0.3])[:, None, None], np.hypot(tau[:, None], SE)).sum(axis=-1)
    expected = [np.diff(special.logsumexp(logs[:, tau < most], axis=1))[0] for most in (0.2, 1)]
    spec = "H0: delta = 0 vs H1: delta = 0.3; meta(yi = y, vi = se^2); heterogeneity = random"
    assert run(f"{spec}; prior: tau ~ uniform(-1, c(0.2, 1))").log_bf["H1"] == pytest.approx(
        expected, abs=1e-4
    )


def test_posterior_summaries():
    grid = Grid(centre=0.3, width=0.1, effects=801, taus=400)
    logs = grid.normal(Y, SE)
    chances, found = (
        grid.posterior(logs),
        {k: v[0] for k, v in run(f"{META}; level = 0.9").statistics.items()},
    )

    def below(value, nodes, masses):
        return np.interp(value, nodes, masses.cumsum() - masses / 2) / masses.sum()

    mu, of_mu, of_tau = grid.mu[1:], chances.sum(axis=1), chances.sum(axis=0)
    assert below(found["lower"], mu, of_mu) == pytest.approx(0.05, abs=2e-4)
    assert below(found["tau_upper"], grid.tau, of_tau) == pytest.approx(0.95, abs=2e-4)
    assert below(found["tau_if_random_median"], grid.tau[1:], of_tau[1:]) == pytest.approx(0.5, abs=1e-3)
    assert found["tau_lower"] == 0
    new = stats.norm.cdf(found["prediction_upper"], mu[:, None], np.maximum(grid.tau, 0.002))
    assert (chances * new).sum() == pytest.approx(0.95, abs=2e-4)
    effect = special.expit(grid.effect(logs))
    assert effect * (1 - below(found["overall_upper"], mu, of_mu)) == pytest.approx(0.05, abs=2e-4)
    assert found["overall_lower"] == 0


def test_t_statistics_have_their_exact_likelihood():
    t, n = np.array([2.9, 0.4, 1.7, 3.5]), np.array([8, 15, 12, 10])
    grid = Grid(centre=0.6, width=0.3, effects=61, taus=30)
    logs = grid.convolved(
        [lambda d, t=t, n=n: _noncentral(t, n - 1, d * n**0.5) for t, n in zip(t, n, strict=True)]
    )
    assert_agrees(run(f"{H}; meta(t = t, n = n)", {"t": t, "n": n}), grid, logs, 2e-4)


def _noncentral(t, df, shift):
    s = np.linspace(0.01, 3, 150)[:, None]
    return (stats.chi.pdf(s * df**0.5, df) * s * np.exp(-((t * s - shift) ** 2) / 2)).sum(axis=0)


def conditional(a, n1, b, n2):
    counts = np.arange(a + b + 1)[:, None]
    return lambda logor: special.softmax(
        stats.hypergeom.logpmf(counts, n1 + n2, n1, a + b) + counts * logor, 0
    )[a]


def test_an_arm_with_no_events_in_any_study():
    tables = [(0, 292, 2, 292), (0, 284, 3, 284), (0, 68, 2, 68)]
    grid = Grid(np.pi / 3**0.5, width=1.0, effects=61, taus=30)
    logs = grid.convolved([conditional(*table) for table in tables], 25)
    # Below the grid's effects the likelihood is 1, with or without tau. Above its taus, each study's is 1/2.
    below, above = 2 * stats.cauchy.cdf(-np.sinh(4.575), scale=np.pi / 6**0.5), 0.15 * np.exp(-3.643) / 8
    effect, null = np.exp([grid.total(logs, np.s_[1:]), grid.total(logs, np.s_[:1])])
    expected = np.log((effect + below + above) / (null + above))
    data = dict(zip(("a", "m", "b", "n"), np.transpose(tables), strict=True))
    found = run(f"{LOGOR}; meta(successes1 = a, n1 = m, successes2 = b, n2 = n)", data)
    assert found.log_bf["H1"][0] == pytest.approx(expected, abs=2e-3)


def test_the_likelihood_of_a_table_with_few_events():
    logor = np.linspace(1, 4, 200)
    found, _ = Counts(*np.array([[40.0], [2000], [4], [2000]]))(logor, np.zeros(1))
    assert found[:, 0] == pytest.approx(np.log(conditional(40, 2000, 4, 2000)(logor)), abs=1e-8)


def test_counts_of_zero_need_no_correction():
    tables = [(0, 60, 3, 58), (2, 150, 7, 148), (5, 80, 0, 25), (30, 400, 55, 380), (0, 9, 0, 9)]
    grid = Grid(np.pi / 3**0.5, centre=-0.6, width=0.4, effects=61, taus=30)
    data = dict(zip(("a", "m", "b", "n"), np.transpose(tables), strict=True))
    found = run(f"{LOGOR}; meta(successes1 = a, n1 = m, successes2 = b, n2 = n)", data)
    assert_agrees(found, grid, grid.convolved([conditional(*table) for table in tables], 25), 2e-4)
    assert [(note.key, note.values) for note in found.notes] == [("uninformative", {"count": 1})]


def test_correlations_are_pooled_as_fishers_z():
    r, n = np.array([0.1, 0.45, 0.3, 0.25]), np.array([80, 30, 55, 120])
    grid = Grid(0.5, centre=0.2, width=0.1)
    rho, z = (run(f"H0: {x} = 0 vs H1: {x} != 0; meta(r = r, n = n)", {"r": r, "n": n}) for x in ("rho", "z"))
    assert_agrees(rho, grid, grid.normal(np.arctanh(r), (n - 3) ** -0.5), 1e-5)
    for name in ("median", "prediction_upper", "estimate"):
        assert rho.statistics[name] == pytest.approx(np.tanh(z.statistics[name]))


def test_publication_bias_in_either_direction():
    grid = Grid(centre=0.1, width=0.15, effects=41, taus=17)
    plain, biased = grid.normal(Y, SE), grid.biased(Y, SE)
    found = run(f"{META}; bias = TRUE; direction = negative", {"y": -Y, "se": SE})
    assert_agrees(found, grid, np.logaddexp(plain, biased), 1e-3)
    assert found.statistics["log_bf_bias"][0] == pytest.approx(
        grid.total(biased) - grid.total(plain), abs=1e-3
    )


def test_moderators():
    dose, site = stats.zscore(DATA["dose"], ddof=1), np.array(DATA["site"])
    of_dose, of_site = np.outer(dose, dose) / 16, np.where(site[:, None] == site, 1, -0.5) / 16
    grid = Grid()
    logs = np.array([[grid.regression(Y, SE, i * of_dose + j * of_site) for j in (0, 1)] for i in (0, 1)])
    found = run(f"{META}; moderators = ~ dose + site")
    assert_agrees(found, grid, special.logsumexp(logs, axis=(0, 1)), 1e-5)
    expected = [np.diff([*map(grid.total, special.logsumexp(logs, axis=other))])[0] for other in (1, 0)]
    assert found.tables["moderators"]["log_bf"] == pytest.approx(expected, abs=1e-5)

    # Given mu and tau, the slope and the estimates are jointly normal.
    upper, chance = found.tables["coefficients"]["upper"][0] * np.std(DATA["dose"], ddof=1), 0
    for tau, chances in zip(grid.tau, grid.posterior(logs[1, 1]).T, strict=True):
        weights = np.linalg.solve(of_dose + of_site + np.diag(SE**2 + tau**2), dose / 16)
        chance += chances @ stats.norm.cdf(
            upper, (Y - grid.mu[1:, None]) @ weights, ((1 - weights @ dose) / 16) ** 0.5
        )
    assert chance == pytest.approx(0.975, abs=1e-4)


def test_subsets_of_the_studies():
    grid, found = Grid(), run(f"{META}; leave_one_out = TRUE; sequential = TRUE")
    without = [grid.effect(grid.normal(np.delete(Y, at), np.delete(SE, at))) for at in range(6)]
    assert found.tables["leave_one_out"]["log_bf:H1"] == pytest.approx(without, abs=1e-5)
    assert found.tables["leave_one_out"]["study"].tolist() == DATA["study"]
    so_far = [grid.effect(grid.normal(Y[:count], SE[:count])) for count in (3, 4, 5, 6)]
    assert found.tables["cumulative"]["log_bf:H1"][2:] == pytest.approx(so_far, abs=1e-5)


def test_a_group_without_a_result_leaves_the_others():
    found = run(f"{META}; moderators = ~ dose; by = site")
    alone = run(f"{META}; moderators = ~ dose; filter(site == 'u')")
    assert found.log_bf["H1"] == pytest.approx([alone.log_bf["H1"][0], np.nan, np.nan], nan_ok=True)


@pytest.mark.usefixtures("in_examples")
def test_classical_statistics_are_metafors():
    found = run(f'{LOGOR}; meta(estimate = logor, se = se); data = "data/bcg.csv"', None).statistics
    # rma(logor, sei = se, method = "DL")
    assert [found[name][0] for name in ("estimate", "z", "Q", "I2")] == pytest.approx(
        [-0.747392, -3.887349, 163.164248, 0.926454], abs=1e-5
    )


def test_heterogeneous_studies_with_no_mean_effect():
    rng, runs = np.random.default_rng(1), 30
    se = rng.uniform(0.06, 0.15, 10 * runs)
    data = {"y": rng.normal(0, np.hypot(0.3, se)), "se": se, "run": np.arange(runs).repeat(10)}
    averaged, common = (run(f"{META}; by = run; heterogeneity = {flag}", data) for flag in ("TRUE", "FALSE"))
    assert (averaged.log_bf["H1"] > np.log(10)).sum() <= 1
    assert (common.log_bf["H1"] > np.log(10)).sum() >= 5
    assert [note.key for note in common.notes if note.warning] == ["common_effect"]


def test_the_figures_show_the_studies_and_the_report_pickles():
    report = pickle.loads(pickle.dumps(bayesdsl.run(META, data=DATA)))
    found, drawn = report.analyses[0].statistics, figures(report)
    forest, funnel = drawn["studies"], drawn["funnel"]
    assert forest.y.labels == [*DATA["study"], "Mean effect", "New study"]
    forest.x.assert_shows(forest.intervals[0][..., 0], Y[:, None] + np.outer(SE, [-1.96, 1.96]))
    forest.x.assert_shows(
        forest.intervals[2][0, :, 0], np.r_[found["prediction_lower"], found["prediction_upper"]]
    )
    points = funnel.points[0][np.argsort(funnel.points[0][:, 0])]
    funnel.x.assert_shows(points[:, 0], np.sort(Y))
    funnel.y.assert_shows(points[:, 1], 1 / SE[np.argsort(Y)])
    assert set(DATA["study"]) <= set(funnel.words)


def test_a_funnel_plot_numbers_studies_whose_names_would_cross_its_curves():
    names = [f"Author and Others {2001 + at}" for at in range(len(Y))]
    report = bayesdsl.run(META, data=DATA | {"study": names})
    assert {"1", "2", "3"} <= (written := set(figures(report)["funnel"].words))
    assert not written & set(names)
    assert f"{names[0]} (1); {names[1]} (2);" in report.to_html()


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (f"{H}; meta(estimate = y)", "takes `estimate, se`"),
        (f"{H}; meta(estimate = y, se = se - 0.1)", "row 2.*`se` must be greater than 0"),
        (f"{H}; meta(estimate = y, se = c(1, 2))", "either columns or typed values"),
        (f"{H}; meta(r = y, n = 20)", "about `rho` or `z`"),
        (f"{LOGOR}; meta(successes1 = 9, n1 = 5, successes2 = 1, n2 = 5)", "`n1` is only 5"),
        (
            "H0: theta = 0 vs H1: theta ~ normal(0, 1); meta(estimate = y, se = se)",
            "needs a prior in the units",
        ),
        (f"{META}; prior: tau ~ flat", "arbitrary"),
        (f"{META}; moderators = ~ dose; bias = TRUE", "together"),
        (f"{META}; moderators = ~ dose * site", "without interactions"),
    ],
)
def test_faults(spec, cause):
    with pytest.raises(bayesdsl.SpecError, match=cause):
        run(spec)


def test_means_and_sds_count_as_their_t_statistics():
    data = {"m1": [55, 27, 64], "s1": [47, 7, 17], "n1": [155, 31, 75]}
    data |= {"m2": [75, 29, 69], "s2": [64, 4, 29], "n2": [156, 32, 71]}
    t = stats.ttest_ind_from_stats(*map(np.array, data.values())).statistic
    means = run(f"{H}; meta(xbar1 = m1, sd1 = s1, n1 = n1, xbar2 = m2, sd2 = s2, n2 = n2)", data)
    expected = run(f"{H}; meta(t = t, n1 = n1, n2 = n2)", {**data, "t": t})
    assert means.log_bf["H1"] == pytest.approx(expected.log_bf["H1"], abs=1e-8)


def test_a_sign_that_models_of_bias_reverse_is_not_put_down_to_the_prior():
    se = np.linspace(0.1, 0.5, 12)
    report = bayesdsl.run(f"{META}; bias = TRUE", data={"y": 5 * se - 0.4, "se": se})
    found, text = report.analyses[0].statistics, " ".join(str(report).split())
    assert found["median"][0] < 0 < found["estimate"][0]
    assert "comes from the prior" not in text
    assert "With no allowance for publication bias, the classical estimate" in text


def test_several_effects_of_one_study_get_a_warning_unless_by_parts_them():
    data = {**DATA, "study": list("AABCDE"), "id": [1, 1, 2, 3, 4, 5]}
    assert [note.key for note in run(META, data).notes] == ["repeated_studies", "repeated_subjects"]
    assert "(1 | id)" not in str(bayesdsl.run(META, data=data))
    assert not run(f"{META}; by = site", data).notes


def test_bare_columns_are_the_arguments_that_they_are_called_like():
    data = {"r": [0.3, 0.1, 0.4], "n": [50, 80, 40], "yi": Y[:3], "vi": SE[:3] ** 2}
    for bare, named in ("r, n", "r = r, n = n"), ("yi, vi", "estimate = yi, variance = vi"):
        found, expected = (run(f"H0: z = 0 vs H1: z > 0; meta({each})", data) for each in (bare, named))
        assert found.log_bf["H1"] == expected.log_bf["H1"]


def test_one_absurd_study_leaves_no_evidence_either_way():
    """The heterogeneity must be as vast as that study's effect, and then the mean effect cannot matter."""
    report = bayesdsl.run("meta(t = c(0.28, -2.6, 0.37, 1e15), n = c(114, 296, 67, 310))")
    assert report.analyses[0].log_bf["H1"] == pytest.approx([0], abs=1e-6)


def test_means_are_pooled_in_their_own_units_as_theta():
    """As metafor's escalc("MD"): the squared errors are 9/9 + 12^2/18 = 9, 16/4 + 36/3 = 16 and 50/2 = 25."""
    theta = "H0: theta = 0 vs H1: theta ~ normal(0, 10); prior: tau ~ normal(0, 5)"
    first = "xbar1 = c(20, 31, 9), sd1 = c(3, 4, 5), n1 = c(9, 4, 2)"
    second = "xbar2 = c(15, 22, 11), sd2 = c(12, 6, 5), n2 = c(18, 3, 2)"
    found = run(f"{theta}; meta({first}, {second})", None)
    expected = run(f"{theta}; meta(estimate = c(5, 9, -2), se = c(3, 4, 5))", None)
    assert found.log_bf["H1"] == pytest.approx(expected.log_bf["H1"])


def test_a_ratio_and_its_interval_are_led_to_the_log_scale():
    data = {"ratio": np.exp(Y), "lower": np.exp(Y - 1.96 * SE), "upper": np.exp(Y + 1.96 * SE), "se": SE}
    with pytest.raises(bayesdsl.SpecError, match="ratios are pooled as logs"):
        run(f"{LOGOR}; meta(estimate = ratio, se = se)", data)
    with pytest.raises(bayesdsl.SpecError) as fault:
        run(f"{LOGOR}; meta(estimate = ratio, lower = lower, upper = upper)", data)
    advised = run(f"{LOGOR}; meta({fault.value.hint.split('`')[-2]})", data)
    assert advised.log_bf["H1"] == pytest.approx(run(f"{LOGOR}; meta(estimate = y, se = se)").log_bf["H1"])
