import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bayesdsl

ROOT = Path(__file__).parent.parent
FIRST = "H0: mu=0 vs H1: mu!=0; sigma2=1; n=5; xbar=1"
T_TEST = "H0: delta = 0 vs H1: delta != 0"


def test_the_json_shape():
    report = bayesdsl.run(FIRST).to_dict()
    (row,) = report["analyses"][0]["rows"]
    log_bf = 25 / 12 - math.log(6) / 2
    assert report["format"] == 1
    assert row["inputs"] == {"sigma2": 1.0, "n": 5, "xbar": 1.0}
    assert row["log_bf"] == pytest.approx({"H0": 0, "H1": log_bf})
    assert row["posterior"]["H0"] == pytest.approx(1 / (1 + math.exp(log_bf)))
    assert (row["decision"], row["error"]) == ("H1", pytest.approx(0, abs=1e-12))
    assert json.loads(json.dumps(report, allow_nan=False)) == report


def test_a_path_is_a_file_whose_data_lie_beside_it(tmp_path):
    (tmp_path / "d.csv").write_text("y\n1\n2\n4\n")
    (tmp_path / "a.bayes").write_text(f'{T_TEST}; y ~ 1; data = "d.csv"')
    from_file = bayesdsl.run(tmp_path / "a.bayes").analyses[0]
    assert from_file.inputs["xbar"] == pytest.approx([7 / 3])


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame])
def test_frames_as_data_and_cases(frame):
    typed = bayesdsl.run(f"{T_TEST}; x = c(1, 2, 4)").analyses[0].log_bf["H1"]
    data = bayesdsl.run(f"{T_TEST}; y ~ 1", data=frame({"y": np.array([1.0, 2, 4])}))
    cases = bayesdsl.run(T_TEST, cases=frame({"t": np.array([7**0.5]), "n": np.array([3])}))
    assert data.analyses[0].log_bf["H1"] == pytest.approx(typed)
    assert cases.analyses[0].log_bf["H1"] == pytest.approx(typed)


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ({"spec": 3}, "text or a Path"),
        ({"spec": "study.bayes"}, "pass Path"),
        ({"spec": Path("absent.bayes")}, "cannot read absent.bayes"),
        ({"spec": Path("scores.csv")}, "is data, not a spec"),
        ({"spec": ""}, "nothing to test"),
        ({"spec": FIRST, "lang": "xx"}, "no language"),
        ({"spec": FIRST, "data": {"y": [1]}}, "no test in the spec uses it"),
        ({"spec": T_TEST, "cases": {"t": [1, 2], "n": [5]}}, "length|values|rows"),
        ({"spec": f"{T_TEST}; y ~ 1", "data": 7}, "int"),
    ],
)
def test_bad_arguments(arguments, phrase):
    with pytest.raises(bayesdsl.SpecError, match=phrase):
        bayesdsl.run(**arguments)


@pytest.mark.parametrize("spec", [FIRST, f"{T_TEST}; t = 2; n = 20"])
def test_a_summary_test_loads_nothing_heavy(spec):
    code = f"import sys, bayesdsl; str(bayesdsl.run({spec!r})); print(*sys.modules)"
    loaded = set(
        subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, check=True
        ).stdout.split()
    )
    assert "lark" in loaded
    assert not loaded & {"scipy.stats", "polars", "vl_convert", "jinja2", "pandas"}


def test_two_points_state_no_prior_and_so_have_no_interval():
    (analysis,) = bayesdsl.run("H0: mu = 0 vs H1: mu = 1; sigma = 1; n = 5; xbar = 1").analyses
    assert "estimate" in analysis.statistics
    assert not {"median", "lower", "upper"} & analysis.statistics.keys()
