"""Limits on input, far above real use. Each is checked before the work that it guards."""

SPEC_CHARACTERS = 2_000_000
NESTING = 40  # brackets inside brackets
TESTS = 1_000  # in one spec
HYPOTHESES = 100  # in one test
VECTOR_LENGTH = 10_000_000
ROWS = 10_000_000  # of results in one test, after sweeps, cases and groups multiply
COUNT = 1e15  # sample sizes and counts: larger whole numbers are not all floats
TERMS = 1_000  # in an expanded formula
FIXED_LEVELS = 1_000  # of a fixed factor
MODELS = 2**22  # when every varying term is numeric
FACTOR_MODELS = 10_000  # otherwise
OUTLIER_COLUMNS = 1_000  # factors' indicator columns included
OUTLIER_CELLS = 500_000_000  # rows times those columns
DRAWS = 10_000_000
ROW_DRAWS = 200_000_000  # rows times draws
DESIGN_HYPOTHESES = 10
DESIGN_ROWS = 100_000  # at fixed sample sizes
COSTLY_DESIGN_ROWS = 1_000  # with a search, a simulation, an uncertain effect or two proportions
PLANNED_SIZE = 1_000_000_000  # of a group
ENUMERATED_SIZE = 1_000_000  # of a group, for two proportions
ENUMERATED_UNCERTAIN_SIZE = 20_000  # the same, when their effect is a distribution
LOOKS = 100_000  # at the data, in all the rows of a sequential design; a fiftieth of it for two proportions
SIMULATED_LOOKS = 1_000_000_000  # those looks times the simulated studies
RUNNING_RANKS = 50_000  # observations in a sequential Kendall test, whose cost is quadratic
