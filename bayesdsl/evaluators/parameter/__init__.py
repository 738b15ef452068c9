"""Tests of one parameter: a likelihood per family, and the integration core that they share."""
