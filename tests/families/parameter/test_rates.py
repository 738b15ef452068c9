"""Rates from raw counts: exposures, and scatter beyond the Poisson's."""

import pickle

import numpy as np
import pytest
from scipy import optimize

import bayesdsl
from tests.oracles import two_groups as oracle

ONE, TWO = (
    "H0: lambda = 3 vs H1: lambda != 3; y ~ 1",
    "H0: lambda1 = lambda2 vs H1: lambda1 != lambda2; y ~ g",
)


def counts(n, size, seed=0):
    rng = np.random.default_rng(seed)
    side, exposure = np.arange(n) % 2, rng.lognormal(0, 0.7, n)
    y = rng.poisson(rng.gamma(size, 4 / size, n) * exposure * np.where(side, 1, 2))
    return {"y": y, "g": np.array(["a", "b"])[side], "years": exposure}


def analysis(spec, data):
    return bayesdsl.run(spec, data=data).analyses[0]


@pytest.mark.parametrize(("spec", "exposed"), [(ONE, True), (TWO, False), (TWO, True)])
def test_overdispersed_counts_are_negative_binomial(spec, exposed):
    data = counts(36, 1.5)
    exposure, side = data["years"] if exposed else np.ones(36), (data["g"] == "b") if spec == TWO else None
    expected = oracle.overdispersed(data["y"], exposure, side, 1 if spec == TWO else 3, step=0.1, reach=4)
    found = analysis(spec + "; exposure = years" * exposed, data)
    assert found.log_bf["H1"] == pytest.approx([expected], abs=1e-6)
    assert found.notes[0].rejected == (0,)


@pytest.mark.parametrize(("size", "stated"), [(1e9, ""), (1.5, "; family = poisson")])
def test_poisson_counts_give_the_test_of_their_totals(size, stated):
    data = counts(40, size)
    totals = "; ".join(
        f"count{i} = {data['y'][data['g'] == g].sum()}; exposure{i} = {data['years'][data['g'] == g].sum()}"
        for i, g in ((1, "a"), (2, "b"))
    )
    found = analysis(f"{TWO}; exposure = years{stated}", data)
    assert found.log_bf["H1"] == pytest.approx(analysis(TWO.replace("y ~ g", totals), None).log_bf["H1"])
    assert found.notes[0].warning == bool(stated)


def test_the_classical_estimate_solves_the_quasi_likelihood_equations():
    y, _, t = counts(30, 1.5).values()

    def equations(logs):
        mean = np.exp(logs[0]) * t
        variance = mean + np.exp(logs[1]) * mean**2
        return [np.sum((y - mean) * mean / variance), np.sum((y - mean) ** 2 / variance) - 29]

    found = analysis(f"{ONE}; exposure = years", {"y": y, "years": t}).statistics["estimate"]
    assert found == pytest.approx(
        [np.exp(optimize.least_squares(equations, [2, -1], xtol=1e-14).x[0])], rel=1e-6
    )


def test_groups_and_looks_each_take_their_own_counts():
    wide, narrow = counts(24, 0.7), counts(24, 1e9)
    data = {name: np.append(wide[name], narrow[name]) for name in wide} | {"site": np.repeat(["u", "v"], 24)}
    report = bayesdsl.run(f"{ONE}; exposure = 2; by = site; sequential = TRUE; every = 10", data=data)
    steps = pickle.loads(pickle.dumps(report)).analyses[0].tables["sequential"]
    assert steps["n"].tolist() == [10, 20, 24] * 2
    alone = [
        analysis(f"{ONE}; exposure = 2", {"y": part["y"][:n]}).log_bf["H1"][0]
        for part in (wide, narrow)
        for n in (10, 20, 24)
    ]
    assert steps["log_bf:H1"] == pytest.approx(alone, abs=1e-8)
    assert "every 10 rows" in " ".join(str(report).split())


@pytest.mark.parametrize("y", [[0, 0, 0, 0, 0, 0], [9, 0, 0, 0, 31, 0]])
def test_groups_without_events_have_a_finite_answer(y):
    found = analysis(f"{TWO}; family = negative_binomial", {"y": y, "g": [*"ababab"]})
    assert (found.log_bf["H1"][0] > 0) if any(y) else (found.log_bf["H1"][0] == pytest.approx(0, abs=1e-9))


def test_an_exposure_must_be_positive():
    with pytest.raises(bayesdsl.SpecError, match=r"row 2.*an exposure"):
        analysis(f"{ONE}; exposure = t", {"y": [1, 2], "t": [1, 0]})


def test_overdispersion_alone_seldom_gives_strong_evidence():
    rng = np.random.default_rng(2)
    data = {
        "y": rng.negative_binomial(1, 0.1, 800),
        "g": np.arange(800) % 2,
        "study": np.arange(800) // 40,
    }
    strong = [
        analysis(f"{TWO}; by = study{more}", data).log_bf["H1"] > np.log(10)
        for more in ("", "; family = poisson")
    ]
    assert strong[0].sum() <= 1 < 4 <= strong[1].sum()
