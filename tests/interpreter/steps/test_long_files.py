"""A long file is read in quicker ways than a short one, and its steps must give what pandas gives."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bayesdsl
from bayesdsl.data import frames, series, sources

HEIGHT = 4000
FAR = 2503  # a row that no sample shows
TEST = "H0: delta = 0 vs H1: delta != 0; m ~ 1"


@pytest.fixture(params=["csv", "parquet", "polars", "pandas"])
def saved(request, tmp_path, monkeypatch):
    for module, name in (sources, "BULK_BYTES"), (frames, "SAMPLED_FROM"), (series, "MANY_ROWS"):
        monkeypatch.setattr(module, name, 0)

    def save(frame):
        file = tmp_path / f"a.{request.param}"
        if request.param == "csv":
            frame.to_csv(file, index=False, na_rep="NA")
        elif request.param == "parquet":
            pl.from_pandas(frame).write_parquet(file, row_group_size=700)
        return {"pandas": frame, "polars": pl.from_pandas(frame)}.get(request.param, file)

    return save


@pytest.fixture
def trials():
    random = np.random.default_rng(3)
    return pd.DataFrame(
        {
            "id": [f"s{row // 100}" for row in range(HEIGHT)],
            "item": [f"w{item}" for item in random.integers(50, size=HEIGHT)],
            "cond": random.choice(["on", "off"], HEIGHT),
            "ok": pd.array(random.binomial(1, 0.9, HEIGHT), "Int64"),
            "rt": random.lognormal(6, 0.4, HEIGHT).round(1),
        }
    )


def test_rows_and_subjects_are_counted_at_each_step(saved, trials):
    trials.loc[:2, "id"] = trials.loc[FAR, ["ok", "rt"]] = None
    trials.loc[FAR + 1, "cond"] = "neutral"
    trials.loc[trials.id == "s7", "ok"] = 0
    steps = """filter(ok == 1); mutate(x = log(rt)); filter(cond != "neutral", item != "w3", id != "s9")
        filter(x < mean(x) + 2 * sd(x), .by = id); filter(rt > 250); summarise(m = mean(x), .by = id)"""
    correct = trials[trials.ok == 1]
    chosen = correct[(correct.cond != "neutral") & (correct["item"] != "w3") & (correct.id != "s9")].dropna()
    logs = np.log(chosen.rt).groupby(chosen.id)
    usual = chosen[np.log(chosen.rt) < logs.transform("mean") + 2 * logs.transform("std")]
    slow = usual[usual.rt > 250]
    means = np.log(slow.rt).groupby(slow.id, sort=False).mean()

    (table,) = bayesdsl.prepare(steps).inspect(saved(trials))
    assert table.cells["id"].tolist() == means.index.tolist()
    assert table.cells["m"] == pytest.approx(means.to_numpy(), rel=1e-12)
    account = bayesdsl.run(f"{steps}; {TEST}", saved(trials)).to_dict()["analyses"][0]["data"][0]["account"]
    stages = [trials, correct, correct, chosen, usual, slow, means.reset_index()]
    sizes = [account["start"], *(step["after"] for step in account["steps"])]
    assert sizes == [{"rows": len(stage), "units": stage.id.nunique()} for stage in stages]
    assert [step["gaps"] for step in account["steps"]] == [1, 0, correct.id.isna().sum(), 0, 0, 0]


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("rt", -99, "-99 could stand for a gap"),
        ("rt", np.inf, "the value is infinite"),
        ("rt", "slow", "`slow` is not a number"),
        ("cond", "On", "differ only in case"),
        ("id", "S25", "differ only in case"),
    ],
)
def test_one_odd_cell_is_refused_unless_its_row_has_gone(saved, trials, column, cell, message):
    trials.loc[FAR, "ok"] = 0
    expected = trials[trials.ok == 1].groupby(["id", "cond"], sort=False).rt.mean()
    trials[column] = trials[column].astype(type(cell) if isinstance(cell, str) else float)
    trials.loc[FAR, column] = cell
    source, means = saved(trials), "summarise(m = mean(rt), .by = c(id, cond))"
    with pytest.raises(bayesdsl.SpecError, match=f"(row {FAR + 1}|line {FAR + 2}) .*{message}"):
        bayesdsl.prepare(means).inspect(source)
    (table,) = bayesdsl.prepare(f"filter(ok == 1); mutate(rt = rt + 0); {means}").inspect(source)
    assert table.cells["m"] == pytest.approx(expected.to_numpy(), rel=1e-12)


@pytest.mark.parametrize("keys", ["id", "number", "cond id", "number ok", "id fast late", "none id", "none"])
@pytest.mark.parametrize(("saved", "stray"), [("csv", False), ("parquet", True)], indirect=["saved"])
def test_subjects_whose_trials_stand_together_are_summarised_like_any(saved, trials, keys, stray):
    trials["number"] = trials.index // 100
    trials.loc[FAR + 1, ["cond", "ok"]] = None
    if stray:
        trials.loc[FAR, ["id", "number"]] = "s3", 3
    steps = f"""mutate(fast = rt < 400, late = number > 20, none = NA); filter(rt > 250)
        summarise(m = median(rt), s = sum(abs(rt - mean(rt))), .by = c({keys.replace(" ", ", ")}))"""
    slow = trials.assign(fast=trials.rt < 400, late=trials.number > 20, none=0)[trials.rt > 250]
    groups = slow.groupby(keys.split(), sort=False, dropna=False).rt
    (table,) = bayesdsl.prepare(steps).inspect(saved(trials))
    assert table.cells["m"] == pytest.approx(groups.median().to_numpy(), rel=1e-12)
    assert table.cells["s"] == pytest.approx([(rt - rt.mean()).abs().sum() for _, rt in groups], rel=1e-12)


def test_a_number_far_longer_than_the_first_ones_is_read(saved, trials):
    trials.loc[FAR, "ok"] = 123_456_789_012
    (table,) = bayesdsl.prepare("summarise(total = sum(ok))").inspect(saved(trials))
    assert table.cells["total"] == [trials.ok.sum()]


def test_a_nan_does_not_hide_a_code(monkeypatch):
    monkeypatch.setattr(series, "MANY_ROWS", 0)
    frame = pl.DataFrame({"y": [1, 2, 3, np.nan, 4, 5, 2, 999]}, strict=False)
    with pytest.raises(bayesdsl.SpecError, match="999 could stand for a gap"):
        bayesdsl.prepare("summarise(m = mean(y, na.rm = TRUE))").inspect(frame)


def test_a_named_code_and_a_nan_are_gaps(monkeypatch):
    monkeypatch.setattr(series, "MANY_ROWS", 0)
    frame = pl.DataFrame({"k": [1, 99, 3, 4], "x": [1.5, 2.5, float("nan"), 3.5]})
    steps = "missing = 99; filter(k > 0, x > 0); summarise(k = sum(k), x = sum(x))"
    (table,) = bayesdsl.prepare(steps).inspect(frame)
    assert (*table.cells["k"], *table.cells["x"]) == (5, 5)
