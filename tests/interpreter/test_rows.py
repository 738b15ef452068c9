"""Sweeps, `cases`, `by` and `cbind`: which rows come out, and in what order."""

import itertools

import numpy as np
import pytest

import bayesdsl

T_TEST = "H0: delta = 0 vs H1: delta > 0"


def run(spec, **tables):
    return bayesdsl.run(spec, **tables).analyses[0]


def single(spec):
    return run(spec).log_bf["H1"][0]


def test_the_last_sweep_written_varies_fastest_priors_included():
    swept = run(f"n = c(5, 50); P(H0) = c(0.5, 0.9); {T_TEST}; prior: delta ~ cauchy(0, c(0.5, 1)); t = 1:3")
    combinations = list(itertools.product((5, 50), (0.5, 0.9), (0.5, 1), (1, 2, 3)))
    assert swept.varying == ("n", "P(H0)", "prior_scale", "t")
    assert list(zip(*(swept.inputs[name] for name in swept.varying), strict=True)) == combinations
    for row, (n, chance, scale, t) in enumerate(combinations):
        log_bf = single(f"{T_TEST}; n = {n}; t = {t}; prior: delta ~ cauchy(0, {scale})")
        assert swept.log_bf["H1"][row] == pytest.approx(log_bf, abs=1e-9)
        assert swept.posterior["H0"][row] == pytest.approx(chance / (chance + (1 - chance) * np.exp(log_bf)))


def test_swept_bounds_may_change_their_order():
    swept = run("H0: 0 < delta < 0.5 vs H1: delta > c(-1, 0.2, 1) vs H2: otherwise; t = 2; n = 9")
    for row, bound in enumerate((-1, 0.2, 1)):
        alone = run(f"H0: 0 < delta < 0.5 vs H1: delta > {bound} vs H2: otherwise; t = 2; n = 9")
        assert swept.log_bf.matrix[row] == pytest.approx(alone.log_bf.matrix[0], abs=1e-9)


def test_cases_fill_settings_carry_the_rest_and_cross_with_sweeps():
    cases = {"study": ["a", "b"], "T": [1.0, 2.5], "width": [0.3, 0.9]}
    batch = run(f"{T_TEST}; n = c(10, 20); prior: delta ~ cauchy(0, width)", cases=cases)
    assert batch.inputs["study"].tolist() == ["a", "a", "b", "b"]
    assert batch.inputs["n"].tolist() == [10, 20, 10, 20]
    assert batch.log_bf["H1"][3] == pytest.approx(
        single(f"{T_TEST}; t = 2.5; n = 20; prior: delta ~ cauchy(0, 0.9)")
    )


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("1", "at least 2 observations"), ("2.5", "whole number"), ("", "missing"), ("ten", "ten")],
)
def test_a_bad_case_is_named_by_its_line(tmp_path, cell, cause):
    (tmp_path / "c.csv").write_text(f"Studies\n\nt,n\n1,10\n\n2,{cell}\n3,30\n")
    with pytest.raises(bayesdsl.SpecError, match=cause) as caught:
        run(T_TEST, cases=tmp_path / "c.csv")
    assert "line 6 of c.csv" in str(caught.value)


def test_a_setting_cannot_be_in_both_spec_and_cases():
    with pytest.raises(bayesdsl.SpecError, match="given twice"):
        run(f"{T_TEST}; n = 5", cases={"t": [1], "n": [9]})


def test_a_column_named_like_a_switch_is_not_silently_carried():
    with pytest.raises(bayesdsl.SpecError, match="cannot change from row to row"):
        run(T_TEST, cases={"t": [1], "n1": [9], "n2": [9], "var_equal": ["FALSE"]})


def test_by_and_cbind_equal_their_parts_each_with_its_own_complete_rows():
    rng = np.random.default_rng(1)
    data = {"a": rng.normal(size=80), "b": rng.normal(size=80), "g": rng.choice(["u", "v"], 80)}
    data |= {"site": np.repeat([10, 9], 40), "sex": np.tile(["m", "f"], 40)}
    data["a"][:5] = np.nan
    batch = run(f"{T_TEST}; cbind(a, b) ~ g; by = site + sex", data=data)
    labels = list(zip(*(batch.inputs[name] for name in ("response", "site", "sex")), strict=True))
    assert labels == list(itertools.product("ab", ("9", "10"), "fm"))
    assert batch.data[0].dropped == 5
    for row, (response, site, sex) in enumerate(labels):
        chosen = (data["site"] == int(site)) & (data["sex"] == sex)
        alone = run(f"{T_TEST}; {response} ~ g", data={name: column[chosen] for name, column in data.items()})
        assert batch.log_bf["H1"][row] == pytest.approx(alone.log_bf["H1"][0], abs=1e-10)


def test_a_degenerate_group_is_named():
    analysis = run(f"{T_TEST}; y ~ 1; by = site", data={"y": [1, 2, 3, 3], "site": list("aabb")})
    assert analysis.reasons[0] is None
    assert "the values do not vary" in analysis.reasons[1]


def test_prior_probabilities_from_a_column_of_cases():
    analysis = run(T_TEST, cases={"t": [2, 2], "n": [20, 20], "P(H0)": [0.5, 0.9]})
    odds = analysis.posterior["H1"] / analysis.posterior["H0"]
    assert odds == pytest.approx(np.exp(analysis.log_bf["H1"]) * [1, 1 / 9])


def test_shared_cases_are_for_the_tests_that_they_fill(tmp_path):
    (tmp_path / "studies.csv").write_text("t,n\n2,20\n1,30\n")
    tests = ("", "n = 5", "t = 1; n = 9", "x = c(1, 2, 4)")
    (spec := tmp_path / "a.bayes").write_text("\ntest\n".join([f"cases = studies.csv; {T_TEST}", *tests]))
    sizes = [analysis.inputs["n"].tolist() for analysis in bayesdsl.run(spec).analyses]
    assert sizes == [[20, 30], [5, 5], [9], [3]]


def test_many_tests_share_one_limit_on_rows():
    with pytest.raises(bayesdsl.SpecError, match="the limit is 100,000 in a spec of 1,000 tests"):
        bayesdsl.run(f"{T_TEST}; t = 1:400; n = 2:400" + "\ntest" * 1000)


def test_a_column_of_cases_is_never_ignored_for_being_a_word():
    spec = "H0: independent vs H1: associated; table = rbind(c(a, 2), c(3, 4))"
    with pytest.raises(bayesdsl.SpecError, match="`sampling` cannot change from row to row"):
        run(spec, cases={"a": [1, 5], "sampling": ["rows", "rows"]})


@pytest.mark.parametrize(
    ("prior", "idle"), [("", ("sd", "rscale")), ("prior: mu ~ cauchy(0, rscale)", ("sd",))]
)
def test_columns_that_look_like_settings_but_fill_none_are_named(prior, idle):
    cases = {name: [2] for name in ("study", "xbar", "n", "sigma", "sd", "rscale")}
    (note,) = run(f"H0: mu = 0 vs H1: mu != 0; {prior}", cases=cases).notes
    assert (note.key, note.values["columns"]) == ("idle_columns", idle)


def test_typed_samples_share_the_specs_limit():
    with pytest.raises(bayesdsl.SpecError, match="the limit is 100,000 in a spec of 1,000 tests"):
        run(f"{T_TEST}; x = 1:2e5" + "; test" * 1000)


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        ("H0: independent vs H1: associated; ~ g + won", "concentration"),
        ("H0: independent vs H1: associated; ~ g + won; sequential = TRUE", "n"),
        ("H0: mu = 0 vs H1: mu > 0; a ~ 1; sigma = c(1, 2)", "sigma"),
        ("H0: delta = 0 vs H1: delta > 0; cbind(a, b) ~ g", "response"),
        ("H0: delta = 0 vs H1: delta > 0; a ~ g", "first"),
        ("H0: delta = 0 vs H1: delta > 0; a ~ g", "mean"),
        ("H0: p = 0.5 vs H1: p > 0.5; won ~ 1", "sd"),
        ("~ a + b + c", "x"),
    ],
)
def test_a_by_column_may_be_named_like_anything_of_ours(spec, name):
    def columns(header):
        rng = np.random.default_rng(0)
        data = {key: rng.normal(size=16) for key in "abc"} | {"g": [*"uv"] * 8, "won": [0, 0, 1, 1] * 4}
        report = bayesdsl.run(f"{spec}; by = {header}", data=data | {header: np.repeat(["P", "Q"], 8)})
        report.to_markdown()
        (found,) = report.analyses
        return [
            list(map(str, column))
            for table in (found.inputs, *found.tables.values())
            for column in table.values()
        ]

    assert columns(name) == columns("site")


@pytest.mark.parametrize(("share", "cases"), [("0.55", None), ("share", {"share": [0.55]})])
def test_a_count_may_be_worked_out_from_a_share(share, cases):
    spec = f"H0: p = 0.5 vs H1: p > 0.5; n = 100; successes = {share} * 100"
    assert bayesdsl.run(spec, cases=cases).analyses[0].inputs["successes"].tolist() == [55]
    with pytest.raises(bayesdsl.SpecError, match="whole number"):
        bayesdsl.run(f"{spec} + 1e-9", cases=cases)
