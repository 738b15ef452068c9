import io
import sys

import pytest

import bayesdsl
from bayesdsl.interpreter import progress


@pytest.mark.parametrize(("terminal", "patience"), [(True, 0), (False, 0), (True, float("inf"))])
def test_a_bar_shows_only_on_a_terminal_after_a_wait_and_is_wiped(
    monkeypatch, in_examples, terminal, patience
):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "PATIENCE", patience)
    bayesdsl.run("Wt ~ Litter * Mother", data="data/genotype.csv")
    if terminal and not patience:
        assert " 60%" in stream.getvalue() and stream.getvalue().endswith(" \r")
    else:
        assert stream.getvalue() == ""
