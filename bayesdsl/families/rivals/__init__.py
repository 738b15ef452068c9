"""Rival distributions for one sample."""
