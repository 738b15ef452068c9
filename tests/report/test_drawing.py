import math
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesdsl
from bayesdsl.report import raw_data
from bayesdsl.report.document import Axis, Bars, Figure, Intervals, Line, Points, Rule
from bayesdsl.report.drawing.axes import Ruler
from bayesdsl.report.drawing.layout import lay_out
from bayesdsl.report.drawing.scene import SMALL, Dots, Label, Paths, text_width
from bayesdsl.report.drawing.svg import svg
from bayesdsl.report.numbers import Numbers
from bayesdsl.report.runs import linear, plain


def scene(x, y, *marks):
    return lay_out(Figure("test", "", "alt", x, y, marks), Numbers())


@pytest.mark.parametrize(
    ("axis", "values", "labels"),
    [
        (Axis(), [0.0, 1.01], "0.0 0.2 0.4 0.6 0.8 1.0"),
        (Axis(), [1, 3], "1 2 3"),
        (Axis(scale="log"), [0.1, 10], "0.1 0.2 0.5 1 2 5 10"),
        (Axis(scale="ln"), [0, 400 * math.log(10)], "1 10^100 10^200 10^300 10^400"),
        (Axis(scale="ln"), np.log([2, 3]), "2.0 2.2 2.4 2.6 2.8 3.0"),
    ],
)
def test_ticks_are_round(axis, values, labels):
    assert " ".join(plain(text) for _, text in Ruler(axis, [values]).ticks(6, Numbers())) == labels


@pytest.mark.parametrize("logs", [[805.0, 806.0], [1e6, 1e6 + 0.1], [1e18, 2e18]])
def test_huge_bayes_factors_still_get_distinct_ticks(logs):
    labels = [plain(text) for _, text in Ruler(Axis(scale="ln"), [logs]).ticks(6, Numbers())]
    assert len(set(labels)) == len(labels) >= 2


def test_points_lie_where_the_ticks_say():
    drawn = scene(Axis(), Axis(scale="ln"), Points([10, 50], np.log([1, 1000])))
    (dots,) = (shape for shape in drawn.shapes if isinstance(shape, Dots))
    labels = {(linear(shape.runs), shape.anchor): shape for shape in drawn.shapes if isinstance(shape, Label)}
    assert dots.centres[1] == pytest.approx([labels["50", 0.5].x, labels["1000", 1].y - 4])


def test_thinning_keeps_a_lone_point_and_a_spike():
    x, y = np.random.default_rng(0).normal(size=(2, 200_000))
    y[77_777] = 50
    drawn = scene(Axis(), Axis(limits=(-50, 50)), Points(x, y), Line(np.linspace(-4, 4, len(y)), y))
    dots, line = drawn.shapes[-2:]
    assert len(dots.centres) <= 2000
    assert len(line.lines[0]) <= 602
    assert dots.centres[:, 1].min() == line.lines[0][:, 1].min() < 20


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.tuples(st.floats(), st.floats()), max_size=4),
    st.sampled_from(["linear", "log", "ln"]),
    st.text(max_size=5),
)
def test_any_numbers_and_text_stay_on_the_page(pairs, scale, text):
    x, y = np.reshape(pairs, (-1, 2)).T
    marks = [
        Line(x, y, text),
        Points(x, y, names=[text] * len(x)),
        Intervals(x, y, y),
        Bars(x, y),
        Rule("y", 1),
    ]
    drawn = scene(Axis(text), Axis(text, scale), *marks)
    assert ElementTree.fromstring(svg(drawn)).get("role") == "img"
    for line in (line for shape in drawn.shapes if isinstance(shape, Paths) for line in shape.lines):
        assert ((line >= 0) & (line <= (drawn.width, drawn.height))).all()


def test_equal_ratings_are_all_seen_and_stay_nearest_their_own_place():
    x, y = np.random.default_rng(0).integers(1, 6, size=(2, 200)).astype(float)
    drawn = np.column_stack(raw_data.clusters(x, y))
    assert len(np.unique(drawn.round(3), axis=0)) == 200
    assert sorted(drawn.round().tolist()) == sorted(np.column_stack([x, y]).tolist())
    spec = "H0: tau = 0 vs H1: tau != 0; ~ x + y"
    assert "Equal points are spread" in bayesdsl.run(spec, data={"x": x, "y": y}).to_html()
    assert "Equal points" not in bayesdsl.run(spec, data={"x": x, "y": np.sin(np.arange(200))}).to_html()


def test_names_hide_no_point_and_a_crowd_shares_one():
    x = np.concatenate([np.arange(14), [40, 42, 44], np.arange(20, 75)])
    y = np.repeat([1, 0.5, 0], [14, 3, 55])
    names = [*map(str, range(1, 15)), "Ankara", "İzmir", "Van"]
    drawn = scene(Axis(), Axis(), Points(x, y, names=names))
    (dots,) = (shape for shape in drawn.shapes if isinstance(shape, Dots))
    labels = [shape for shape in drawn.shapes if isinstance(shape, Label) and shape.size == SMALL]
    assert [linear(label.runs) for label in labels] == ["1–14", "Ankara", "İzmir", "Van"]
    for label in labels:
        apart = np.abs(dots.centres - (label.x, label.y - SMALL / 3))
        assert (apart > (text_width(label.runs, SMALL) / 2 + 3, SMALL / 2 + 3)).any(axis=1).all()
