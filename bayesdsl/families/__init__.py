"""One folder for each kind of test: its settings, its model, its result, its sentences and figures."""
