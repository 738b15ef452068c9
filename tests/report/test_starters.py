import re

import numpy as np
import pytest

import bayesdsl
from bayesdsl.cli import main
from bayesdsl.report.wording import TEMPLATES

KINDS = sorted(path.stem for path in (TEMPLATES / "starters").glob("*.bayes"))


@pytest.mark.parametrize("kind", KINDS)
def test_every_starter_is_in_turkish_too(kind, tmp_path):
    path = tmp_path / "starter.bayes"
    assert main(["new", kind, "--lang", "tr", "-o", str(path)]) == 0
    text, random = path.read_text("utf-8"), np.random.default_rng(0)
    data = {name: random.uniform(1, 9, 24) for name in ("puan", "yaş", "saat", "gelir", "boy", "kilo")}
    data |= {"tedavi": ["a", "b"] * 12, "doz": [1, 2, 3] * 8, "denek": [*range(12)] * 2}
    data |= {"zaman": ["önce"] * 12 + ["sonra"] * 12}
    data |= {name: [0, 1, 1] * 8 for name in ("iyileşti", "öldü")}
    report = bayesdsl.run(path, data=data if "\ndata = " in text else None)
    assert not re.search(r"\b(the|and|of|your|with)\b", text + str(report))
