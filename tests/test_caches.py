import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cache is moved with XDG_CACHE_HOME")
COMMAND = [sys.executable, "-m", "bayesdsl", "run", "--format", "html", "-e"]


def page(cache):
    spec = "H0: delta = 0 vs H1: delta != 0; t = 2.5; n = 30"
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    done = subprocess.run([*COMMAND, spec], env=environment, capture_output=True, check=True)
    assert not done.stderr
    return done.stdout


def test_a_report_is_the_same_whatever_the_state_of_the_cache(tmp_path):
    first = page(tmp_path)
    (parser,) = tmp_path.rglob("parser")
    assert page(tmp_path) == first
    assert page(parser) == first  # no folder can be made below a file
    for file in parser.parent.iterdir():
        file.write_bytes(file.read_bytes()[:100])
    assert page(tmp_path) == first
