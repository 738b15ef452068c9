"""The numbers that the figures draw."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesdsl
from bayesdsl.families.outliers.report import SECTION
from bayesdsl.report.document import Points, Rule
from bayesdsl.report.wording import Words

pytestmark = pytest.mark.usefixtures("in_examples")


def drawn(spec, name):
    """The figure's points in the order of x, its named points, and its rules."""
    analysis = bayesdsl.run(spec).analyses[0]
    words = Words("en").within(analysis.family, analysis.kind, level=analysis.level)
    (marks,) = (figure.marks for figure in SECTION.figures(analysis, words) if figure.name == name)
    points = [mark for mark in marks if isinstance(mark, Points)]
    x, y = np.hstack([[mark.x, mark.y] for mark in points if not mark.names])
    named = {name: at for mark in points for name, *at in zip(mark.names, mark.x, mark.y, strict=False)}
    order = np.argsort(x, kind="stable")
    return x[order], y[order], named, [mark.value for mark in marks if isinstance(mark, Rule)]


def test_the_probabilities_are_drawn_by_row():
    x, y, named, rules = drawn('outliers(N, E, S, W); data = "data/cork.csv"', "probabilities")
    assert x.tolist() == list(range(1, 29))
    assert y.max() == y[15] == pytest.approx(0.0284866, abs=1e-7)
    assert named == {"16": [16, y[15]]}
    assert rules == [0.5]


def test_the_distances_are_drawn_against_their_bound():
    _, y, named, rules = drawn('outliers(X1, X2, X3); data = "data/hbk.csv"', "distances")
    values = pd.read_csv("data/hbk.csv").to_numpy()[:, :3]
    centred = values - values[14:].mean(axis=0)
    distances = np.sqrt((centred @ np.linalg.inv(np.cov(values[14:].T)) * centred).sum(axis=1))
    np.testing.assert_allclose(y, distances)
    assert named == {str(row + 1): pytest.approx([row + 1, distances[row]]) for row in range(14)}
    assert rules == pytest.approx([np.sqrt(stats.chi2.ppf(0.95 ** (1 / 75), 3))])


def test_the_residuals_are_drawn_against_the_fitted_values():
    spec = 'outliers(stack.loss ~ .); data = "data/stackloss.csv"; k = 3; method = published'
    x, y, _, rules = drawn(spec, "residuals")
    data = pd.read_csv("data/stackloss.csv")
    response, design = data.pop("stack.loss").to_numpy(), np.column_stack([np.ones(21), data])
    weights, (squares,), *_ = np.linalg.lstsq(design, response)
    fitted = design @ weights
    expected = zip(fitted, (response - fitted) / np.sqrt(squares / 17), strict=True)
    np.testing.assert_allclose(
        sorted(np.round([x, y], 6).T.tolist()), sorted(np.round([*expected], 6).tolist())
    )
    assert rules == [-3, 3]
