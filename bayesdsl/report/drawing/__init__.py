"""Figures: laid out once as shapes and labels, then written as SVG or painted as PNG or PDF."""
