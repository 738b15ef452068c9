"""LEGACY: for the families that have yet to offer a model."""
# ruff: noqa
# mypy: ignore-errors

from types import SimpleNamespace as N

from bayesdsl.interpreter.run import _require_accurate
from bayesdsl.results.evidence import QUADRATURE


def sound_rows(evidence, tolerance):
    return evidence.accurate(tolerance)


def require_sound(evidence, names, tolerance):
    _require_accurate(N(outcome=evidence, model=N(tolerance=tolerance), hypotheses=names))
