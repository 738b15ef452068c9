"""Generated pipelines give what R's dplyr 1.2.1 and tidyr 1.3.2 gave; dplyr.R wrote both."""

import json
from pathlib import Path

import pytest

import bayesdsl

HERE = Path(__file__).parent
CASES = [json.loads(line) for line in (HERE / "dplyr.jsonl").read_text(encoding="utf-8").splitlines()]


@pytest.mark.parametrize("case", CASES, ids=range(1, len(CASES) + 1))
def test_a_pipeline_agrees_with_dplyr(case):
    cells = bayesdsl.prepare(case["steps"]).inspect(HERE / "dplyr.csv")[0].cells
    assert list(cells) == case["names"]
    for name, expected in case["columns"].items():
        found = [None if cell == "" or cell != cell else cell for cell in cells[name].tolist()]
        if cells[name].dtype == object and any(isinstance(cell, float | int) for cell in expected):
            found = [
                cell and float(cell) for cell in found
            ]  # a column with an infinite value is shown as text
        near = [
            pytest.approx(cell, abs=1e-9, rel=1e-9) if isinstance(cell, float | int) else cell
            for cell in expected
        ]
        assert found == near, (name, case["steps"])
