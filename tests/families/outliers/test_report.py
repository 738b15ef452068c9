import numpy as np
import pytest

import bayesdsl

pytestmark = pytest.mark.usefixtures("in_examples")


def text(spec, data=None, lang="en"):
    return " ".join(bayesdsl.run(spec, data=data, lang=lang).to_markdown().replace("\u00a0", " ").split())


def shifted(rows, places):
    values = np.random.default_rng(0).uniform(size=(2, rows))
    values[0, places] += 10
    return {"a": values[0], "b": values[1], "tag": np.arange(rows) + 123_000, "site": np.arange(rows) % 2}


def test_a_small_report_has_the_papers_two_tables():
    report = text('outliers(N, E, S, W); data = "data/cork.csv"')
    assert "No row is an outlier." in report
    assert "Row 16 is only suspect" in report
    assert "| 16 | **suspect** | 0.0285 | 16.0 | 3.23 | E high | 56 | 68 | 47 | 50 |" in report
    assert "| 48 | 54 | 57 | 43 |" in report


@pytest.mark.parametrize(
    ("lang", "phrases"),
    [
        ("en", ["We found 7 outliers: rows 1–4, 10, 11 and 50.", "The outliers were set aside"]),
        ("tr", ["7 aykırı gözlem bulunmuştur: 1–4, 10, 11 ve 50.", "tahminin dışında bırakılmıştır"]),
    ],
)
def test_the_answer_names_the_rows_that_were_set_aside(lang, phrases):
    report = text("outliers(a, b)", shifted(50, [0, 1, 2, 3, 9, 10, 49]), lang)
    assert [phrase for phrase in phrases if phrase not in report] == []


def test_rows_go_by_their_id():
    report = text("outliers(a ~ b); id = tag", shifted(50, [4]))
    assert "Rows are named here by tag. <b>Row 123004 is an outlier.</b>" in report
    assert "named here" not in text("outliers(a ~ b)", shifted(50, [4]))


def test_both_means_of_a_column_have_the_same_decimals():
    report = text("outliers(x)", {"x": [101, 102, 103, 104, 105, 106, 107, 208]})
    assert "| x | 117.00 | 36.82 | 104.00 | 2.16 |" in report
    assert "The numeric column used is x." in report


def test_a_large_report_lists_flagged_rows_only_and_stays_small():
    report = bayesdsl.run("outliers(a, b)", data=shifted(50_000, np.arange(0, 2_000, 2)))
    markdown = " ".join(report.to_markdown().split())
    assert "1000 outliers: rows 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21 and 989 more." in markdown
    assert "| 2 |" not in markdown
    assert len(report.to_html()) < 400_000
    assert len(report.to_dict()["analyses"][0]["rows"]) == 50_000


@pytest.mark.parametrize("lang", ["en", "tr"])
@pytest.mark.parametrize(
    "spec",
    [
        "outliers(a); by = site; k = 12",
        "outliers(a ~ 1); p_none = c(0.5, 0.99)",
        "outliers(a, b); method = published; draws = 100",
        "outliers(a, b); prior: normal_inverse_wishart(0.5, 1, 4, 0.1)",
    ],
)
def test_every_placeholder_is_filled(spec, lang):
    html = bayesdsl.run(spec, data=shifted(81, [4]), lang=lang).to_html()
    assert "{" not in "".join(part.partition("</p>")[0] for part in html.split("<p")[1:] if part[0] in " >")


def test_the_answer_counts_many_columns_and_the_rows_with_gaps():
    values = np.random.default_rng(0).normal(size=(8, 40))
    values[[0, 3, 3, 7], [5, 5, 6, 20]] = np.nan
    report = text("outliers(.)", dict(zip("abcdefgh", values, strict=True)))
    assert "We screened the 40 rows of 8 columns (a, b and 6 more)" in report
    assert "3 rows have gaps, and were judged on the columns that they have." in report
    assert "gaps, and" not in text("outliers(a, b)", shifted(50, [4]))


def test_the_published_answer_leads_with_the_papers_verdict_and_claims_no_more():
    report = text('outliers(N, E, S, W); data = "data/cork.csv"; method = published')
    assert "Results <b>By the paper’s rule, B &gt; 10, row 16 is an outlier.</b>" in report
    assert [word for word in ("No row is", "set aside", "Wishart prior", "robust") if word in report] == []


def test_a_suspect_is_explained_but_not_graded_as_an_outlier():
    report = text('outliers(N, E, S, W); data = "data/cork.csv"')
    cork = np.loadtxt("data/cork.csv", delimiter=",", skiprows=1)
    others = np.column_stack([np.ones(28), cork[:, [0, 2, 3]]])
    expected = (others @ np.linalg.lstsq(others, cork[:, 1])[0])[15]
    assert f"Given its other columns, E is 68.0 where {expected:.1f} was expected." in report
    assert "evidence for being an outlier" not in report
