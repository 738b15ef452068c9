import io
import itertools
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import bayesdsl
from bayesdsl.cli import main

FIRST = "H0: mu=0 vs H1: mu!=0; sigma2=1; n=5; xbar=1"
WITH_DATA = 'H0: mu = 0 vs H1: mu != 0; y ~ 1; data = "d.csv"'
STARTERS = Path(__file__).parent.parent / "templates" / "starters"
COMMAND = [sys.executable, "-m", "bayesdsl"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "d.csv").write_text("y\n1\n2\n4\n")
    (tmp_path / "a.bayes").write_text(WITH_DATA)
    return tmp_path


def test_the_first_example(capsys):
    assert main(["run", "-e", FIRST]) == 0
    assert "0.234" in capsys.readouterr().out


def test_saving_says_where_the_figures_went(folder, capsys):
    assert main(["run", "a.bayes", "-o", "r.md", "-o", "r.json"]) == 0
    count = len(list((folder / "r-figures").iterdir()))
    assert capsys.readouterr().err == f"wrote r.md, and {count} figures in r-figures\nwrote r.json\n"


def test_turkish(capsys):
    assert main(["run", "-e", FIRST, "--lang", "tr"]) == 0
    assert "0,234" in capsys.readouterr().out


def test_standard_input_and_json(capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FIRST.encode("utf-16"))))
    assert main(["run", "-", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["analyses"][0]["rows"][0]["decision"] == "H1"


def test_data_on_the_command_line_replace_the_specs(folder, capsys):
    (folder / "other.csv").write_text("y\n1\n2\n4\n9\n")
    assert main(["run", "a.bayes", "--data", "other.csv", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["analyses"][0]["rows"][0]["inputs"]["n"] == 4


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1254"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_specs_as_editors_save_them(folder, encoding, line_end):
    (folder / "ölçüm.csv").write_text("ağırlık\n1\n2\n4\n", encoding="utf-8")
    text = "title = “Işığın büyümeye etkisi”\nH0: mu = 0 vs H1: mu != 0 # sıfır mı?\n"
    text += "ağırlık ~ 1\ndata = “ölçüm.csv”\n"
    (folder / "b.bayes").write_bytes(text.replace("\n", line_end).encode(encoding))
    analysis = bayesdsl.run(folder / "b.bayes").analyses[0]
    assert analysis.title == "Işığın büyümeye etkisi"
    assert analysis.inputs["xbar"] == pytest.approx([7 / 3])


def test_a_spec_pasted_from_a_paper():
    spec = "h0:\xa0μ = 0 VS h1: μ ≠ 0; sigma2\xa0=\xa01; n = 5; xbar = −.5;"
    assert bayesdsl.run(spec).analyses[0].inputs["xbar"].tolist() == [-0.5]


def test_a_western_spec(folder):
    (folder / "b.bayes").write_bytes(f"title = “Größe des Käfers à côté”\r\n{FIRST}".encode("cp1252"))
    assert bayesdsl.run(folder / "b.bayes").analyses[0].title == "Größe des Käfers à côté"


def test_several_outputs(folder):
    assert main(["run", "a.bayes", "-o", "r.json", "-o", "r.csv"]) == 0
    assert json.loads((folder / "r.json").read_text())["format"] == 1
    assert len((folder / "r.csv").read_text().splitlines()) == 2


@pytest.mark.parametrize("target", ["d.csv", "./d.csv", "link.csv"])
def test_output_never_overwrites_the_data(folder, capsys, target):
    (folder / "link.csv").symlink_to("d.csv")
    assert main(["run", "a.bayes", "-o", "r.json", "-o", target]) == 2
    assert (folder / "d.csv").read_text() == "y\n1\n2\n4\n"
    assert not (folder / "r.json").exists()
    assert "error" in capsys.readouterr().err


def test_saving_the_table_spares_every_file_of_the_spec(folder):
    (folder / "c.csv").write_text("t,n\n2,30\n")
    assert main(["data", "-e", 'test "a"; data = "d.csv"; test "b"; cases = "c.csv"', "-o", "c.csv"]) == 2
    assert (folder / "c.csv").read_text() == "t,n\n2,30\n"


def test_a_faulty_data_file_quotes_no_spec(folder, capsys):
    (folder / "empty.csv").touch()
    assert main(["data", "empty.csv"]) == 2
    assert capsys.readouterr().err == "error: empty.csv is empty\n"


def test_output_never_overwrites_the_spec(folder):
    (folder / "spec.txt").write_text(FIRST)
    assert main(["run", "spec.txt", "-o", "spec.txt"]) == 2
    assert (folder / "spec.txt").read_text() == FIRST


def test_a_failed_run_leaves_the_earlier_report(folder):
    (folder / "r.html").write_text("earlier")
    assert main(["run", "-e", f"{FIRST}; n = 6", "-o", "r.html"]) == 2
    assert (folder / "r.html").read_text() == "earlier"


@pytest.mark.parametrize(
    "arguments",
    [["--format", "docx"], ["-o", "r.xyz"], ["--lang", "xx"], ["--templates", "absent"], ["-o", "no/r.md"]],
)
def test_bad_options(arguments, capsys):
    assert main(["run", "-e", FIRST, *arguments]) == 2
    assert capsys.readouterr().err.startswith("error: ")


def test_check_lists_every_fault(folder, capsys):
    (folder / "b.bayes").write_text(
        f"test\n{FIRST}; sede = 1\ntest\nH0: rho = 0 vs H1: rho > 0\nr = 0,3\nn = 0\n"
    )
    assert main(["check", "b.bayes"]) == 2
    places = [line.split(": ")[0] for line in capsys.readouterr().err.splitlines() if "error:" in line]
    assert places == ["b.bayes:2:47", "b.bayes:5:6", "b.bayes:6:5"]
    assert main(["check", "a.bayes"]) == 0


@pytest.mark.parametrize("kind", sorted(path.stem for path in STARTERS.glob("*.bayes")))
def test_every_starter_runs(folder, kind):
    rng = np.random.default_rng(0)
    columns = {
        name: rng.uniform(1, 9, 24) for name in ("score", "age", "hours", "income", "height", "weight")
    }
    design = {"treatment": ["a", "b"] * 12, "dose": [1, 2, 3] * 8}
    visits = {"id": [*range(12)] * 2, "time": ["pre"] * 12 + ["post"] * 12}
    table = pl.DataFrame(columns | design | visits | dict.fromkeys(("cured", "died"), [0, 1, 1] * 8))
    for name in ("experiment", "survey", "measures", "trial"):
        table.write_csv(folder / f"{name}.csv")
    assert main(["new", kind]) == 0
    assert main(["run", f"{kind}.bayes"]) == 0


def test_new_keeps_an_existing_file(folder):
    assert main(["new", "t-test", "-o", "a.bayes"]) == 2
    assert (folder / "a.bayes").read_text() == WITH_DATA


def test_a_terminal_that_is_not_utf8():
    spec = f'title = "Işık μ"; lang = tr; {FIRST}'
    done = subprocess.run(
        [*COMMAND, "run", "-e", spec], env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"0,234" in done.stdout


def test_a_closed_pipe_ends_quietly():
    spec = "H0: mu = 0 vs H1: mu = 1; sigma = 1; n = 1:20000; xbar = 1"
    with subprocess.Popen(
        [*COMMAND, "run", "-e", spec, "--format", "csv"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("s.txt > /dev/full", "cannot write the output: No space left"),
        ("s.txt >&-", "standard output is closed"),
        ("- <&-", "standard input is closed"),
        ("- -o s.txt < s.txt", "s.txt"),
    ],
)
def test_a_bad_redirection_is_an_error_and_harms_nothing(folder, arguments, cause):
    (folder / "s.txt").write_text(FIRST)
    done = subprocess.run(
        ["sh", "-c", f'"$@" run {arguments}', "sh", *COMMAND], capture_output=True, text=True
    )
    assert done.returncode == 2
    assert done.stderr.startswith("error: ") and cause in done.stderr
    assert (folder / "s.txt").read_text() == FIRST


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_watch_rebuilds_on_save_survives_a_fault_and_stops_quietly(folder):
    def next_build():
        return "".join(itertools.takewhile(lambda line: not line.startswith("watching"), process.stderr))

    def size():
        return json.loads((folder / "r.json").read_text())["analyses"][0]["rows"][0]["inputs"]["n"]

    with subprocess.Popen(
        [*COMMAND, "run", "a.bayes", "--watch", "-o", "r.json"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.default_int_handler
        ),  # background jobs ignore it
    ) as process:
        try:
            assert "wrote" in next_build()
            (folder / "a.bayes").write_text(f"{WITH_DATA}; oops = 1")
            assert "oops" in next_build()
            assert size() == 3
            (folder / "a.bayes").write_text(WITH_DATA)
            assert "wrote" in next_build()
            (folder / "d.csv").write_text("y\n1\n2\n4\n9\n")
            assert "wrote" in next_build()
            assert size() == 4
        finally:
            process.send_signal(signal.SIGINT)
        assert process.stderr.read() == ""
    assert process.returncode == 130
