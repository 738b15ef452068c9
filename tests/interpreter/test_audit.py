import pytest

import bayesdsl

# BF01 = exp(-2.5) = 0.082085 and P(H0 | x) = 0.075858.
POINTS = "H0: mu = 0 vs H1: mu = 1; sigma2 = 1; n = 5; xbar = 1"


def verdicts(spec, **tables):
    return [audit.verdicts for audit in bayesdsl.run(spec, **tables).analyses[0].audits]


@pytest.mark.parametrize(
    ("clause", "verdict"),
    [
        ("P(H0) = 0.076", "agrees"),
        ("P(H0) = 0.08", "agrees"),
        ("P(H0) = 0.080", "differs"),  # the trailing zero claims a third digit
        ("P(H0) = 0.075", "last_digit"),
        ("P(H0) = 7.586e-2", "agrees"),
        ("BF(H0, H1) = 0.082", "agrees"),
        ("BF(H1, H0) = 12.18", "agrees"),
        ("BF(H1, H0) = 0.082", "differs"),
        ("z = 2.236", "agrees"),
        ("decision = H0", "differs"),
        ("strength = strong", "agrees"),
        # With 1,000 draws the standard error is at most 0.0084.
        ("P(H0) = 0.0950; printed_draws = 1000", "monte_carlo"),
        ("P(H0) = 0.1050; printed_draws = 1000", "differs"),
        ("BF(H0, H1) = 0.1050; printed_draws = 1000", "monte_carlo"),
    ],
)
def test_verdict(clause, verdict):
    assert verdicts(f"{POINTS}; printed: {clause}") == [(verdict,)]


def test_a_bayes_factor_beyond_floats_can_be_audited():
    # exp(1000) = 1.970e434
    assert verdicts(
        "H0: mu = 0 vs H1: mu = 1; sigma = 1; n = 2000; xbar = 1; printed: BF(H1, H0) = 1.97e434"
    ) == [("agrees",)]


def test_rows_not_printed_are_skipped():
    spec = (
        "H0: mu = 0 vs H1: mu = 1; sigma2 = 1; n = 5; xbar = c(0, 0.5, 1); printed: P(H0) = c(0.924, NA, 0.5)"
    )
    (audit,) = bayesdsl.run(spec).analyses[0].audits
    assert (audit.rows, audit.verdicts) == ((0, 2), ("agrees", "differs"))


def test_printed_values_from_a_column_of_cases():
    spec = "H0: mu = 0 vs H1: mu = 1; sigma2 = 1; n = 5; printed: BF(H0, H1) = reported"
    assert verdicts(spec, cases={"xbar": [1, 0], "reported": [0.082, 11.5]}) == [("agrees", "differs")]


def test_a_column_of_printed_values_follows_its_cases_through_groups():
    data = {"y": [0.0, 2, 1, 3], "site": list("aabb")}
    spec = "H0: mu = 0 vs H1: mu = 1; y ~ 1; by = site; printed: z = z"
    # z is the mean, 1 or 2, times sqrt(2) / sigma.
    found = verdicts(spec, data=data, cases={"sigma": [1, 2], "z": [1.41, 1.41]})
    assert found == [("agrees", "differs", "differs", "agrees")]


def test_a_column_of_printed_values_keeps_its_trailing_zeros(tmp_path):
    (cases := tmp_path / "table.csv").write_text("xbar;reported\n1;0,08\n1;0,080\n1;\n")
    spec = "H0: mu = 0 vs H1: mu = 1; sigma2 = 1; n = 5; printed: P(H0) = reported"
    assert verdicts(spec, cases=cases) == [("agrees", "differs")]
