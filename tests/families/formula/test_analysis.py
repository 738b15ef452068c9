"""Formulas from spec to result. Expected values are from a brute-force grid over every g, or from R."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import bayesdsl

DATA = Path(__file__).parents[3] / "examples/data"


def analyse(spec, data):
    return bayesdsl.run(spec, data=DATA / f"{data}.csv" if isinstance(data, str) else data).analyses[0]


def log_bf(spec, data):
    return {name: values[0] for name, values in analyse(spec, data).log_bf.items()}


def simulated(seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": ["p", "q"] * 18, "b": ["u", "u", "v", "v", "w", "w"] * 6})
    frame = frame.assign(id=np.repeat(range(6), 6), x=rng.normal(size=36), z=rng.normal(size=36))
    return frame.assign(y=frame.x + (frame.b == "u") + rng.normal(size=36))


def test_kept_terms_are_in_the_baseline():
    found = log_bf("VitC ~ Cult * HeadWt; keep = ~ HeadWt", "cabbages")
    against_intercept = {"1": 13.7515756855, "Cult": 23.1797559466, "Cult + Cult:HeadWt": 22.6292975035}
    assert found == pytest.approx({k: v - 13.7515756855 for k, v in against_intercept.items()}, abs=1e-6)


def test_regression_with_a_kept_term_and_an_interaction():
    found = log_bf("stack.loss ~ Air.Flow * Water.Temp; keep = ~ Acid.Conc.", "stackloss")
    *_, full = found.values()
    assert len(found) == 5
    assert [found["Air.Flow"], full] == pytest.approx(
        np.array([12.5977296987, 14.4902067607]) - 0.2827055008, abs=1e-8
    )


def test_the_margins_of_a_kept_interaction_are_kept():
    analysis = analyse("y ~ a * b + x; keep = ~ a:b", simulated())
    assert (list(analysis.hypotheses), analysis.facts["constant"]) == (["1", "x"], ("a", "b", "a:b"))


def test_named_formulas_need_not_be_nested():
    spec = "H0: VitC ~ HeadWt vs H1: VitC ~ Cult + HeadWt vs H2: VitC ~ log(HeadWt) + Cult; P(H0) = 0.5"
    analysis = analyse(spec, "cabbages")
    expected = np.array([13.7515756855, 23.1797559466, 25.0309173045])
    np.testing.assert_allclose(analysis.log_bf.matrix[0], expected - expected[0], atol=1e-6)
    np.testing.assert_allclose(np.exp(analysis.log_prior), [[0.5, 0.25, 0.25]])


def test_groups_are_crossed_with_a_sweep_of_named_scales():
    analysis = analyse("len ~ factor(dose); by = supp; rscale_fixed = c(medium, ultrawide)", "toothgrowth")
    expected = [11.7234853581, 12.2135042076, 19.0476642952, 19.6456272223]
    np.testing.assert_allclose(analysis.log_bf["factor(dose)"], expected, atol=1e-6)
    effects = analysis.tables["effects"]
    assert list(zip(effects["supp"], effects["rscale_fixed"], strict=True)) == [
        ("OJ", 0.5),
        ("OJ", 1),
        ("VC", 0.5),
        ("VC", 1),
    ]
    np.testing.assert_allclose(effects["log_bf_matched"], expected, atol=1e-6)


def test_a_numeric_column_with_few_values_is_a_regression_with_a_warning():
    analysis = analyse("len ~ dose", "toothgrowth")
    assert analysis.log_bf["dose"][0] == pytest.approx(26.5922411768, abs=1e-8)
    assert [(note.warning, note.values["advice"]) for note in analysis.notes] == [(True, "factor(dose)")]
    assert analyse("len ~ factor(dose)", "toothgrowth").notes == analyse("rating ~ .", "attitude").notes == ()


def test_error_strata_are_random_terms_less_the_residual():
    strata = analyse("RT ~ shape * color + Error(ID / (shape * color))", "puzzles")
    expected = [0, 0.5145548941, 0.6805174812, 1.3069849950, 0.3212522040]
    np.testing.assert_allclose(strata.log_bf.matrix[0], expected, atol=1e-6)
    assert [note.key for note in strata.notes] == ["residual_stratum"]


def test_all_models_use_the_same_rows_and_each_response_its_own():
    frame = simulated()
    frame.loc[3, "z"] = frame.loc[5, "y"] = np.nan
    assert log_bf("y ~ a + z", frame)["a"] == pytest.approx(log_bf("y ~ a", frame.dropna())["a"], abs=1e-7)
    both = analyse("cbind(y, x) ~ a + z", frame)
    assert (both.inputs["response"].tolist(), both.inputs["n"].tolist()) == (["y", "x"], [34, 35])
    np.testing.assert_allclose(both.log_bf.matrix[1], analyse("x ~ a + z", frame).log_bf.matrix[0])


def test_the_dot_leaves_out_the_by_column():
    assert analyse("y ~ . - id - b; by = a", simulated()).facts["terms"] == ("x", "z")


def test_both_evaluators_agree_on_a_regression():
    subsets = log_bf("y ~ x * z", simulated())
    named = log_bf("H0: y ~ 1 vs H1: y ~ z vs H2: y ~ x * z", simulated())
    assert [named["H1"], named["H2"]] == pytest.approx([subsets["z"], subsets["x + z + x:z"]], abs=1e-7)


def test_nesting_spans_the_slopes_of_each_group():
    assert log_bf("H0: y ~ a * x vs H1: y ~ a / x", simulated())["H1"] == pytest.approx(0, abs=1e-7)


@given(st.integers(0, 1000), st.sampled_from(["y ~ x + z", "y ~ a * b + (1 | id)", "y ~ b + x"]))
@settings(max_examples=12)
def test_units_shifts_and_row_order_change_nothing(seed, spec):
    frame = simulated(seed)
    moved = frame.assign(y=5 - 1e4 * frame.y, x=frame.x / 300 + 7).sample(frac=1, random_state=seed)
    assert log_bf(spec, moved) == pytest.approx(log_bf(spec, frame), abs=1e-6)


def test_the_model_prior_moves_posteriors_but_not_bayes_factors():
    analysis = analyse("y ~ x + z; model_prior = beta_binomial", simulated())
    bf = np.exp(list(log_bf("y ~ x + z", simulated()).values()))
    weights = bf * [2, 1, 1, 2]
    np.testing.assert_allclose(analysis.posterior.matrix[0], weights / weights.sum())
    assert analysis.tables["effects"]["log_bf_all"][1] == pytest.approx(
        np.log(weights[2:].sum() / weights[:2].sum())
    )


def test_model_names_are_made_alike_one_by_one_and_all_together():
    names = analyse("rating ~ .", "attitude").hypotheses
    assert list(names) == [names[model] for model in range(64)]
    assert list(names[:4]) == ["1", "complaints", "privileges", "complaints + privileges"]


def test_post_hoc_bayes_factors_are_those_of_r():
    table = analyse("weight ~ group", "plantgrowth").tables["post_hoc"]
    np.testing.assert_allclose(table["log_bf"], [-0.4307198861, 0.573624884, 1.85479726], atol=1e-4)
    np.testing.assert_allclose(np.exp(table["log_posterior_odds"] - table["log_bf"]), 0.5874, atol=1e-4)


def test_post_hoc_tests_pair_by_subject():
    frame = simulated().sample(frac=1, random_state=1)
    table = analyse("y ~ a * b + (1 | id)", frame).tables["post_hoc"]
    means = frame.pivot_table("y", "id", "b")
    assert (table["first"][1], table["second"][1], table["paired_by"][1]) == ("u", "w", "id")
    assert table["t"][1] == pytest.approx(stats.ttest_rel(means.u, means.w).statistic)


def test_groups_may_differ_in_their_levels():
    frame = simulated().query("a == 'q' or b != 'w'")
    tables = analyse("y ~ b; by = a; rscale_fixed = c(0.5, 1)", frame).tables
    assert tables["post_hoc"]["a"].tolist() == ["q"] * 6
    assert tables["descriptives"]["n"].tolist() == [12, 6, 6, 18, 6, 6, 6]


def test_estimates_are_labelled_by_their_levels():
    frame = simulated()
    frame = frame.assign(y=frame.y / 1000 + 10 * (frame.a == "q") + 3 * (frame.b == "v") * (frame.a == "p"))
    tables = analyse("y ~ a * b", frame).tables
    cells = frame.groupby(frame.a + ":" + frame.b).y
    for name, column in (("means", "estimate"), ("descriptives", "mean")):
        assert tables[name]["level"][-6:].tolist() == list(cells.groups)
        np.testing.assert_allclose(tables[name][column][-6:], cells.mean(), atol=1e-5)
    np.testing.assert_allclose(tables["descriptives"]["sd"][-6:], cells.std())


def test_robustness_is_the_sweep_over_half_and_twice_the_scale():
    tables = analyse("RT ~ shape * color + (1 | ID)", "puzzles").tables
    swept = analyse("RT ~ shape * color + (1 | ID); rscale_fixed = c(0.25, 0.5, 1)", "puzzles")
    np.testing.assert_allclose(tables["robustness"]["log_bf:shape"], swept.log_bf["shape"], atol=1e-7)
    expected = swept.tables["effects"]["log_bf_matched"]
    np.testing.assert_allclose(tables["effects_robustness"]["log_bf_matched"], expected, atol=1e-7)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("y ~ (1 | id)", "nothing to compare"),
        ("y ~ y + x", "`y` is the response"),
        ("y ~ x - typo", "no column `typo`"),
        ("y ~ x + I(2 * x + 1)", r"`I\(2 \* x \+ 1\)` is collinear with `x`"),
        ("y ~ a + (1 | a)", "fixed factor of this test"),
        ("y ~ a + b; by = a", "a = p: `a` has one level only"),
        ("y ~ x; rscale_fixed = 1", "`rscale_fixed` is not used"),
        ("y ~ x; rscale_numeric = wid", "cannot be `wid`"),
        ("y ~ x; model_prior = beta_binomial(0, 1)", "`a` must be greater than 0"),
        ("y ~ x; keep = y ~ z", "takes no response"),
        ("H0: y ~ a + b vs H1: y ~ b + a", "`H0` and `H1` are the same model"),
        ("H0: y ~ a vs H1: x ~ a", "same response"),
        ("y ~ x * z; rscale_numeric = seq(1, 2, length = 5e6)", "too many results"),
    ],
)
def test_faults(spec, cause):
    with pytest.raises(bayesdsl.SpecError, match=cause):
        analyse(spec, simulated())


def test_limits_are_refused_with_the_count():
    rng = np.random.default_rng(0)
    wide = {name: rng.normal(size=2002) for name in ["y", *(f"x{i}" for i in range(30))]}
    with pytest.raises(bayesdsl.SpecError, match="has 1,073,741,824 submodels") as caught:
        analyse("y ~ .", wide)
    assert "keep" in caught.value.hint
    with pytest.raises(bayesdsl.SpecError, match=r"`factor\(g\)` has 1,001 levels"):
        analyse("y ~ factor(g)", {"y": wide["y"], "g": np.arange(2002) // 2})


def test_wide_data_under_a_random_term_get_a_warning():
    wide = {"pre": [3.0, 5, 4, 8, 6, 9], "group": list("aaabbb"), "id": list(range(6))}
    assert "Each id has only one row" in bayesdsl.run("pre ~ group + (1 | id)", data=wide).to_text()
    assert analyse("RT ~ shape + (1 | ID)", "puzzles").notes == ()


@pytest.mark.parametrize("scale", ["1e-6", "1e6"])
def test_the_extreme_scales_have_a_report(scale):
    report = bayesdsl.run(f"len ~ supp; rscale_fixed = {scale}", data=DATA / "toothgrowth.csv")
    assert "<svg" in report.to_html()


@pytest.mark.parametrize("scale", ["1e-200", "2e6"])
def test_scales_beyond_those_are_refused(scale):
    with pytest.raises(bayesdsl.SpecError, match="must be from 1e-6 to 1e6"):
        analyse(f"len ~ supp; rscale_fixed = {scale}", "toothgrowth")


@pytest.mark.parametrize("test", ["y ~ gg", "y ~ gg; H0: mu[a] = mu[b] vs H1: mu[a] < mu[b]"])
@pytest.mark.parametrize("scale", ["-1", "wiide"])
def test_a_faulty_scale_is_listed_with_a_faulty_column(test, scale):
    with pytest.raises(bayesdsl.SpecError) as caught:
        bayesdsl.run(f"{test}; rscale_fixed = {scale}", data={"y": [1, 2, 4, 3], "g": list("abab")})
    (second,) = caught.value.others
    assert "`gg`" in caught.value.cause
    assert "`rscale_fixed`" in second.cause


@pytest.mark.parametrize(
    ("spec", "plain"),
    [
        ("y ~ factor(b) + x; keep = ~ b", "y ~ x; keep = ~ b"),
        ("y ~ as.factor(ID) + x; keep = ~ factor(id)", "y ~ x; keep = ~ factor(id)"),
        ("y ~ exp(Z) + x - exp(z)", "y ~ x"),
        ('y ~ b + x - factor("b")', "y ~ x"),
        ("y ~ a + (factor(a) | id)", "y ~ a + (a | id)"),
        ("y ~ factor(A) + Error(id/a)", "y ~ a + (a | id)"),
        ("y ~ . - b - x - z; keep = ~ (1 | id)", "y ~ a + (1 | id)"),
        ("y ~ . - b - x - z + (1 | ID)", "y ~ a + (1 | id)"),
        ("H0: y ~ (1 | id) vs H1: y ~ . - b - x - z", "H0: y ~ (1 | id) vs H1: y ~ a"),
    ],
)
def test_a_variable_counts_once_however_it_is_written(spec, plain):
    found, expected = (list(log_bf(each, simulated()).values()) for each in (spec, plain))
    assert found == pytest.approx(expected, abs=1e-7)


def test_a_variable_keeps_the_name_that_the_formula_first_gives_it():
    assert list(log_bf("y ~ factor(B) + b", simulated())) == ["1", "factor(B)"]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ('y ~ a + x - "typo"', "no column `typo`"),
        ("Y ~ factor(y)", "is the response"),
        ("y ~ a + (y | id)", "is the response"),
        ("H0: y ~ a vs H1: y ~ factor(a)", "the same model"),
    ],
)
def test_formulas_that_cannot_mean_what_they_say_are_refused(spec, cause):
    with pytest.raises(bayesdsl.SpecError, match=cause):
        analyse(spec, simulated())


@pytest.mark.parametrize(
    ("written", "in_r", "advice"),
    [("x + x^2", "x", "I(x^2)"), ("a * (x + exp(z)^2)", "a * (x + exp(z))", "I(exp(z)^2)")],
)
def test_a_lone_power_is_read_as_r_reads_it_with_a_warning(written, in_r, advice):
    assert log_bf(f"y ~ {written}", simulated()) == log_bf(f"y ~ {in_r}", simulated())
    for spec in (f"y ~ {written}", f"outliers(y ~ {written})"):
        text = " ".join(bayesdsl.run(spec, data=simulated()).to_text().split())
        assert f"For the power, write `{advice}`" in text


def test_units_are_counted_among_the_rows_used():
    frame = simulated()
    frame.loc[frame.id == 0, "y"] = np.nan
    assert analyse("y ~ b + (1 | id)", frame).facts["units"] == 5
    assert analyse("y ~ b + (1 | id); by = a", frame).facts["units"] is None


@pytest.mark.parametrize("spec", ["y ~ b + Error(id/b)", "H0: y ~ Error(id/b) vs H1: y ~ b + Error(id/b)"])
def test_a_stratum_may_be_the_residual_in_one_group_only(spec):
    twice = simulated().assign(site="twice")
    once = simulated(1).query("a == 'p'").assign(site="once")
    together = analyse(f"{spec}; by = site", pd.concat([once, twice]))
    apart = [analyse(spec, frame) for frame in (once, twice)]
    np.testing.assert_allclose(together.log_bf.matrix, [each.log_bf.matrix[0] for each in apart], atol=1e-7)
    means = np.concatenate([each.tables["means"]["upper"] for each in apart])
    np.testing.assert_allclose(together.tables["means"]["upper"], means, atol=1e-6)


def test_slopes_too_nearly_collinear_to_estimate_leave_the_bayes_factors_standing():
    time, z, y = np.random.default_rng(0).normal(size=(3, 50))
    report = bayesdsl.run("y ~ time * z", data={"time": 1e9 + time, "z": z, "y": y})
    assert "too nearly collinear" in " ".join(report.to_text().split())
    centred = log_bf("y ~ time * z", {"time": time, "z": z, "y": y})
    assert report.to_dict()["analyses"][0]["rows"][0]["log_bf"] == pytest.approx(centred, abs=1e-5)


def test_the_robustness_of_a_sampled_model_agrees_with_a_sweep():
    i = np.arange(12)
    data = {"y": (7 * i * i + 3) % 23 / 4, "x": 5 * i % 13 - 6, "g": i % 2, "a": i % 3, "id": i // 2}
    spec = "H0: y ~ (factor(g) | x) vs H1: y ~ id * factor(a) + (factor(g) | x)"
    analysis = analyse(spec, data)
    twice = analyse(f"{spec}; rscale_fixed = 1; rscale_numeric = sqrt(2) / 2", data)
    assert twice.outcome.method == "quasi_monte_carlo"
    assert analysis.tables["robustness"]["log_bf:H1"][-1] == pytest.approx(twice.log_bf["H1"][0], abs=7e-3)
