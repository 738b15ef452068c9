import numpy as np
import pytest
from scipy.special import logsumexp

from bayesdsl.numerics.summation import log_unimodal_sum

TERMS = {
    "root at each end": lambda k, last: 0.3 * np.log((k + 1) * (last - k + 1)),
    "narrow peak": lambda k, last: -((k - 0.37 * last) ** 2) / 5,
    "steep fall": lambda k, last: -3.0 * k,
}


@pytest.mark.parametrize("last", [0, 1, 15, 16, 33, 1000, 200_001])
@pytest.mark.parametrize("term", TERMS.values(), ids=TERMS)
def test_agrees_with_adding_every_term(term, last):
    expected = logsumexp(term(np.arange(last + 1.0), last))
    assert log_unimodal_sum(lambda k: term(k, last), last) == pytest.approx(expected, abs=1e-10)
