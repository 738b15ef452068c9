"""A coverage-guided fuzzer of the parser and the interpreter. It needs `pip install atheris`.

    python tests/fuzz.py -max_total_time=1200 [CORPUS_FOLDER] [other libFuzzer options]

Every spec must give a result or a SpecError: any other exception, a warning or a hang is a finding.
The first spec of each kind of finding is printed after `FINDING`, and the run goes on.
"""

import json
import pkgutil
import random
import re
import shutil
import signal
import sys
import traceback
import warnings
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

from bayesdsl import SpecError, limits

ROOT = Path(__file__).resolve().parent.parent
HANG_SECONDS = 20  # of CPU time
# Small limits make every legitimate job short, so that a slow spec is a fault.
SMALL_LIMITS = {
    "VECTOR_LENGTH": 300, "ROWS": 300, "TESTED_TERMS": 8, "CONTRASTS": 30, "DRAWS": 20_000,
    "ROW_DRAWS": 1_000_000, "DESIGN_ROWS": 30, "COSTLY_DESIGN_ROWS": 4, "ENUMERATED_SIZE": 300,
    "ENUMERATED_UNCERTAIN_SIZE": 50, "ORDER_ROWS": 30, "LOOKS": 500, "SIMULATED_LOOKS": 2_000_000,
}  # fmt: skip
TABLES = {
    "d.csv": "y,x,g,a,id,k,same,gaps\n"
    + "".join(
        f"{(7 * i * i + 3) % 23 / 4},{5 * i % 13 - 6},{'uv'[i % 2]},{'abc'[i % 3]},"
        f"{i // 2},{i // 3 % 2},1,{'' if i % 3 else i}\n"
        for i in range(12)
    ),
    "c.csv": "study,t,n,xbar,sd,r,successes,R2,printed\nA,2,20,1,2,.3,4,.2,.500\nB,-1,9,0,1,-.9,0,.7,\n",
    "one.csv": "y,x,g,n\n1,2,u,3\n",
}
SEEDS = [
    f"{test}; data = 'd.csv'{more}"
    for test in (
        "y ~ g * a + x", "y ~ g + (1 | id)", "cbind(y, x) ~ a; keep = ~ k", "~ y + gaps", "outliers(y, x)",
        "outliers(y ~ x + g)", "H0: y ~ 1 vs H1: y ~ x + g", "H0: k ~ poisson vs H1: k ~ geometric",
        "H0: mu1 = mu2 vs H1: mu1 > mu2; y ~ g; paired = id", "H0: p1 = p2 vs H1: p1 != p2; k ~ g",
        "H0: independent vs H1: associated; ~ g + a", "H0: mu = 0 vs H1: mu > 0; y ~ 1; sequential = TRUE",
        "H0: mu[a] < mu[b] = mu[c] vs H1: unconstrained; y ~ a", "H0: tau = 0 vs H1: tau != 0; ~ x + y",
        "k ~ x + g", "k ~ x + (1 | id)", "id ~ x + offset(log(y + 1))", "id ~ g; family = ordinal",
        "Surv(id + 1, k) ~ x", "y ~ a * g; contrast = mu[a] - (mu[b] + mu[c]) / 2", "y ~ g; weights = id",
        "H0: delta = 0 vs H1: delta != 0; meta(estimate = x, se = same); bias = TRUE",
        "H0: delta = 0 vs H1: delta > 0; rank(y) ~ g", "H0: p1 - p2 <= -0.1 vs H1: p1 - p2 > -0.1; k ~ g",
        "filter(x > -5 & !is.na(y)); mutate(z = rowMeans(c(x, y, gaps), na.rm = TRUE)); z ~ a",
        "summarise(m = mean(y), .by = c(id, g)); H0: delta = 0 vs H1: delta != 0; m ~ g; paired = id",
        "pivot_longer(y:x, names_to = time, values_to = v); v ~ time + g + (1 | id)",
        "outliers(y, x, gaps); newdata = 'd.csv'",
    )
    for more in ("", "; by = k")
] + [
    f"H0: {parameter} = 0 vs H1: {parameter} != 0; cases = 'c.csv'; printed: P(H0) = printed{more}"
    for parameter, more in (("delta", ""), ("mu", "; sigma = 1:2"), ("rho", ""), ("beta", "; predictors = 2"))
]  # fmt: skip
NUMBERS = "0 1 2 3 -1 0.5 -0 1e-320 1e-300 1e-160 1e-17 .9999999999999999 1e6 1e15 1e19 1e160 1e308 1e999 Inf"
VECTORS = "c(1,2) c(0,0.5) 1:3 c(2,2) c(1e-200,1e200) c() 0/0 NA"
TOKEN = re.compile(r"""\s*(?:"[^"\n]*"|'[^'\n]*'|\d[\d.]*(?:e-?\d+)?|[\w.]+|[<>=!]+|\S)|\s+""")
CLAUSE_END = re.compile(r"[;\n]")


def seeds():
    """Single tests from the cases and examples, reading their data from the fuzzer's own folder."""
    cases = ROOT / "tests" / "cases"
    specs = [
        json.loads(line)["spec"] for path in cases.glob("*.jsonl") for line in read(path).splitlines()[::3]
    ]
    specs += read(cases / "same.txt").replace("⏎", "\r").split("\n")
    specs += re.sub(r"[⟦⟧]|  ! .*\n", "", read(cases / "errors.txt")).split("\n\n")
    for path in (ROOT / "examples").rglob("*.bayes"):
        shared, *tests = re.split(r"^(?=test\b)", read(path), flags=re.MULTILINE)
        specs += [shared + test for test in tests or [""]]
    plain = {re.sub(r"#.*|(\.\./)?data/", "", spec).replace("\r", "\n").strip() for spec in specs + SEEDS}
    return sorted(spec for spec in plain if 0 < len(spec) < 700)


def read(path):
    return path.read_text(encoding="utf-8")


class Mutator:
    """Mostly changes whole clauses and tokens, since random bytes seldom get past the parser."""

    def __init__(self, specs, settings):
        self.clauses = sorted({clause for spec in specs for clause in CLAUSE_END.split(spec)})
        self.tokens = sorted({token.strip() for spec in specs for token in TOKEN.findall(spec)})
        self.words = [token for token in self.tokens if token[:1].isalpha()]
        self.settings = sorted(settings)
        self.numbers = f"{NUMBERS} {VECTORS}".split()
        self.columns = [*TABLES["d.csv"].partition("\n")[0].split(","), "."]

    def __call__(self, data, most, seed):
        chance = random.Random(seed)
        if chance.random() < 0.05:
            return atheris.Mutate(data, most)
        text = data.decode(errors="replace")
        text = self.clause(text, chance) if chance.random() < 0.35 else self.token(text, chance)
        return text.encode()[:most]

    def clause(self, text, chance):
        clauses = CLAUSE_END.split(text)
        value = chance.choice(chance.choice((self.numbers, self.words, self.columns)))
        new = chance.choice(
            ([], [chance.choice(self.clauses)], [f"{chance.choice(self.settings)} = {value}"])
        )
        at = chance.randrange(len(clauses))
        clauses[at : at + (chance.random() < 0.4 or not new)] = new
        return "\n".join(clauses)

    def token(self, text, chance):
        tokens = TOKEN.findall(text) or [""]
        numbers = [at for at, token in enumerate(tokens) if token.strip()[:1].isdigit()]
        at = chance.choice(numbers) if numbers and chance.random() < 0.5 else chance.randrange(len(tokens))
        old = tokens[at].strip()
        if old.endswith(".csv'"):
            kind = [f"'{name}'" for name in TABLES]
        elif old[:1].isalnum():
            kind = self.numbers if old[0].isdigit() else self.columns if old in self.columns else self.words
        else:
            kind = [*"+-*/:^|&<>=~", "!=", "<=", ">="]
        new, any_token = chance.choice(kind), chance.choice(self.tokens)
        others = [
            "",
            any_token,
            f"{old} {any_token}",
            f"{chance.choice(self.words)}({old})",
            f"c({old}, {new})",
        ]
        others += [f"({old} {operator} {new})" for operator in "+-*/:^|&"]
        tokens[at] = " " + (new if chance.random() < 0.65 else chance.choice(others))
        return "".join(tokens)


def load():
    """Import the interpreter with coverage, and return the names of its settings."""
    vars(limits).update(SMALL_LIMITS)
    # Comparisons are not traced: atheris never frees their results, which here are often large arrays.
    with atheris.import_hook.HookManager({"bayesdsl"}, set(), True, trace_dataflow=False):
        import_module("bayesdsl.api")
        for module in pkgutil.walk_packages([str(ROOT / "bayesdsl/families")], "bayesdsl.families."):
            import_module(module.name)
    return set(import_module("bayesdsl.families").LANGUAGE.settings.values())


def confine(folder):
    """Fill `folder` with tables, and let specs open no others."""
    for path in (ROOT / "examples" / "data").glob("*.csv"):
        shutil.copy(path, folder)
    for name, text in TABLES.items():
        (folder / name).write_text(text, encoding="utf-8")
    files = import_module("bayesdsl.interpreter.files")
    open_table, allowed = files.open_table, set(folder.iterdir())

    def guarded(path, *arguments, **options):
        if path not in allowed:
            raise SpecError("there is no such file")
        return open_table(path, *arguments, **options)

    files.open_table = guarded


def hang(number, frame):
    raise RuntimeError(f"no answer in {HANG_SECONDS} seconds")  # a TimeoutError could pass for a faulty file


def main(folder):
    settings, specs, found = load(), seeds(), set()
    from bayesdsl.api import Prepared
    from bayesdsl.syntax.parser import source_of

    confine(folder)
    (corpus := folder / "corpus").mkdir()
    for number, spec in enumerate(specs):
        (corpus / str(number)).write_text(spec, encoding="utf-8")

    def attempt(text):
        try:
            report = Prepared(source_of("<spec>", text), folder / "spec.bayes")()
            json.dumps(report.to_dict(), allow_nan=False)  # estimates are computed only when read
            report.to_text()
        except SpecError as error:
            str(error)

    def test(data):
        text = data.decode(errors="replace")
        signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
        try:
            attempt(text)
        except Exception as error:
            frames = [
                frame for frame in traceback.extract_tb(error.__traceback__) if "bayesdsl" in frame.filename
            ]
            kind = (type(error), *(f"{frame.filename}:{frame.lineno}" for frame in frames[-1:]))
            if kind not in found:
                found.add(kind)
                print(
                    f"FINDING {error!r}\n{text!r}\n{''.join(traceback.format_list(frames[-4:]))}", flush=True
                )
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)

    warnings.simplefilter("error")
    signal.signal(signal.SIGPROF, hang)
    options = [
        "-max_len=800",
        "-len_control=0",
        "-entropic_scale_per_exec_time=1",
        "-print_final_stats=1",
        *sys.argv[1:],
        str(corpus),
    ]
    atheris.Setup([sys.argv[0], *options], test, custom_mutator=Mutator(specs, settings))
    atheris.Fuzz()


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
