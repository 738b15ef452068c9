import pytest

import bayesdsl

DELTA = "H0: delta = 0 vs H1: delta != 0"
DATA = {"y": [1, 2, 3, 10, 14, None], "x": [0, 0, 0, 6, 9, 5], "g": list("aaabbb"), "id": list("pqrpqr")}


def text(spec, lang="en"):
    return " ".join(str(bayesdsl.run(spec, data=DATA, lang=lang)).split())


@pytest.mark.parametrize(
    ("spec", "held"),
    [
        (f"{DELTA}; y ~ 1", "5 observations (mean 6.00, SD 5.70)"),
        (f"{DELTA}; y - x ~ 1", "5 pairs (mean difference 3.00, SD 1.58)"),
        (f"{DELTA}; y ~ g; paired = id", "2 pairs (mean difference -10.50, SD 2.12)"),
        (f"{DELTA}; y ~ g", "the groups a (n = 3, mean 2.00, SD 1.00) and b (n = 2, mean 12.00, SD 2.83)"),
        ("H0: rho = 0 vs H1: rho != 0; ~ x + y", "5 observations"),
        ("y ~ g", "5 observations"),
        ("H0: lambda = 5 vs H1: lambda != 5; y ~ 1", "30 events in an exposure of 5"),
    ],
)
def test_the_answer_states_its_sample_and_what_was_left_out(spec, held):
    assert f"We analysed {held}, after leaving out 1 row with a missing value." in text(spec)


def test_a_whole_sample():
    assert "We analysed 6 observations." in text("H0: independent vs H1: associated; ~ g + id")
    assert "Analize 6 gözlem (ortalama 3,33; SS 3,88) alınmıştır." in text(f"{DELTA}; x ~ 1", "tr")


def test_groups_share_no_sample():
    assert "We analysed" not in text(f"{DELTA}; y ~ 1; by = g")


def test_a_subject_with_only_gaps_is_not_counted():
    data = {"y": [1, 2, 4, 3, 6, 9, None, None], "time": list("ab" * 4), "id": list("ppqqrrss")}
    shown = " ".join(str(bayesdsl.run("y ~ time + (1 | id)", data=data)).split())
    assert "We analysed 6 observations from 3 subjects, after leaving out 2 rows" in shown
