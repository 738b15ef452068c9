"""The probability of the order of latent normal values, on which the rank tests rest."""
