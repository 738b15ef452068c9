"""Figures: laid out once as shapes and labels, then written as SVG and converted to PNG or PDF."""
