import re
import subprocess
import sys
from pathlib import Path

import bayesdsl

USED = {
    name
    for file in Path(bayesdsl.__file__).parent.rglob("*.py")
    for name in re.findall(r"\bspecial\.(\w+)\(", file.read_text(encoding="utf-8"))
}

# In a process of its own, since this one has loaded SciPy.
SCRIPT = """
import sys
from bayesdsl.numerics.lazy import special, use_compiled_only

use_compiled_only()
assert special.stdtr(1, 1) > 0.7
assert "scipy.special._basic" not in sys.modules, "the whole package was loaded"
found = {name: getattr(special, name) for name in sorted(sys.argv[1:])}

import scipy.special, scipy.stats

assert [name for name in found if found[name] is not getattr(scipy.special, name)] == []
assert scipy.stats.t.cdf(0, 3) == 0.5
"""


def test_the_short_way_in_gives_scipys_own_functions_and_leaves_it_usable():
    assert {"stdtr", "zeta"} <= USED  # one that is compiled, and one that is not
    done = subprocess.run([sys.executable, "-c", SCRIPT, *USED], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
