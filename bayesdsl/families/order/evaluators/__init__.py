"""The Bayes factors of constraints on means."""
