"""Formulas: their terms, the models that they allow, and the comparison of those models."""
