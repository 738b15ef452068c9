"""A row with a weight gives what that many copies of it would."""

import numpy as np
import pytest

import bayesdsl

RNG = np.random.default_rng(8)
ROWS = {
    "y": RNG.standard_t(3, 24).round(1) * np.tile([3, 1], 12),
    "x": RNG.integers(0, 5, 24),
    "k": RNG.negative_binomial(1, 0.2, 24),
    "won": RNG.integers(0, 2, 24),
    "z": RNG.normal(size=24),
    "g": np.tile(["a", "b"], 12),
    "site": np.repeat(["u", "v"], 12),
}
WEIGHTS = RNG.integers(0, 5, 24) * np.tile([1, 2], 12) + (np.arange(24) % 3 > 0)
COPIES = {name: np.repeat(column, WEIGHTS) for name, column in ROWS.items()}
SPECS = [
    "H0: mu = 0 vs H1: mu != 0; y ~ 1",
    "H0: mu = 0 vs H1: mu != 0; y - x ~ 1",
    "H0: mu1 = mu2 vs H1: mu1 != mu2; y ~ g",
    "H0: var1 = var2 vs H1: var1 != var2; y ~ g",
    "H0: p1 = p2 vs H1: p1 != p2; won ~ g",
    "H0: lambda = 2 vs H1: lambda != 2; k ~ 1; exposure = x + 1",
    "H0: tau = 0 vs H1: tau != 0; ~ x + y",
    "~ x + y + z",
    "~ x + y; keep = ~ z",
]


def analysis(spec, data):
    return bayesdsl.run(spec, data=data).analyses[0]


@pytest.mark.parametrize("more", ["", "; by = site", "; sequential = TRUE; every = 12"])
@pytest.mark.parametrize("spec", SPECS)
def test_weights_are_copies(spec, more):
    found = analysis(f"{spec}{more}; weights = w", ROWS | {"w": WEIGHTS})
    expected = analysis(spec + more * ("by" in more), COPIES)
    assert found.log_bf.matrix == pytest.approx(expected.log_bf.matrix, abs=1e-7)
    assert found.statistics["p_value"] == pytest.approx(expected.statistics["p_value"])
    if "sequential" in more:
        steps = found.tables["sequential"]
        assert steps["n"][-1] == WEIGHTS.sum()
        assert steps["log_bf:H1"][-1] == pytest.approx(expected.log_bf["H1"][-1], abs=1e-7)


def test_a_pair_has_one_weight():
    spec = "H0: delta = 0 vs H1: delta != 0; y ~ g; paired = id; weights = w"
    data = {
        "y": [1, 3, 2, 7, 4, 5, 6],
        "g": [*"abababa"],
        "id": [1, 1, 2, 2, 3, 3, 4],
        "w": [2, 2, 1, 1, 3, 3, 5],
    }
    found = analysis(spec, data)
    assert (found.inputs["n"][0], found.inputs["xbar"][0], found.notes[0].values["count"]) == (6, -2, 5)
    with pytest.raises(bayesdsl.SpecError, match="the same weight"):
        analysis(spec, data | {"w": [2, 2, 1, 4, 3, 3, 5]})


def test_huge_weights_copy_no_rows():
    data = {"x": [1, 2, 3, 4], "y": [1, 3, 2, 4], "w": [10**11] * 4}
    report = bayesdsl.run("H0: tau = 0 vs H1: tau != 0; ~ x + y; weights = w", data=data)
    assert report.analyses[0].inputs["r"] == pytest.approx([2 / 3])
    assert len(report.to_html()) < 10**6
