"""Contingency tables: independence against association."""
