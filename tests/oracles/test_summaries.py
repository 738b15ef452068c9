import pytest

from tests.oracles import summaries


@pytest.mark.parametrize("line", [31, 217, 248, 279])  # one of each model
def test_the_program_gives_the_stored_cases(line):
    case = summaries.cases()[line]
    assert summaries.log_bf(case["spec"]) == pytest.approx(case["expect"]["0/log_bf/H1"], rel=1e-12)
