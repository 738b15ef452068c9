"""Syntax tree and data in, checked analyses out."""
