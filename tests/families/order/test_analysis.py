import numpy as np
import pandas as pd
import pytest
from scipy import linalg, optimize, special, stats

import bayesdsl
from tests.oracles.order import log_bf_chain, log_bf_rising

pytestmark = pytest.mark.usefixtures("in_examples")
EQUAL = "H0: mu[ctrl] = mu[trt1] = mu[trt2]"


def analyse(hypotheses):
    return bayesdsl.run(f"weight ~ group; {hypotheses}", data="data/plantgrowth.csv").analyses[0]


def brute_force(scale=0.5, **ranks):
    plants = pd.read_csv("data/plantgrowth.csv")
    return log_bf_chain(plants.weight.to_numpy(), plants.group.map(ranks).to_numpy(), scale)


@pytest.mark.parametrize(
    ("written", "ranks"),
    [
        ("mu[trt2] > mu[ctrl] >= mu[trt1]", {"trt1": 0, "ctrl": 1, "trt2": 2}),
        ('mu[trt2] < mu["ctrl"] & mu[ctrl] < mu[trt1]', {"trt2": 0, "ctrl": 1, "trt1": 2}),
        ("mu[ctrl] = mu[trt1] < mu[trt2]", {"ctrl": 0, "trt1": 0, "trt2": 1}),
    ],
)
def test_spellings_of_an_order(written, ranks):
    assert analyse(f"{EQUAL} vs H1: {written}").log_bf["H1"][0] == pytest.approx(
        brute_force(**ranks), abs=1e-6
    )


def test_a_partial_order_averages_its_chains_and_otherwise_is_the_rest():
    analysis = analyse(
        f"{EQUAL} vs H1: c(mu[ctrl], mu[trt1]) < mu[trt2] vs H2: otherwise vs Hu: unconstrained"
    )
    _, top, rest, free = np.exp(analysis.log_bf.matrix[0])
    chains = np.exp([brute_force(ctrl=0, trt1=1, trt2=2), brute_force(trt1=0, ctrl=1, trt2=2)])
    assert (top, top / 3 + 2 * rest / 3) == pytest.approx((chains.mean(), free), rel=1e-6)
    orders = analysis.tables["orders"]
    np.testing.assert_allclose(orders["prior"], [1 / 3, 2 / 3])
    assert np.exp(orders["log_posterior"]).sum() == pytest.approx(1, abs=1e-6)


def test_a_sweep_over_the_scale():
    analysis = analyse(f"{EQUAL} vs H1: mu[trt1] < mu[ctrl] < mu[trt2]; rscale_fixed = c(0.1, ultrawide)")
    expected = [brute_force(scale, trt1=0, ctrl=1, trt2=2) for scale in (0.1, 1)]
    np.testing.assert_allclose(analysis.log_bf["H1"], expected, atol=1e-6)


def test_numeric_levels_by_group():
    spec = "len ~ dose; by = supp; H0: mu[0.50] = mu[1] = mu[2] vs H1: mu[2.0] < mu[1] < mu[.5]"
    analysis = bayesdsl.run(spec, data="data/toothgrowth.csv").analyses[0]
    teeth = pd.read_csv("data/toothgrowth.csv").groupby("supp")
    expected = [
        log_bf_chain(rows.len.to_numpy(), rows.dose.map({2: 0, 1: 1, 0.5: 2}).to_numpy()) for _, rows in teeth
    ]
    np.testing.assert_allclose(analysis.log_bf["H1"], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("hypotheses", "cause"),
    [
        ("H0: mu[ctrl] < mu[trt1] < mu[ctrl] vs H1: otherwise", "contradicts"),
        ("H0: mu[ctrl] = mu[trt1] & mu[ctrl] < mu[trt1] vs H1: otherwise", "contradicts"),
        ("H0: mu[ctrl] < mu[ctrl] vs H1: otherwise", "with itself"),
        ("H0: mu[ctl] < mu[trt1] vs H1: otherwise", "no group `ctl`"),
        ("H0: mu[ctrl] < 5 vs H1: otherwise", "only with another"),
        ("H0: mu[ctrl] < mu[trt1] vs H1: mu[trt1] > mu[ctrl]", "the same as `H0`"),
        ("H0: mu[ctrl] < mu[trt1] vs H1: mu[ctrl] > mu[trt1] vs H2: otherwise", "leave nothing"),
        ("H0: mu[ctrl] < mu[trt1] vs H1: anything", "not a constraint"),
    ],
)
def test_faults(hypotheses, cause):
    with pytest.raises(bayesdsl.SpecError, match=cause):
        analyse(hypotheses)


@pytest.mark.parametrize(
    "written",
    [
        " < ".join(f"mu[{level}]" for level in range(30)),
        " < ".join(
            "c(" + ", ".join(f"mu[{level}]" for level in range(start, start + 6)) + ")"
            for start in (0, 6, 12)
        ),
    ],
)
def test_intricate_orders_are_refused(written):
    data = {"y": np.sin(np.arange(60)), "g": np.arange(60) // 2}
    with pytest.raises(bayesdsl.SpecError, match="too intricate"):
        bayesdsl.run(f"y ~ g; H0: unconstrained vs H1: {written}", data=data)


def test_a_vast_sweep_is_refused():
    spec = f"weight ~ group; {EQUAL} vs H1: unconstrained; rscale_fixed = 1:1e6 / 1e6"
    with pytest.raises(bayesdsl.SpecError, match="the limit is 100,000"):
        bayesdsl.run(spec, data="data/plantgrowth.csv")


def test_the_answer_gives_the_unconstrained_means():
    # Given g, the effects of a balanced design shrink by s = n g / (1 + n g), and a mean is Student's t.
    plants = pd.read_csv("data/plantgrowth.csv")
    grand, total = plants.weight.mean(), 29 * plants.weight.var()
    effects = plants.groupby("group").weight.mean() - grand
    g = np.exp(np.linspace(-10, 25, 500))
    s = 10 * g / (1 + 10 * g)
    rest = total - s * 10 * (effects**2).sum()
    weight = stats.invgamma.pdf(g, 0.5, scale=0.125) * g * (1 - s) * rest**-14.5
    weight /= weight.sum()
    mean = stats.t(29, grand + s * effects["trt2"], np.sqrt(rest / 29 * (1 + 2 * s) / 30))
    low, high = (optimize.brentq(lambda x, p=p: weight @ mean.cdf(x) - p, 4, 7) for p in (0.025, 0.975))
    report = bayesdsl.run(f"weight ~ group; {EQUAL} vs H1: unconstrained", data="data/plantgrowth.csv")
    assert f"{weight @ mean.mean():.2f} [{low:.2f}, {high:.2f}] for “trt2”" in " ".join(str(report).split())


def test_an_order_beside_a_covariate_against_a_grid_over_both_gs():
    rng = np.random.default_rng(0)
    group, x = np.arange(30) % 3, rng.normal(size=30)
    y = x + 0.4 * group + rng.normal(size=30)
    coding = linalg.helmert(3).T
    columns = np.column_stack([coding[group], (x - x.mean()) / x.std()])
    columns, centred = columns - columns.mean(axis=0), y - y.mean()
    g = np.exp(np.linspace(-6, 12, 37))
    first, second = (each.ravel() for each in np.meshgrid(g, g))
    prior = stats.invgamma.pdf(first, 0.5, scale=1 / 8) * stats.invgamma.pdf(second, 0.5, scale=1 / 16)
    covariance = np.linalg.inv(
        columns.T @ columns + np.eye(3) / np.column_stack([first, first, second])[:, None]
    )
    mean = covariance @ columns.T @ centred
    rest = centred @ centred - mean @ columns.T @ centred
    weight = prior * np.sqrt(np.linalg.det(covariance) * second) * rest**-14.5
    points = rng.choice(len(weight), 200_000, p=weight / weight.sum())
    noise = (np.linalg.cholesky(covariance)[points] @ rng.normal(size=(len(points), 3, 1)))[..., 0]
    effects = (mean[points] + noise * np.sqrt(rest[points] / rng.chisquare(29, len(points)))[:, None])[:, :2]
    chance = (np.diff(effects @ coding.T) > 0).all(axis=1).mean()

    data = {"y": y, "g": np.array(list("abc"))[group], "x": x}
    spec = "y ~ g + x; H0: mu[a] = mu[b] = mu[c] vs H1: mu[a] < mu[b] < mu[c] vs Hu: unconstrained"
    found = bayesdsl.run(spec, data=data).analyses[0].log_bf
    assert found["H1"] - found["Hu"] == pytest.approx(np.log(6 * chance), abs=0.01)
    assert found["Hu"] == pytest.approx(
        bayesdsl.run("y ~ g; keep = ~ x", data=data).analyses[0].log_bf["g"], abs=1e-6
    )


def rival_variances(kind, second, rng):
    """A formula, its other columns, noise, and a grid of the rows' covariances with log prior weights."""
    n, u = len(second), np.arange(-14, 14, 0.5)
    if kind == "covariate":
        x = stats.zscore(rng.normal(size=n))
        prior = stats.invgamma.logpdf(np.exp(u), 0.5, scale=1 / 16) + u
        return "g + x", {"x": x}, x, np.eye(n) + np.exp(u)[:, None, None] * np.outer(x, x), prior
    if kind == "variances":
        u = np.arange(-14, 14, 0.1)
        covariances = np.eye(n) * 2 * special.expit(np.outer(u, 2 * second - 1))[:, None]
        return "g; var_equal = FALSE", {}, 0, covariances, -np.logaddexp(u / 2, -u / 2)
    subject, grid = np.arange(n) // 6, np.stack(np.meshgrid(u, u)).reshape(2, -1, 1, 1)
    same = subject[:, None] == subject
    slopes = same * np.outer(second - 0.5, second - 0.5) * 2
    covariances = np.eye(n) + np.exp(grid[0]) * same + np.exp(grid[1]) * slopes
    prior = -np.logaddexp(grid / 2, -grid / 2).sum(axis=0).ravel()
    return "g + (1 | s)", {"s": subject}, rng.normal(size=n)[subject], covariances, prior


@pytest.mark.parametrize(("kind", "n"), [("covariate", 90), ("variances", 90), ("slopes", 48)])
def test_an_order_that_the_data_oppose_moves_the_variances(kind, n):
    rng, second = np.random.default_rng(1), np.arange(n) % 3 == 0
    right, columns, noise, covariances, prior = rival_variances(kind, second, rng)
    y = rng.normal(size=n) + noise - 6 * second
    spec = f"y ~ {right}; H0: mu[a] = mu[b] vs H1: mu[a] < mu[b]" + "; var_equal = TRUE" * (
        kind == "covariate"
    )
    found = bayesdsl.run(spec, data={"y": y, "g": np.where(second, "b", "a"), **columns}).analyses[0]
    assert abs(found.log_bf["H1"] - log_bf_rising(y, second, covariances, prior)) < found.error + 1e-3 < 0.02


def test_the_cells_of_two_factors_are_ordered_as_the_groups_of_one():
    frame = pd.read_csv("data/toothgrowth.csv")
    claim = "H0: mu[{0}OJ] = mu[{0}VC] vs H1: mu[{0}OJ] > mu[{0}VC] & mu[{1}OJ] = mu[{1}VC]"
    cells = bayesdsl.run(f"len ~ supp * factor(dose); {claim.format('0.5, ', '2, ')}", data=frame)
    named = frame.assign(cell=frame.dose.map({0.5: "low", 1: "mid", 2: "high"}) + frame.supp)
    groups = bayesdsl.run(f"len ~ cell; {claim.format('low', 'high')}", data=named)
    assert cells.analyses[0].log_bf["H1"] == pytest.approx(groups.analyses[0].log_bf["H1"], abs=1e-6)


def test_an_order_keeps_the_pairing():
    claims = "H0: mu[round] = mu[square] vs H1: mu[round] > mu[square] vs H2: mu[round] < mu[square]"
    analysis = bayesdsl.run(f"RT ~ shape + (1 | ID); {claims}", data="data/puzzles.csv").analyses[0]
    found, error = analysis.log_bf, analysis.error[0]
    two_sided = bayesdsl.run("RT ~ shape + (1 | ID)", data="data/puzzles.csv").analyses[0].log_bf["shape"]
    assert abs(np.logaddexp(found["H1"], found["H2"]) - np.log(2) - two_sided) < error < 0.005
    assert found["H1"] > two_sided


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("len ~ supp + factor(dose); H0: unconstrained vs H1: mu[OJ, 1] < mu[OJ, 2]", "need the term"),
        ("len ~ supp * factor(dose); H0: mu[OJ] = mu[VC] vs H1: mu[1] < mu[2]", "those of `supp`"),
        ("len ~ supp + dose; H0: unconstrained vs H1: mu[1] < mu[2]", r"factor\(dose\)"),
    ],
)
def test_means_that_the_formula_cannot_order(spec, cause):
    with pytest.raises(bayesdsl.SpecError, match=cause):
        bayesdsl.run(spec, data="data/toothgrowth.csv")
