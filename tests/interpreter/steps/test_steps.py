"""What steps do beyond dplyr: their faults, their account of the rows, and the files' own oddities."""

import pickle
import re

import pandas as pd
import pyreadstat
import pytest

import bayesdsl
from bayesdsl.cli import main

TRIALS = {
    "id": ["a", "a", "a", "b", "b", "b", "c", "c", "d", "d"],
    "cond": ["on", "off", "on", "off", "on", "off", "on", "off", "on", "off"],
    "rt": [350, 420, 90, 510, 480, None, 120, 150, 610, 700],
    "ok": [1, 1, 0, 1, 1, 1, 0, 1, 1, 1],
}
PAIRED = "H0: delta = 0 vs H1: delta != 0; rt ~ cond; paired = id"
MEANS = "summarise(rt = mean(rt, na.rm = TRUE), .by = c(id, cond))"
WIDER = "pivot_wider(names_from = cond, values_from = rt)"


def after(steps, data=TRIALS):
    cells = bayesdsl.prepare(steps).inspect(data)[0].cells
    return {
        name: [None if cell != cell else cell for cell in column.tolist()] for name, column in cells.items()
    }


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ('filter(cond == ⟦"of"⟧)', "did you mean `off`?"),
        ('filter(cond %in% c("on", ⟦"Off"⟧))', "the label `Off` does not occur"),
        ("filter(cond == ⟦on⟧)", 'write `"on"`'),
        ('filter(rt == ⟦"fast"⟧)', "numbers cannot be compared with the label `fast`"),
        ("filter(⟦ok = 1⟧)", "write `ok == ...`"),
        ("filter(⟦ok⟧)", "needs a condition, not numbers"),
        ("filter(rt != ⟦NA⟧)", "!is.na(x)"),
        ('filter(⟦cond⟧ > "off")', "have no order"),
        ("⟦filter(rt > mean(rt))⟧", "in 10 of them the condition is a gap"),
        ('filter(cond == ⟦"x"⟧); mutate(z = ⟦rtt⟧, w = z + 1, v = ⟦lgo(rt)⟧)', "did you mean `log()`?"),
        ("mutate(z = ⟦ifelse(ok == 1, cond, 0)⟧)", "mixes numbers with labels"),
        ('mutate(z = factor(cond, levels = c("on", ⟦"of"⟧)))', "did you mean `off`?"),
        ('mutate(z = factor(ok, levels = 0:1, labels = ⟦c("a")⟧))', "there are 2 levels"),
        ("mutate(z = as.numeric(⟦factor(ok, levels = c(1, 0))⟧))", "R would give their positions"),
        ("mutate(z = cut(rt, ⟦3⟧))", "two or more different breaks"),
        ("mutate(z = mean(rt, ⟦ok⟧))", "`rowMeans(a, b)`"),
        ("summarise(rt = mean(rt), s = sd(⟦rt⟧), .by = id)", "already been summarised"),
        ("summarise(m = mean(rt[⟦ok⟧]), .by = id)", "`[ ]` needs a condition, not numbers"),
        ("summarise(m = mean(lag(⟦rt[ok == 1]⟧)), .by = id)", "a value is needed here"),
        ("summarise(m = mean(⟦rt[ok == 1]⟧ - rt[ok == 0]))", "a value is needed here"),
        ("summarise(r = cor(⟦rt[ok == 1]⟧, ok))", "takes a whole column"),
        ('mutate(Odd = 1, s = rowSums(⟦starts_with("O")⟧))', "this also finds `ok`"),
        ("mutate(z = cut(rt, ⟦quantile(rt)⟧))", "to split at quantiles"),
        ("mutate(across(rt, function(x) ⟦x⟧ + 1))", "`across(A1:A5, ~ 6 - .x)`"),
        ("⟦arrange(rt)⟧", "rows keep the order of the file"),
        ("mutate(z = scale(⟦rt[ok == 1]⟧))", "takes a whole column"),
        ("mutate(across(c(rt, ⟦okk⟧), log))", "did you mean `ok`?"),
        ("mutate(across(c(rt, cond), ~ 6 - ⟦.x⟧))", "numbers are needed"),
        ("mutate(across(rt:ok, ⟦6 - .x⟧))", "a function is needed here"),
        ("filter(ok == 1 ⟦and⟧ rt > 200)", "`a & b`"),
        ("summarise(m = ⟦rt⟧, .by = id)", "needs one for each group"),
        ("summarise(m = mean(rt), ⟦by = id⟧)", "`.by`, with a dot"),
        ("summarise(rt = mean(rt), .by = id); filter(⟦ok⟧ == 1)", "`ok` is gone after `summarise()`"),
        ("pivot_longer(⟦cond:rt⟧)", "`rt` holds numbers and `cond` labels"),
        ('pivot_longer(rt:ok, names_to = c(a, b), names_sep = ⟦"_"⟧)', "does not fall into the 2 parts"),
        ("⟦pivot_longer(rt:ok, names_to = id)⟧", "two columns named `id`"),
        ("mutate(z = case_when(⟦ok⟧ ~ 1))", "`case_when()` needs a condition"),
        ("mutate(z = case_when(ok == 1 ~ 1, ⟦0⟧))", "a condition, `~` and a value"),
        ('mutate(z = relevel(cond, ⟦"of"⟧))', "did you mean `off`?"),
        ("⟦pivot_wider(id, names_from = cond, values_from = rt)⟧", "row 1 of the data frame and row 3"),
        ("⟦pivot_wider(names_from = cond)⟧", "needs `names_from` and `values_from`"),
        (f"{MEANS}; mutate(z = row_number()); ⟦{WIDER}⟧", "no two rows agree in `id` and `z`"),
        (f"{MEANS}; {WIDER}; mutate(d = on - ⟦of⟧)", "did you mean `off`?"),
        (f"{MEANS}; mutate(cond = ifelse(rt > 200, cond, NA)); ⟦{WIDER}⟧", "`filter(!is.na(cond))`"),
        ('mutate(on = cond == "on"); pivot_wider(rt, names_from = ⟦on⟧, values_from = ok)', "`names_prefix`"),
        (
            "summarise(n = n(), .by = c(id, ok)); pivot_wider(names_from = ok, values_from = n)\n"
            "filter(`1` > 99); mutate(a = ⟦`2`⟧, b = ⟦id⟧ + 1)",
            "has no column `2`",
        ),
        # No step runs before all are checked: the first of these would leave no rows.
        ('filter(rt > 1e6); filter(cond == ⟦"of"⟧); mutate(z = ⟦cond⟧ + 1)', "did you mean `off`?"),
        ("weights = ok; filter(rt > ⟦mean(rt)⟧)", "the rows are weighted by `ok`"),
        ("weights = ok; summarise(ok = sum(ok), rt = ⟦mean(rt)⟧)", "the rows are weighted by `ok`"),
        ("⟦subset⟧ = ok == 1 & rt > 200", "write `filter(ok == 1 & rt > 200)`"),
        ("where ⟦rt⟧ > 200", "write `filter(rt > 200)`"),
        ("⟦logrt⟧ <- log(rt)", "write `mutate(logrt = log(rt))`"),
        ("⟦within⟧ = cond", "+ (1 | id)"),
        ("⟦aggregate⟧ = mean", "write `summarise("),
        ("⟦group_by(id)⟧", ".by = c(id, cond)"),
        ("filter(ok == 1) ⟦%⟧>% mutate(a = 1)", "steps need no pipe"),
        ("filter(ok == 1) ⟦|⟧> mutate(a = 1)", "steps need no pipe"),
        ('data = "a.csv" |⟦>⟧ filter(ok == 1)', "steps need no pipe"),
        ('data = "a.csv"; ⟦diff⟧ = rt - ok', "write `mutate(diff = rt - ok)`"),
        ('filter(!is.na(⟦"rt"⟧))', "a column is named without quotes"),
        ('filter(⟦"rt"⟧ > 200)', "a column is named without quotes"),
        ("filter(⟦ok =! 1⟧)", "write `ok != ...`"),
        ("filter(ok ~⟦=⟧ 1)", "write `!=`"),
        ("filter(rt > 200 & ⟦<⟧ 900)", "must be a whole condition"),
        ("filter(rt == 350 | ⟦420⟧)", "`x %in% c(1, 2)`"),
        ("mutate(z = rowMeans(c(⟦-ok⟧, rt)))", "to reverse an item"),
        ("mutate(z = rowSums(rt, ⟦-ok⟧))", "to reverse an item"),
        ("mutate(z = as.Date(⟦cond⟧))", "`off` is not a date"),
        ("mutate(z = as.Date(⟦rt⟧))", "not numbers"),
    ],
)
def test_faults_are_marked(marked, message):
    spec = re.sub("[⟦⟧]", "", marked) + f"\n{PAIRED}"
    with pytest.raises(bayesdsl.SpecError) as caught:
        bayesdsl.run(spec, TRIALS)
    faults = [caught.value, *caught.value.others]
    assert [spec[slice(*fault.span)] for fault in faults] == re.findall("⟦(.*?)⟧", marked)
    assert message in str(caught.value)


def test_the_report_accounts_for_rows_and_subjects():
    steps = "filter(rt >= # in ms\n 200); summarise(rt = mean(rt), .by = c(id, cond))"
    report = pickle.loads(pickle.dumps(bayesdsl.run(f"{steps}; {PAIRED}", TRIALS)))
    text = " ".join(report.to_text().split())
    assert "`rt >= 200` removed 4 of 10 rows (40%), and with them 1 of 4 subjects. In 1 of those" in text
    assert re.search(r"filter.*200.* \| 4 \| 6 \| 1 \| 3 \|", report.to_markdown())
    (read,) = report.to_dict()["analyses"][0]["data"]
    assert [read["rows"], *(step["after"]["rows"] for step in read["account"]["steps"])] == [10, 6, 6]


def test_shared_steps_come_first_and_are_part_of_each_tests_spec():
    one = "H0: delta = 0 vs H1: delta != 0; z ~ 1"
    report = bayesdsl.run(f"mutate(z = rt / 10); test; {one}; filter(z > 40); test; {one}", TRIALS)
    assert [analysis.inputs["n"][0] for analysis in report.analyses] == [5, 9]
    assert report.analyses[0].spec.splitlines()[::3] == ["mutate(z = rt / 10)", "filter(z > 40)"]


def test_a_wide_table_gives_the_paired_test():
    wide = bayesdsl.run(f"{MEANS}; {WIDER}; H0: delta = 0 vs H1: delta != 0; off - on ~ 1", TRIALS)
    assert wide.analyses[0].inputs["n"] == 4
    paired = bayesdsl.run(f"{MEANS}; {PAIRED}", TRIALS).analyses[0]
    assert wide.analyses[0].log_bf["H1"] == pytest.approx(paired.log_bf["H1"])
    assert "into the columns on and off, which gave 4 rows" in " ".join(wide.to_text().split())


def test_relevel_moves_one_level_to_the_front():
    (table,) = bayesdsl.prepare('mutate(id = relevel(id, ref = "c"))').inspect(TRIALS)
    assert list(table.summaries[0].levels) == list("cabd")
    assert table.cells["id"].tolist() == TRIALS["id"]


def test_ids_need_not_all_be_numbers():
    ids = [*map(str, range(201, 208)), "207a"]
    data = {"subject": ids * 2, "y": range(16), "dose": ids * 2}
    assert after("summarise(m = mean(y), .by = subject)", data) == {"subject": ids, "m": [*range(4, 12)]}
    with pytest.raises(bayesdsl.SpecError, match="`207a` is not a number"):
        bayesdsl.run("summarise(m = mean(y), .by = dose); m ~ dose", data)


def test_pasted_labels_keep_spaces_and_gaps():
    data = {"study": ["a", "b", None], "id": [1, 1, 2]}
    assert after('mutate(z = paste0(study, " no. ", id))', data)["z"] == ["a no. 1", "b no. 1", ""]


def test_a_negated_set_of_columns_is_not_the_other_columns():
    assert after("mutate(no = rowSums(!c(a, b)))", {"a": [0, 1], "b": [0, 0], "c": [7, 7]})["no"] == [2, 1]


def test_cbind_holds_values_as_in_r():
    steps = "mutate(m = rowMeans(cbind(6 - a, b)), s = rowSums(cbind(-a, b:c)), t = rowSums(c(a:c, -b)))"
    found = after(steps, {"a": [1], "b": [2], "c": [40]})
    assert (found["m"], found["s"], found["t"]) == ([3.5], [41], [41])


DATES = {"start": ["2020-02-27", "1969-12-31 10:00", None], "end": ["01.03.2020", "02.01.1970", "soon"]}


def test_dates_are_days_since_1970():
    steps = 'filter(!is.na(start)); mutate(a = as.Date(start), d = as.Date(end, format = "%d.%m.%Y") - a)'
    found = after(steps, DATES)
    assert (found["a"], found["d"]) == ([18319, -1], [3, 2])  # as in R
    assert after('filter(as.Date(start) > as.Date("2000-01-01"))', DATES)["end"] == ["01.03.2020"]


@pytest.mark.parametrize(
    "step", ["mutate(d = end - start)", "mutate(d = as.numeric(start))", 'filter(start > "2020-02-26")']
)
def test_dates_are_not_mistaken_for_ratings(step):
    with pytest.raises(bayesdsl.SpecError, match=r"as\.Date"):
        after(step, DATES)


def test_a_number_is_refused_if_it_could_be_a_code_or_a_label(tmp_path):
    path, labels = tmp_path / "doses.sav", {"dose": {1: "0.5", 2: "1", 3: "2"}}  # as haven writes a factor
    pyreadstat.write_sav(
        pd.DataFrame({"dose": [1, 2, 3], "y": [7, 8, 9]}), path, variable_value_labels=labels
    )
    for step in ("filter(dose == 2)", "filter(dose %in% c(0.5))", "mutate(d = factor(dose, levels = 1:2))"):
        with pytest.raises(bayesdsl.SpecError, match="a code or a value label"):
            after(step, path)
    with pytest.raises(bayesdsl.SpecError, match="other numbers than its codes"):
        after("mutate(d = as.numeric(dose))", path)
    assert after('filter(dose == "2")', path)["y"] == [9]
    assert after("mutate(d = as.numeric(factor(dose)))", path)["d"] == [0.5, 1, 2]


def test_a_non_answer_is_a_label_but_no_number(tmp_path):
    path, labels = tmp_path / "poll.sav", {"q": {1: "No", 2: "Yes", 3: "Refused"}}
    pyreadstat.write_sav(
        pd.DataFrame({"q": [1, 2, 3, 1], "g": [0, 0, 1, 1]}), path, variable_value_labels=labels
    )
    assert after('filter(q != "No")', path)["q"] == ["Yes", "Refused"]
    for spec in ("mutate(q = 3 - q); q ~ g", 'filter(q > "No"); g ~ q', "q ~ factor(g); family = ordinal"):
        with pytest.raises(bayesdsl.SpecError, match="`Refused` would count as the number 3"):
            bayesdsl.run(spec, path)


def test_the_report_counts_the_gaps_that_mutate_made():
    steps = "filter(id != 'c'); mutate(speed = cut(rt, c(200, 500, 650)), before = lag(rt), y = log(rt))"
    text = " ".join(bayesdsl.run(f"{steps}; y ~ speed", TRIALS).to_text().split())
    assert "turned 2 recorded values into missing ones, in speed." in text  # 90 and 700


def test_the_report_counts_the_rows_that_values_drop_na_removed():
    wide = {"id": [1, 2, 3, 4], "a": [1, 2, None, 4], "b": [3, None, None, 9]}
    report = bayesdsl.run("pivot_longer(a:b, values_drop_na = TRUE); value ~ name", wide)
    assert "removed 3 of 8 rows" in " ".join(report.to_text().split())


def test_a_pattern_can_mind_case_or_not():
    steps = 'mutate(s = rowSums(starts_with("A", FALSE)), t = rowSums(starts_with("A", ignore.case = TRUE)))'
    found = after(steps, {"A1": [1], "A2": [2], "age": [40]})
    assert (found["s"], found["t"]) == ([3], [43])


def test_the_report_counts_the_summaries_that_are_gaps():
    report = bayesdsl.run(f"summarise(rt = mean(rt), .by = c(id, cond)); {PAIRED}", TRIALS)
    assert "A result is missing in 1 of those rows" in " ".join(report.to_text().split())


def test_a_factor_is_made_after_a_filter_that_cut_the_table_and_one_that_did_not():
    found = after("filter(rt > 450); filter(rt < 700); mutate(z = factor(rt))")
    assert found["z"] == ["510", "480", "610"]


def test_division_is_exact():
    assert after("filter(rt / 1000 == 0.35)")["rt"] == [350]


def test_an_infinite_median_is_no_gap():
    assert after("summarise(low = median(log(y)) < 0)", {"y": [0, 0, 2, 3]}) == {"low": ["TRUE"]}


def test_cells_in_rows_that_are_gone_do_no_harm():
    data = {"task": ["rate", "text", "rate", "rate"], "answer": ["3", "fine, thanks", "5", "1"]}
    assert after('filter(task == "rate"); filter(answer > 2)', data)["answer"] == [3, 5]
    with pytest.raises(bayesdsl.SpecError, match=r"row 2 .* is not a number"):
        after("filter(answer > 2)", data)


CODED = {"y": [1, 2, 3, 4, 5, 2, 3, 999]}


@pytest.mark.parametrize(
    "steps",
    [
        "summarise(m = mean(y))",
        "summarise(m = sum(y[y > 1]))",
        "mutate(across(y, sqrt))",
        "mutate(z = 6 - y)",
        "filter(y > 1)",
        "filter(y == 2 | y == 3 | y == 999 | y == 4 | y == 5)",
        "pivot_longer(y)",
    ],
)
def test_a_step_does_not_hide_a_code(steps):
    with pytest.raises(bayesdsl.SpecError, match="999 could stand for a gap"):
        after(steps, CODED)


@pytest.mark.parametrize(
    "way",
    ["filter(y < 99)", "mutate(y = na_if(y, 999))", "mutate(y = ifelse(y > 5, NA, y))", "missing = 999"],
)
def test_a_step_may_deal_with_a_code(way):
    assert after(f"{way}; summarise(total = sum(y, na.rm = TRUE))", CODED) == {"total": [20]}


def test_missing_does_not_reach_computed_values():
    assert after("missing = 9; mutate(z = y + 5)", {"y": [4, 9]})["z"] == [9, None]


def test_value_labels_serve_as_numbers_and_as_labels(tmp_path):
    frame = pd.DataFrame({"sex": [1, 2, 2], "pre": [1, 2, 1], "post": [2, 2, 1]})
    labels = {"sex": {1: "male", 2: "female"}, "pre": {1: "no", 2: "yes"}, "post": {1: "no", 2: "yes"}}
    pyreadstat.write_sav(frame, file := tmp_path / "a.sav", variable_value_labels=labels)
    assert after('filter(sex == "female" & sex == 2); mutate(z = 3 - pre)', file)["z"] == [1, 2]
    assert after("pivot_longer(-sex)", file)["value"] == ["no", "yes", "yes", "yes", "no", "no"]
    assert after("summarise(n = n(), .by = sex)", file) == {"sex": ["male", "female"], "n": [1, 2]}


def test_levels_keep_the_order_that_the_spec_gives():
    steps = 'pivot_longer(c(rt, ok)); mutate(cond = ordered(cond, c("on", "off"))); filter(cond >= "on")'
    summaries = {each.name: each for each in bayesdsl.prepare(steps).inspect(TRIALS)[0].summaries}
    assert [list(summaries[name].levels) for name in ("name", "cond")] == [["rt", "ok"], ["on", "off"]]
    assert summaries["cond"].ordered


def test_a_column_is_replaced_under_the_spelling_that_found_it():
    assert after("mutate(a1 = 6 - a1, s = rowSums(a1:a2))", {"A1": [1], "A2": [2]}) == {
        "A1": [5],
        "A2": [2],
        "s": [7],
    }


def test_long_ids_stay_apart():
    ids = ["12345678901234567", "12345678901234568"]
    assert after("summarise(n = n(), .by = id)", {"id": ids * 2}) == {"id": ids, "n": [2, 2]}


def test_tolower_merges_spellings():
    assert after("mutate(g = tolower(g))", {"g": ["Male", "male", "NA", "F"]})["g"] == [
        "male",
        "male",
        "",
        "f",
    ]


def test_rows_keep_their_places():
    frame = pd.DataFrame({"y": [0, 1, 2, 0.0]})
    with pytest.raises(
        bayesdsl.SpecError, match=r"row 4 of the data frame, column `z`: the value is infinite"
    ):
        bayesdsl.run("filter(row_number() > 1); mutate(z = log(y)); H0: mu = 0 vs H1: mu != 0; z ~ 1", frame)


def test_a_group_without_a_complete_row_is_named():
    data = {"site": list("aaabb"), "y": [1, 2, 4, None, None]}
    text = bayesdsl.run("H0: delta = 0 vs H1: delta != 0; y ~ 1; by = site", data).to_text()
    assert "The group b has no complete row" in " ".join(text.split())


class TestTheCommand:
    @pytest.fixture(autouse=True)
    def folder(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        (tmp_path / "a.csv").write_text("g,y,note\nb,1.5,=1+1\na,,x\nb,4,\n")
        (tmp_path / "a.bayes").write_text('data = "a.csv"; test; filter(g == "b"); test; mutate(z = 2 * y)')

    def test_a_file_has_its_columns_listed(self, capsys):
        assert main(["data", "a.csv"]) == 0
        shown = " ".join(capsys.readouterr().out.split())
        assert "g factor 0 a (1), b (2) y numbers 1 1.5 to 4" in shown

    def test_a_table_is_saved(self, tmp_path, capsys):
        assert main(["data", "a.bayes", "-o", "b.csv"]) == 2
        assert "--test 1" in capsys.readouterr().err
        assert main(["data", "a.bayes", "--test", "1", "-o", "b.csv"]) == 0
        assert (tmp_path / "b.csv").read_text() == "g,y,note\nb,1.5,'=1+1\nb,4.0,NA\n"

    @pytest.mark.parametrize(
        ("file", "read"),
        [("b.parquet", pd.read_parquet), ("b.feather", pd.read_feather), ("b.sav", pd.read_spss)],
    )
    def test_a_saved_factor_keeps_its_order(self, file, read):
        spec = 'data = "a.csv"; mutate(g = ordered(g, c("b", "a"), c("üst", "alt")))'
        assert main(["data", "-e", spec, "-o", file]) == 0
        assert read(file).astype(object).fillna("gap").to_dict("list") == {
            "g": ["üst", "alt", "üst"],
            "y": [1.5, "gap", 4],
            "note": ["=1+1", "x", "gap"],
        }
        g = bayesdsl.prepare("").inspect(file)[0].summaries[0]
        assert (list(g.levels), g.ordered) == (["üst", "alt"], True)

    def test_spss_codes_are_the_numbers_that_the_labels_spell(self):
        assert main(["data", "-e", 'data = "a.csv"; mutate(ok = y > 2, y = factor(y))', "-o", "b.sav"]) == 0
        saved = pd.read_spss("b.sav", ["y", "ok"], convert_categoricals=False).dropna()
        assert saved.to_dict("list") == {"y": [1.5, 4], "ok": [0, 1]}

    def test_spss_takes_no_name_with_a_space(self, capsys):
        assert main(["data", "-e", 'data = "a.csv"; mutate(`y z` = y)', "-o", "b.sav"]) == 2
        assert "y z" in capsys.readouterr().err

    @pytest.mark.parametrize(
        "given", [["a.csv"], ["a.bayes", "--test", "2"], ["a.bayes", "--test", "2", "--data", "c.csv"]]
    )
    def test_an_input_is_never_overwritten(self, tmp_path, capsys, given):
        (tmp_path / "c.csv").write_text("g,y\nb,1\n")
        assert main(["data", *given, "-o", "a.csv"]) == 2
        assert "will not overwrite" in capsys.readouterr().err
