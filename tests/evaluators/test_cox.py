import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesdsl.evaluators.generalised.cox import Cox
from bayesdsl.evaluators.generalised.families import Observations
from bayesdsl.evaluators.generalised.links import LINKS

ROWS = st.tuples(st.integers(1, 4), st.booleans(), st.integers(-3, 3), st.integers(1, 3))


def efron(rows, slope):
    """The partial log likelihood as it is defined, with each row copied for its weight."""
    rows = [(time, died, mpmath.exp(slope * x)) for time, died, x, weight in rows for _ in range(weight)]
    total = 0
    for now in {time for time, died, _ in rows if died}:
        tied = [hazard for time, died, hazard in rows if died and time == now]
        others = sum(hazard for time, died, hazard in rows if time > now or (time == now and not died))
        for gone, hazard in enumerate(tied):
            total += mpmath.log(hazard / (others + sum(tied) * (len(tied) - gone) / len(tied)))
    return total


@given(
    st.lists(ROWS, min_size=2, max_size=10).filter(lambda rows: any(row[1] for row in rows)),
    st.sampled_from(
        [-400.0, -2.0, 0.3, 400.0]
    ),  # the hazards of the extremes differ by more than floats span
)
def test_the_partial_likelihood_and_its_derivatives(rows, slope):
    time, died, x, weight = np.array(rows, float).T
    family = Cox(Observations(time, died, 0 * x, weight), np.unique_inverse(x)[1], LINKS["logit"])
    column, none = x[family.source, None], np.zeros((1, 1))
    eta = slope * column[..., None]
    gradient, information = family.derivatives(column, eta, none)
    with mpmath.workdps(40):
        expected = [float(each) for each in mpmath.diffs(lambda at: efron(rows, at), slope, 2)]
    found = [family.log_likelihood(eta, none).sum(), gradient.item(), -information.item()]
    assert found == pytest.approx(expected, abs=1e-8)
