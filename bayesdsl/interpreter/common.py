"""The settings that belong to no one family."""

from typing import Literal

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
PRINTED_TABLES = Expression(
    "printed_tables",
    "The numbers that the source gives to the tables of `printed:` values, of its scale and of its data.",
    "numbers, as `2:4` or `c(data = 1, 2)`",
    unused="it goes with `printed:` values",
)
REPORT = Choice(
    "report", "`short` gives a test its paragraph, one table and one figure.", ("full", "short"), "full"
)
FIGURES = Expression(
    "figures",
    "The figures to draw, in order.",
    "`all`, `none`, or names, as `c(density, robustness)`",
    known_as=("plots", "plot", "figure"),
)
SHOW = Choice[Literal["BF10", "BF01"] | None](
    "show", "The direction of every Bayes factor in the report.", ("BF10", "BF01"), None
)
X_AXIS = Expression(
    "x_axis",
    "The factor, or the swept setting, that figures have on their horizontal axis.",
    "a name",
    unused="name a factor of the formula, or a setting that has several values",
)
PRESENTATION = (PRINTED_DRAWS, PRINTED_TABLES, REPORT, FIGURES, SHOW, X_AXIS)

COMMON: tuple[Setting[object], ...] = (TITLE, NOTE, LANG, SCALE, *FILE_SETTINGS, BY, *PRESENTATION)

# A family that offers one of these lists it among its own settings.
SEQUENTIAL = Flag("sequential", "Gives the Bayes factor after each observation.", False)
STOPPING = Number("threshold", "The Bayes factor that a sequential analysis waits for.", THRESHOLD, 10.0)
EVERY = Number("every", "How many rows a sequential analysis takes between its looks.", SIZE, 1.0)
LEVEL = Number("level", "The probability inside every credible interval.", PROBABILITY, 0.95)

# What users of other tools type, and what to write here.
HINTS = {
    "formula": "a formula stands by itself: `y ~ x`",
    "alpha": "a Bayes factor needs no significance level; `P(H0)` sets the prior probability",
    "h0": "a hypothesis takes a colon: `H0: mu = 0 vs H1: mu != 0`",
}
