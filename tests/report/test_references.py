import re

import pytest

import bayesdsl
from bayesdsl.report.references import citation
from bayesdsl.report.wording import PIECE, TEMPLATES, catalogue, works

T_TEST = "H0: delta = 0 vs H1: delta != 0; t = 2; n = 20"


def keys(report):
    return re.findall(r"^@\w+\{(\w+),", report.to_bibtex(), re.M)


def cited_in(entry):
    return {key for piece in PIECE.finditer(entry) for key in re.findall(r"\w+", piece["cited"] or "")}


@pytest.mark.parametrize("file", sorted(TEMPLATES.glob("wording/en/*.toml")), ids=lambda file: file.stem)
def test_both_languages_cite_the_same_known_works_and_none_by_name_alone(file):
    turkish = catalogue(file.parents[1] / "tr" / file.name)
    for key, entry in catalogue(file).items():
        assert cited_in(entry) <= works().keys(), key
        assert cited_in(entry) == cited_in(turkish.get(key, entry)), key
        assert not re.search(r"[a-z.],? \(?(19|20)\d\d[);]", entry), key


def test_no_two_works_are_cited_alike():
    marks = {"references.others": "et al.", "list.and": "and"}
    assert len({citation(key, work, marks, False) for key, work in works().items()}) == len(works())


def test_a_report_ends_with_the_works_that_it_used():
    report = bayesdsl.run(T_TEST)
    assert {"jeffreys1961", "kass1995raftery", "rouder2009"} <= set(keys(report))
    assert not {"gunel1974", "lee2013"} & set(keys(report))
    assert "lee2013" in keys(bayesdsl.run(f"{T_TEST}; scale = lee_wagenmakers"))
    text, _, listed = report.to_markdown().partition("## References")
    assert "Rouder et al. (2009)" in text
    assert "Kass, R. E., &amp; Raftery, A. E. (1995). Bayes factors. <i>Journal of the American" in listed
    assert len(listed.strip().split("\n\n")) == len(keys(report))


def test_bibtex_is_escaped():
    assert r"journal = {Psychonomic Bulletin \& Review}" in bayesdsl.run(T_TEST).to_bibtex()


def test_a_users_own_wording_cites_their_own_works(tmp_path):
    (tmp_path / "wording" / "en").mkdir(parents=True)
    (tmp_path / "wording" / "en" / "one_sample.toml").write_text('source = "Ask me@lab.example [@ours]."')
    (tmp_path / "references.toml").write_text('[ours]\nauthor = "Lab, A."\nyear = 2020\ntitle = "Notes"')
    page = bayesdsl.run(T_TEST, templates=tmp_path).to_html()
    assert "Ask me@lab.example (Lab, 2020)." in page
    assert "Lab, A. (2020). Notes." in page
