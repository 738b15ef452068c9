import numpy as np
import pytest
from scipy import special, stats

from bayesdsl.numerics.quadrature import Mark, integrate
from bayesdsl.numerics.quantiles import invert
from bayesdsl.numerics.roots import newton

LINE = np.array([-np.inf]), np.array([np.inf])
UNIT = Mark(np.zeros(1), np.ones(1))


def test_peaks_far_from_their_marks_are_found():
    centre, width = np.array([0, 50, -3e4, 7]), np.array([1, 0.01, 1e-3, 1e6])
    mark = Mark(np.zeros(4), np.ones(1))
    integral = integrate(lambda rows, x: stats.norm.logpdf(x, centre[rows], width[rows]), *LINE, [mark])
    assert (np.abs(integral.log_value) <= integral.error + 1e-8 * (centre < 0) + 1e-14).all()
    assert integral.error.max() < 1e-7


def test_two_spikes_and_their_quantiles():
    def log_f(rows, x):
        return np.logaddexp(stats.norm.logpdf(x, 0, 1e-6), stats.cauchy.logpdf(x, 1e3, 0.01) + np.log(3))

    marks = [Mark(np.zeros(1), np.array([1e-6])), Mark(np.array([1e3]), np.array([0.01]))]
    integral = integrate(log_f, *LINE, marks)
    assert integral.log_value == pytest.approx([np.log(4)], abs=1e-10)
    assert invert(integral.pieces, integral.log_value, [0.625])[0] == pytest.approx([1e3], abs=1e-7)


@pytest.mark.parametrize("widths", [(1, 1), (1, 5), (5, 1)])
def test_marks_may_share_a_centre(widths):
    marks = [Mark(np.zeros(1), np.array([width])) for width in widths]
    assert integrate(lambda rows, x: stats.norm.logpdf(x), *LINE, marks).log_value == pytest.approx(
        [0], abs=1e-12
    )


def test_far_tails_and_empty_ranges():
    low = np.array([-2, 40, 1e3, np.inf])
    integral = integrate(lambda rows, x: stats.norm.logpdf(x), low, LINE[1], [Mark(np.zeros(4), np.ones(1))])
    assert integral.log_value == pytest.approx(special.log_ndtr(-low), rel=1e-10)


@pytest.mark.parametrize(
    "log_f",
    [lambda rows, x: 0 * x, lambda rows, x: np.log(x), lambda rows, x: np.sin(1e6 * x) - x * x],
    ids=["divergent", "not a number", "noise"],
)
def test_failure_is_reported(log_f):
    assert integrate(log_f, *LINE, [UNIT]).error[0] > 1e-4


def test_newton_stays_in_its_bracket():
    """Unguarded, the method diverges on the arc tangent."""
    root = np.array([-7.0, 0.1, 30.0])
    ends = np.full(3, 50.0)
    found = newton(lambda x: (np.arctan(x - root), 1 / (1 + (x - root) ** 2)), -ends, ends, 0 * ends, 1e-9)
    assert found == pytest.approx(root, abs=1e-12)
