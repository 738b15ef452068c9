"""Order and equality constraints on the means of groups."""
