"""Spec text in, syntax tree with spans out."""
