"""The marginal likelihoods of two-way tables."""
