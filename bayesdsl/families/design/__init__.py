"""`design(...)`: plans a study from the hypotheses and priors that will later be tested."""

from bayesdsl.families.design.analysis import SETTINGS, analyse

__all__ = ["SETTINGS", "analyse"]
