"""The benchmarks, and the limits on their memory and growth."""

from benchmarks.jobs.designs import DESIGNS
from benchmarks.jobs.generalised import GENERALISED
from benchmarks.jobs.models import MODELS
from benchmarks.jobs.outliers import OUTLIERS
from benchmarks.jobs.samples import SAMPLES
from benchmarks.jobs.studies import RANKS, STUDIES
from benchmarks.jobs.summaries import SUMMARIES

JOBS = [*SUMMARIES, *SAMPLES, *RANKS, *STUDIES, *MODELS, *GENERALISED, *OUTLIERS, *DESIGNS]
# The table of docs/benchmarks.md: the jobs, each with its route.
SHOWN = {
    "t-many": "api",
    "prepared": "api",
    "t": "text",
    "ranks-large": "api",
    "averaged": "api",
    "balanced": "api",
    "unbalanced": "api",
    "subsets": "api",
    "outliers-large": "api",
    "outliers": "text",
    "csv": "text",
    "steps-csv": "text",
    "steps-parquet": "api",
    "crossed": "html",
    "contrast": "api",
    "contrast-mixed": "api",
    "logistic": "api",
    "logistic-small": "api",
    "herds": "api",
    "crossed-binary": "api",
    "logistic-subsets": "api",
}
# The most megabytes that a job's API process may hold. For outliers, that is five times the data.
MEMORY = {"million": 500, "subsets-large": 1000, "outliers-large": 400}
# Pairs of jobs of which the second is ten times the size. It may take twelve times as long.
GROWTH = [
    ("binary-subjects", "binary-subjects-large"),
    ("averaged-medium", "averaged-large"),
    ("t-many", "million"),
    ("monitor", "monitor-large"),
    ("crossed", "crossed-large"),
    ("slopes", "slopes-large"),
    ("slopes-missing", "slopes-missing-large"),
    ("outliers-medium", "outliers-large"),
]
