import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import bayesdsl
from tests.oracles.order import log_bf_chain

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
