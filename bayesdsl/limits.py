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
