"""The random slopes and cell variances that a formula gets, so that it finds no false effects."""

import numpy as np
import pandas as pd
import pytest

import bayesdsl

STRONG = np.log(10)


def analyse(spec, data):
    return bayesdsl.run(spec, data=data).analyses[0]


def study(repeats, seed=0):
    """Eight subjects in two groups see each cell of a and b, and x differs from row to row."""
    rng = np.random.default_rng(seed)
    who, a, b, _ = np.indices((8, 2, 2, repeats)).reshape(4, -1)
    frame = pd.DataFrame({"id": who, "a": np.array(["p", "q"])[a], "b": np.array(["u", "v"])[b]})
    frame = frame.assign(group=np.where(who < 4, "one", "two"), age=rng.normal(size=8)[who], plot=2 * who + a)
    return frame.assign(x=rng.normal(size=len(who)), y=rng.normal(size=8)[who] + rng.normal(size=len(who)))


@pytest.mark.parametrize(
    ("spec", "repeats", "added"),
    [
        ("y ~ a * b + (1 | id)", 1, ["a:id", "b:id"]),
        ("y ~ a * b + (1 | id)", 2, ["a:id", "b:id", "a:b:id"]),
        ("y ~ a + b + (a | id)", 1, ["b:id"]),
        ("y ~ group + age + (1 | id)", 1, []),
        ("y ~ group * a + (1 | id); keep = ~ a", 1, ["a:id"]),
        ("y ~ a + x + (1 | id); keep = ~ x", 1, ["a:id"]),
        ("y ~ x + (1 | id)", 1, ["x:id"]),
        ("y ~ a + Error(id)", 1, ["a:id"]),
        ("y ~ a + (1 | id) + (1 | plot)", 1, []),
        ("y ~ a + (1 | id); slopes = FALSE", 1, []),
        ("H0: y ~ (1 | id) vs H1: y ~ a + (1 | id)", 1, []),
    ],
)
def test_the_slopes_that_are_added(spec, repeats, added):
    assert list(analyse(spec, study(repeats)).facts["added_slopes"]) == added


def test_added_slopes_are_those_that_one_would_write_and_the_answer_says_so():
    report = bayesdsl.run("y ~ a + (1 | id)", data=study(2))
    written = analyse("y ~ a + (a | id)", study(2))
    assert report.analyses[0].log_bf["a"] == pytest.approx(written.log_bf["a"], abs=1e-9)
    text = " ".join(report.to_text().split())
    assert "The random slope a × id was added" in text and "half-Cauchy(0, 1)" in text


@pytest.mark.parametrize(
    "spec", ["y ~ a + (1 | id); slopes = FALSE", "H0: y ~ (1 | id) vs H1: y ~ a + (1 | id)"]
)
def test_a_lacking_slope_gets_a_warning(spec):
    assert [(note.warning, note.values["advice"]) for note in analyse(spec, study(2)).notes] == [
        (True, "(a | id)")
    ]


def test_ids_are_counted_and_never_shown():
    frame = study(1).assign(patient=lambda d: "NHS-" + d.id.astype(str))
    report = bayesdsl.run("y ~ a * b + (1 | patient)", data=frame)
    assert "32 observations from 8 patients" in " ".join(report.to_text().split())
    assert "NHS-" not in report.to_html() + report.to_json() + report.to_csv()


def trials(rng, effect, levels=2):
    """Subjects differ in an effect whose mean is `effect`."""
    who, level, _ = np.indices((20, levels, 15)).reshape(3, -1)
    y = rng.normal(size=20)[who] + rng.normal(0, 0.6, (20, levels))[who, level] + effect * level
    return {"y": y + rng.normal(size=len(y)), "a": np.array(list("pqr"))[level], "id": who}


def confounded(rng, effect):
    g = np.repeat(list("pqr"), 25)
    x = rng.normal(size=75) + 1.2 * (g == "p")
    return {"y": 1.5 * x + rng.normal(size=75) - 1.6 * effect * (g == "p"), "a": g, "x": x}


def far_covariate(rng, effect):
    g, x = np.repeat(list("pq"), 50), rng.normal(size=100)
    return {"y": x * (0.5 + 1.2 * effect * (g == "p")) + rng.normal(size=100), "a": g, "x": 2000 + 8 * x}


@pytest.mark.parametrize(
    ("spec", "draw", "read"),
    [
        ("y ~ a + (1 | id)", trials, lambda found: found.log_bf["a"][0]),
        ("y ~ a + (1 | id); contrast = mu[q] - mu[p]", trials, lambda found: found.log_bf["H1"][0]),
        (
            "y ~ a + (1 | id); H0: mu[p] = mu[q] vs H1: mu[p] < mu[q]",
            trials,
            lambda found: found.log_bf["H1"][0],
        ),
        ("y ~ a + x", confounded, lambda found: found.tables["post_hoc"]["log_bf"][0]),
        ("y ~ a * x", far_covariate, lambda found: found.tables["effects"]["log_bf_matched"][2]),
    ],
)
def test_strong_evidence_is_rare_with_no_effect_and_usual_with_one(spec, draw, read):
    rng, test = np.random.default_rng(1), bayesdsl.prepare(spec)
    found = [
        [read(test(data=draw(rng, effect)).analyses[0]) > STRONG for _ in range(runs)]
        for effect, runs in ((0, 20), (1, 5))
    ]
    assert sum(found[0]) <= 1 and sum(found[1]) >= 4


def unequal(rng, effect):
    g = np.repeat(list("pqr"), [10, 40, 40])
    return {"y": np.where(g == "p", 4 * (rng.normal(size=90) + 2 * effect), rng.normal(size=90)), "a": g}


@pytest.mark.parametrize(
    "test", ["", "; contrast = mu[p] - mu[q]", "; H0: mu[p] = mu[q] = mu[r] vs H1: unconstrained"]
)
def test_a_small_noisy_group_gets_its_own_variance(test):
    data = unequal(np.random.default_rng(3), 0)
    data["y"][:10] = 2.4 + 4 * np.resize([-1, 1], 10)  # under two of its own standard errors from 0
    default, own, pooled = (
        bayesdsl.run(f"y ~ a{test}{more}", data=data)
        for more in ("", "; var_equal = FALSE", "; var_equal = TRUE")
    )
    log_bf = [each.analyses[0].log_bf.matrix[0, 1] for each in (default, own, pooled)]
    assert log_bf[0] == pytest.approx(log_bf[1]) and log_bf[0] < np.log(3) < log_bf[2]
    assert "was given a variance of its own" in " ".join(default.to_text().split())
    assert pooled.analyses[0].notes[0].warning and "<svg" in default.to_html()


def test_each_response_is_checked_for_itself():
    rng = np.random.default_rng(0)
    data = unequal(rng, 0) | {"z": rng.normal(size=90), "w": rng.normal(size=90)}
    together = analyse("cbind(z, y, w) ~ a", data)
    apart = [analyse(f"{name} ~ a", data).log_bf["a"][0] for name in "zyw"]
    assert together.log_bf["a"] == pytest.approx(apart, abs=1e-6) and together.notes[0].rejected == (1,)


def test_more_variances_than_the_rows_can_tell_apart_are_refused():
    s, i = np.delete(np.indices((5, 4)).reshape(2, -1), [3, 12, 15], axis=1)
    factors = {name: [f"{name}{cell >> bit & 1}" for cell in s + i] for bit, name in enumerate("cba")}
    y = [-0.1, 0.7, 0.5, 1.9, 2.4, -0.7, 1.9, 2.5, 1.2, 1.4, 0.9, 1.6, 1.5, 2.0, 1.0, 0.7, 1.0]
    data = {"y": y, "s": s, "i": i, **factors}
    with pytest.raises(bayesdsl.SpecError, match=r"(?s)17 rows say too little.*fewer interactions"):
        bayesdsl.run("y ~ a * b * c + (1 | s) + (1 | i)", data=data)
