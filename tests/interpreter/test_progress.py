import io
import sys
import time

import pytest

import bayesdsl
from bayesdsl.interpreter import progress


@pytest.mark.parametrize(("terminal", "patience"), [(True, 0), (False, 0), (True, 3600)])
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


def test_a_bar_shows_during_one_long_step(monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "PATIENCE", 0.05)
    with progress.progress() as advance:
        advance(0.25)
        for _ in range(3000):
            if stream.getvalue():
                break
            time.sleep(0.01)
    assert " 25%" in stream.getvalue()
