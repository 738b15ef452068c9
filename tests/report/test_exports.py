import csv
import io
import json
import math

import numpy as np
import pytest

import bayesdsl

POINTS = "H0: mu = 0 vs H1: mu = 1; sigma2 = 1"  # ln BF10 = n (xbar - 1/2)


def strict(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


def lines(report):
    return list(csv.DictReader(io.StringIO(report.to_csv())))


def test_json_has_the_promised_shape():
    report = bayesdsl.run(f"{POINTS}; n = 5; xbar = c(1, 0.5)")
    whole = strict(report.to_json())
    assert whole == report.to_dict()
    assert whole["format"] == 1
    first, tie = whole["analyses"][0]["rows"]
    assert first["inputs"] == {"sigma2": 1, "n": 5, "xbar": 1}
    assert first["log_bf"] == pytest.approx({"H0": 0, "H1": 2.5})
    assert first["posterior"] == pytest.approx({"H0": 0.0759, "H1": 0.9241}, abs=1e-4)
    assert (first["decision"], first["favours"], first["over"], first["strength"]) == (
        "H1",
        "H1",
        "H0",
        "strong",
    )
    assert (tie["decision"], tie["favours"]) == (None, None)


def test_every_row_is_exported_in_full_precision():
    report = bayesdsl.run(f"{POINTS}; n = 1:100; xbar = seq(0.01, 1, by = 0.01)")
    computed = report.analyses[0].log_bf["H1"].tolist()
    assert [row["log_bf"]["H1"] for row in strict(report.to_json())["analyses"][0]["rows"]] == computed
    assert [float(line["log_bf_H1_vs_H0"]) for line in lines(report)] == computed


def test_csv_names_the_direction_and_the_prior():
    (line,) = lines(bayesdsl.run("H0: mu = 0 vs H1: mu != 0; sigma2 = 1; n = 5; xbar = 1"))
    assert float(line["bf_H1_vs_H0"]) == pytest.approx(math.exp(25 / 12) / math.sqrt(6))
    assert (line["prior"], line["favours"]) == ("mu ~ normal(0, 1) under H1", "H1")


def test_csv_writes_a_bayes_factor_beyond_floats():
    assert lines(bayesdsl.run(f"{POINTS}; n = c(2, 1514); xbar = 1"))[1]["bf_H1_vs_H0"] == "5.76664e+328"


def test_csv_joins_analyses_and_keeps_columns_named_like_its_own():
    spec = 'test "a, \\"b\\""\nH0: delta = 0 vs H1: delta != 0\ntest\nH0: delta = 0 vs up: delta > 0'
    first, _, third, _ = lines(bayesdsl.run(spec, cases={"t": [1, 2], "n": [9, 9], "decision": ["x", "y"]}))
    assert (first["title"], first["input_decision"], first["log_bf_up_vs_H0"]) == ('a, "b"', "x", "")
    assert (third["analysis"], third["log_bf_H1_vs_H0"]) == ("2", "")


def test_every_model_is_exported():
    rng = np.random.default_rng(0)
    report = bayesdsl.run("y ~ .", data={name: rng.normal(size=30) for name in "abcdefgy"})
    log_bf = {name: values[0] for name, values in report.analyses[0].log_bf.items()}
    assert len(log_bf) == 128
    assert strict(report.to_json())["analyses"][0]["rows"][0]["log_bf"] == log_bf
    assert {line["model"]: float(line["log_bf_vs_baseline"]) for line in lines(report)} == log_bf


def test_json_holds_tables_and_how_the_data_were_read(teeth):
    (analysis,) = strict(teeth.to_json())["analyses"]
    assert [(row["group"], round(row["mean"], 2)) for row in analysis["tables"]["descriptives"]] == [
        ("OJ", 20.66),
        ("VC", 16.96),
    ]
    assert analysis["data"][0]["columns"][1] == {"name": "supp", "kind": "factor", "levels": ["OJ", "VC"]}
