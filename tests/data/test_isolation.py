import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from bayesdsl.data import isolation
from bayesdsl.data.isolation import isolated
from bayesdsl.errors import SpecError


@pytest.mark.parametrize("read", [partial(os._exit, 3), partial(int, "x")])
def test_any_bad_end_is_the_failure(read):
    with pytest.raises(SpecError, match="it failed"):
        isolated(read, SpecError("it failed"))
    assert isolated(partial(int, "12"), SpecError("it failed")) == 12


def test_one_worker_serves_every_thread_until_it_is_killed():
    def ask(read):
        return isolated(read, SpecError("it failed"))

    first = ask(os.getpid)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, [partial(abs, -number) for number in range(50)])) == list(range(50))
    assert ask(os.getpid) == first != os.getpid()
    worker = isolation._workers[os.getpid()]
    worker.kill()  # as Ctrl-C in a terminal does, between two reads
    worker.wait()
    assert ask(os.getpid) != first


def test_a_relative_path(opened, monkeypatch):
    monkeypatch.chdir(Path(__file__).parent)
    assert len(opened(Path("files/trial.xls"), "y")) == 4


def test_nothing_is_imported_from_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "pickle.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend("")  # as in a notebook
    isolation._stop()
    assert isolated(partial(int, "12"), SpecError("it failed")) == 12


def test_a_file_that_crashes_pyreadstat(opened):
    with pytest.raises(SpecError, match=r"damaged\.sav cannot be read as an SPSS file: it is damaged"):
        opened(Path(__file__).parent / "files" / "damaged.sav")
