import os
from functools import partial
from pathlib import Path

import pytest

from bayesdsl.data.isolation import isolated
from bayesdsl.errors import SpecError


@pytest.mark.parametrize("read", [partial(os._exit, 3), partial(int, "x")])
def test_any_bad_end_is_the_failure(read):
    with pytest.raises(SpecError, match="it failed"):
        isolated(read, SpecError("it failed"))


def test_nothing_is_imported_from_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "pickle.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend("")  # as in a notebook
    assert isolated(partial(int, "12"), SpecError("it failed")) == 12


def test_a_file_that_crashes_pyreadstat(opened):
    with pytest.raises(SpecError, match=r"damaged\.sav cannot be read as an SPSS file: it is damaged"):
        opened(Path(__file__).parent / "files" / "damaged.sav")
