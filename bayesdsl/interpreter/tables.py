"""LEGACY: for the families that have yet to offer a model."""
# ruff: noqa
# mypy: ignore-errors

from bayesdsl.results.columns import joined, labelled, stacked, words
from bayesdsl.results.robustness import FACTORS as ROBUSTNESS


def against_baseline(names, log_marginal):
    log_bf = log_marginal[:, 1:] - log_marginal[:, :1]
    return {f"log_bf:{name}": column for name, column in zip(names[1:], log_bf.T, strict=True)}


def row_labels(rows):
    return rows.names
