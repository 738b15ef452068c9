"""One module per family: statistics in, log marginal likelihoods out. Pure functions of arrays."""
