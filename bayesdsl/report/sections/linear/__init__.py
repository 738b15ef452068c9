"""The parts of the section on linear models."""
