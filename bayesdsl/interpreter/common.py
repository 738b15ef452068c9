"""The settings that belong to no one family."""

from bayesdsl.interpreter.domains import PROBABILITY, SIZE, THRESHOLD
from bayesdsl.interpreter.files import FILE_SETTINGS
from bayesdsl.interpreter.settings import Choice, Expression, Flag, Number, Setting, Text
from bayesdsl.results.scales import DEFAULT_SCALE, SCALES

_PROSE = 'text, or `c(en = "...", tr = "...")`'

TITLE = Expression(
    "title",
    "The heading of the report or, in a test, of that test.",
    _PROSE,
    unused="this test has a title already",
)
NOTE = Expression("note", "A remark under that heading.", _PROSE)
LANG = Text(
    "lang", "The report's language: `en` (the default) or `tr`.", unused="move it above the first `test`"
)
SCALE = Choice("scale", "How a Bayes factor is put into words.", tuple(SCALES), DEFAULT_SCALE.name)
BY = Expression(
    "by", "Gives a result for each group of the data.", "columns, as `site + sex`", names_columns=True
)
PRINTED_DRAWS = Number("printed_draws", "The size of the simulation behind `printed:` values.", SIZE, None)

COMMON: tuple[Setting[object], ...] = (TITLE, NOTE, LANG, SCALE, *FILE_SETTINGS, BY, PRINTED_DRAWS)

# A family that offers one of these lists it among its own settings.
SEQUENTIAL = Flag("sequential", "Gives the Bayes factor after each observation.", False)
STOPPING = Number("threshold", "The Bayes factor that a sequential analysis waits for.", THRESHOLD, 10.0)
LEVEL = Number("level", "The probability inside every credible interval.", PROBABILITY, 0.95)

# What users of other tools type, and what to write here.
HINTS = {
    "formula": "a formula stands by itself: `y ~ x`",
    "alpha": "a Bayes factor needs no significance level; `P(H0)` sets the prior probability",
    "h0": "a hypothesis takes a colon: `H0: mu = 0 vs H1: mu != 0`",
}
