"""bayesdsl: a small R-style language for Bayesian hypothesis tests."""
