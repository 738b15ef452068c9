"""Generalised linear and mixed models: binomial, count, ordinal and survival responses."""
