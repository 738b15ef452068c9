# mypy: ignore-errors
"""LEGACY."""

from functools import partial

from bayesdsl.families.parameter.analysis import analyse
from bayesdsl.interpreter.question import legacy

check = partial(legacy, analyse)
