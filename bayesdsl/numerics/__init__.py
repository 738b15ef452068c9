"""Quadrature and special functions, knowing nothing of statistics, specs or files."""
