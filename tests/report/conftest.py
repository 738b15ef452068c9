from pathlib import Path

import numpy as np
import pytest

import bayesdsl

EXAMPLES = Path(__file__).parents[2] / "examples"
HOSTILE = ("<script>alert(1)</script>", "a|b", "50%_$x", "{{7*7}}", "=1+1", r"\input{x} *y* [z](u) & #1 ~^")


@pytest.fixture(scope="session")
def teeth_spec():
    data = (EXAMPLES / "data" / "toothgrowth.csv").as_posix()
    return f'H0: delta = 0 vs H1: delta != 0; len ~ supp; data = "{data}"'


@pytest.fixture(scope="session")
def teeth(teeth_spec):
    return bayesdsl.run(teeth_spec)


@pytest.fixture(scope="session")
def hostile_texts():
    return HOSTILE


@pytest.fixture(scope="session")
def hostile():
    """A report in which every hostile text is a title and a level, and several are the names of columns."""
    rng = np.random.default_rng(1)
    data = {
        "50%_$x": rng.normal(size=48),
        "a|b": np.tile([HOSTILE[0], "=1+1"], 24),
        "=1+1": np.repeat(HOSTILE, 8),
        "{{7*7}}": rng.normal(size=48),
    }
    hypotheses = "H0: delta = 0 vs H1: delta != 0"
    tests = [
        f"{hypotheses}; `50%_$x` ~ `a|b`",
        f"{hypotheses}; `50%_$x` ~ `a|b`; by = `=1+1`",
        "H0: rho = 0 vs H1: rho != 0; ~ `50%_$x` + `{{7*7}}`",
        "`50%_$x` ~ `a|b` + `{{7*7}}`",
        "outliers(`50%_$x`, `{{7*7}}`)",
        "H0: independent vs H1: associated; ~ `a|b` + `=1+1`",
    ]
    titles = [text.replace("\\", "\\\\") for text in HOSTILE]
    spec = "\n".join(f'test "{title}"\n{test}' for title, test in zip(titles, tests, strict=True))
    return bayesdsl.run(f'title = "{titles[0]}"\n{spec}', data=data)


@pytest.fixture(scope="session")
def long_names():
    names = [
        "Cognitive behavioural therapy with homework",
        "Treatment as usual (waiting list control)",
        "Psychopharmacotherapeutic care",
        "Mindfulness-based stress reduction programme",
    ]
    data = {"y": np.random.default_rng(0).normal(size=40), "g": names * 10, "two": np.repeat(names[:2], 20)}
    t_test = "test\nH0: delta = 0 vs H1: delta != 0"
    return bayesdsl.run(f"test\ny ~ g * two\n{t_test}; y ~ two\n{t_test}; y ~ 1; by = g + two", data=data)


@pytest.fixture(scope="session")
def wide():
    """An outlier report whose tables have eight long column names."""
    values = np.random.default_rng(0).normal(1000, 1, size=(8, 40)).round(2)
    values[:, 0] += 40
    return bayesdsl.run(
        "outliers(.)", data={f"serum_concentration_day_{at}": row for at, row in enumerate(values)}
    )
