from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# The same examples on every run, and no clock: a test never fails for being slow.
settings.register_profile(
    "repeatable", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("repeatable")

ROOT = Path(__file__).parent.parent


@pytest.fixture
def in_examples(monkeypatch):
    """Specs given as text find `data/...` from the examples folder."""
    monkeypatch.chdir(ROOT / "examples")
