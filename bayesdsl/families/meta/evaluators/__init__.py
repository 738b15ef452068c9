"""The likelihoods of meta-analytic models, and their average."""
