import json

import pytest

from tests.oracles import summaries, summary_specs

STORED = [json.loads(line) for line in summaries.CASES.read_text("utf-8").splitlines()]


def test_the_seed_gives_the_stored_specs():
    assert summary_specs.specs() == [case["spec"] for case in STORED]


@pytest.mark.parametrize("line", [0, 12, 16, 18])  # one of each model
def test_the_program_gives_the_stored_values(line):
    assert summaries.case(STORED[line]["spec"])["expect"] == pytest.approx(STORED[line]["expect"], rel=1e-12)
