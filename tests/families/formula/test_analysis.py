"""Formulas from spec to result. Expected values are from a brute-force grid over every g, or from R."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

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
    against_intercept = {"1": 13.7515756855, "Cult": 23.1797559466, "Cult + Cult:HeadWt": 22.045929}
    assert found == pytest.approx({k: v - 13.7515756855 for k, v in against_intercept.items()}, abs=1e-4)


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
    strata = analyse("RT ~ shape * color + Error(ID / (shape * color)); rscale_random = 1", "puzzles")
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


def test_robustness_varies_every_scale():
    spec = "RT ~ shape * color + (1 | ID); slopes = FALSE"
    tables = analyse(f"{spec}; rscale_random = 1", "puzzles").tables
    scales = {"rscale_fixed": [0.25, 0.5, 1], "rscale_random": [0.5, 1, 2]}
    swept = bayesdsl.run(spec, data=DATA / "puzzles.csv", cases=scales).analyses[0]
    np.testing.assert_allclose(tables["robustness"]["log_bf:shape"], swept.log_bf["shape"], atol=1e-3)
    expected = swept.tables["effects"]["log_bf_matched"]
    np.testing.assert_allclose(tables["effects_robustness"]["log_bf_matched"], expected, atol=1e-3)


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
        ("y ~ x; model_prior = bernoulli(1)", "`p` must be"),
        ("y ~ x; model_prior = bernouli(0.5)", "cannot be `bernouli`"),
        ("H0: y ~ (1 | id) vs H1: y ~ a + (1 | id); slopes = TRUE", "no slopes but those written"),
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
    wide = {name: rng.normal(size=2002) for name in ["y", *(f"x{i}" for i in range(101))]}
    with pytest.raises(bayesdsl.SpecError, match="has 101 terms to test") as caught:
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


@pytest.mark.parametrize("spec", ["y ~ x * z", "y ~ a * x", "y ~ a * x + (1 | id)"])
def test_the_origin_of_a_numeric_variable_changes_no_bayes_factor(spec):
    frame = simulated()
    assert log_bf(spec, frame.assign(x=frame.x + 2020)) == pytest.approx(log_bf(spec, frame), abs=1e-3)


def test_the_slopes_of_a_regression_with_an_interaction_are_at_the_means():
    rng = np.random.default_rng(0)
    x, z, noise = rng.normal(size=(3, 200))
    x, z = x - x.mean(), z - z.mean()
    data = {"y": 2 * x - z + 3 * x * z + noise / 100, "x": 1e6 + x, "z": 7 + z / 10}
    tables = analyse("y ~ x * z", data).tables
    for found in (tables["coefficients"]["estimate"][1:], tables["averaged"]["estimate"]):
        np.testing.assert_allclose(found, [2, -10, 30], rtol=2e-3)


def test_bernoulli_gives_each_term_its_probability():
    analysis = analyse("y ~ x + z; model_prior = bernoulli(0.2)", simulated())
    np.testing.assert_allclose(np.exp(analysis.log_prior), [[0.64, 0.16, 0.16, 0.04]])
    np.testing.assert_allclose(analysis.tables["effects"]["prior"], 0.2)


def test_responses_that_share_a_design_keep_their_own_results_and_faults():
    frame = simulated().assign(flat=1.0)
    together = analyse("cbind(y, x, z) ~ b; by = a; rscale_fixed = c(0.5, 1)", frame)
    apart = [analyse(f"{name} ~ b; by = a; rscale_fixed = c(0.5, 1)", frame) for name in "yxz"]
    np.testing.assert_allclose(
        together.log_bf["b"], np.hstack([each.log_bf["b"] for each in apart]), atol=1e-6
    )
    with pytest.raises(bayesdsl.SpecError, match="response = flat: the response has the same value"):
        analyse("cbind(y, flat, z) ~ a * b", frame)


@pytest.mark.parametrize(
    "spec",
    [
        "y ~ x * z",
        "y ~ b + x",
        "y ~ a + (1 | id)",
        "y ~ b; H0: mu[u] = mu[v] vs H1: mu[u] > mu[v] > mu[w]",
        "y ~ b * x; contrast = b[x, u] - b[x, v]",
    ],
)
def test_weights_give_the_result_of_repeated_rows(spec):
    frame = simulated().assign(count=np.arange(36) % 4 + 1)
    weighted, repeated = (
        analyse(f"{spec}; weights = count", frame),
        analyse(spec, frame.loc[frame.index.repeat(frame["count"])]),
    )
    np.testing.assert_allclose(weighted.log_bf.matrix, repeated.log_bf.matrix, atol=2e-3)
    assert weighted.inputs["n"][0] == 90
    for name in weighted.tables.keys() - {"robustness", "effects_robustness"}:
        for key, column in weighted.tables[name].items():
            if column.dtype != object:
                np.testing.assert_allclose(
                    column, repeated.tables[name][key], rtol=0.02, atol=5e-3, err_msg=key
                )


def test_a_term_that_the_filled_cells_cannot_estimate_gets_no_verdict():
    a, b = np.repeat([[0, 0, 1, 1, 2, 2, 3], [0, 1, 1, 2, 2, 3, 3]], 6, axis=1)
    report = bayesdsl.run("y ~ factor(a) * factor(b)", data={"y": np.sin(np.arange(42)) + a, "a": a, "b": b})
    assert np.isnan(report.analyses[0].tables["effects"]["log_bf_matched"]).tolist() == [False, False, True]
    text = " ".join(report.to_text().split())
    assert "cannot estimate a × b, so there is no verdict" in text and "only 0 of its 9 degrees" in text
    assert "<svg" in report.to_html()


def test_one_empty_cell_and_a_nested_factor_keep_their_verdicts():
    frame = simulated().drop(columns="id")
    gap = analyse("y ~ a * b", frame.query("a == 'p' or b != 'w'"))
    nested = analyse("y ~ a / c", frame.assign(c=frame.a + frame.b))
    assert [note.key for note in gap.notes + nested.notes] == ["partly_estimable", "nested"]
    assert all(np.isfinite(each.tables["effects"]["log_bf_matched"]).all() for each in (gap, nested))


@pytest.mark.parametrize(("other", "advice"), [("b", "mu[b = u] - mu[b = v]"), ("x", "b[x]")])
def test_formulas_that_span_one_model_say_so_with_a_contrast_that_runs(other, advice):
    (note,) = (
        each
        for each in analyse(
            f"H0: y ~ a + a:{other} vs H1: y ~ a * {other}", simulated().drop(columns="id")
        ).notes
        if each.warning
    )
    assert f"contrast = {advice};" in note.values["advice"]
    assert analyse(f"y ~ a * {other}; {note.values['advice']}", simulated()).family == "contrast"


@given(st.integers(0, 1000), st.permutations(["a", "b", "x", "a:b", "(1 | id)"]))
@settings(max_examples=4)
def test_the_order_of_terms_changes_no_contrast(seed, terms):
    frame, contrast = simulated(seed), "contrast = mu[u, p] - mu[v]; slopes = FALSE"
    written = log_bf(f"y ~ {' + '.join(terms)}; {contrast}", frame)
    assert written == pytest.approx(log_bf(f"y ~ a * b + x + (1 | id); {contrast}", frame), abs=0.02)


@pytest.mark.parametrize("spec", ["y ~ a * x", "y ~ a + x; weights = w"])
def test_groups_with_one_design_get_the_results_that_they_would_alone(spec):
    spec += "; var_equal = TRUE"  # else one group is sampled, for a time that depends on the others
    site, row = np.indices((5, 11)).reshape(2, -1)
    y = np.random.default_rng(1).normal(row % 2) * (site != 1)  # the second site has no result
    data = {"site": site, "y": y, "a": np.array(["p", "q"])[row % 2], "x": row, "w": 1 + (site == 3) * row}
    together = bayesdsl.run(f"{spec}; by = site", data).analyses[0].log_bf.matrix
    assert np.isnan(together[1]).all()
    for each in (0, 2, 3, 4):
        alone = bayesdsl.run(spec, {name: column[site == each] for name, column in data.items()})
        assert together[each] == pytest.approx(alone.analyses[0].log_bf.matrix[0], abs=1e-6)


def test_nearly_collinear_predictors_keep_their_bayes_factors():
    x, gap, noise = np.random.default_rng(0).normal(size=(3, 50))
    report = bayesdsl.run("y ~ x + z", data={"x": x, "z": x + 1e-9 * gap, "y": gap + noise})
    apart = log_bf("y ~ x + z", {"x": x, "z": gap, "y": gap + noise})
    assert report.to_dict()["analyses"][0]["rows"][0]["log_bf"]["x + z"] == pytest.approx(
        apart["x + z"], abs=1e-4
    )
    assert "<svg" in report.to_html()


def test_the_coefficients_of_a_product_form_an_equation():
    x, z, noise = np.random.default_rng(0).normal([[3], [5], [0]], 1, (3, 2000))
    y = 7 + 2 * x - z + (x - x.mean()) * (z - z.mean()) + noise / 100
    table = bayesdsl.run("y ~ x * z", {"y": y, "x": x, "z": z}).analyses[0].tables["coefficients"]
    assert table["estimate"] == pytest.approx([7, 2, -1, 1], abs=0.01)
