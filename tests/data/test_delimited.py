import pytest

from bayesdsl.errors import SpecError

CLEAN = "boy,ilaç\n1.5,Kadın\n-2.25,Erkek\n3,Kadın\n"
SEMICOLONS = "boy;ilaç\n1,5;Kadın\n-2,25;Erkek\n3;Kadın\n"
SAME = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "semicolons and points": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": SEMICOLONS.replace(";", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": "  boy   ilaç\n  1.5   Kadın\n-2.25   Erkek\n    3   Kadın\n",
    "quoted decimal commas": 'boy,ilaç\n"1,5",Kadın\n"-2,25",Erkek\n3,Kadın\n',
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1254": SEMICOLONS.encode("cp1254"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "sep line": "sep=;\r\n" + SEMICOLONS,
    "title": "Deney 1\n" + CLEAN,
    "title with commas": "Deney 1, Ankara, 2024\n\n" + SEMICOLONS,
    "padded title": "Deney 1;\n;\n" + SEMICOLONS,
    "title that is a name": "boy,\n" + CLEAN,
    "empty rows": "\n\nboy,ilaç\n\n1.5,Kadın\n,\n-2.25,Erkek\n  \n3,Kadın\n,\n\n",
    "trailing empty columns": CLEAN.replace("\n", ",,\n"),
    "trailing separator on the rows": "boy,ilaç\n1.5,Kadın,\n-2.25,Erkek,\n3,Kadın,\n",
    "trailing separator on the header": CLEAN.replace("ilaç", "ilaç,"),
    "spaces": ' boy , ilaç \n 1.5 , "Kadın" \n-2.25\xa0,\xa0Erkek\n3, Kadın\u200b\n',
    "capitals": CLEAN.replace("boy,ilaç", "BOY,İLAÇ"),
    "English capitals": CLEAN.replace("boy,ilaç", "Boy,ILAÇ"),
    "decomposed accents": CLEAN.replace("ç", "c\u0327"),
    "Unicode minus": CLEAN.replace("-", "−"),
    "write.csv": '"","boy","ilaç"\n"1",1.5,"Kadın"\n"2",-2.25,"Erkek"\n"3",3,"Kadın"\n',
    "write.table": '"boy" "ilaç"\n"1" 1.5 "Kadın"\n"2" -2.25 "Erkek"\n"3" 3 "Kadın"\n',
    "write.table with tabs": "boy\tilaç\n1\t1.5\tKadın\n2\t-2.25\tErkek\n3\t3\tKadın\n",
    "write.table with row names": '"boy" "ilaç"\n"A b" 1.5 "Kadın"\n"C" -2.25 "Erkek"\n"D" 3 "Kadın"\n',
    "numbers as text": 'boy,ilaç\n"1.5",Kadın\n"-2.25",Erkek\n"+3e0",Kadın\n',
    "note": CLEAN + "Ölçümler santimetredir\n",
    "padded notes": CLEAN + ",\nÖlçümler santimetredir,\nİkinci not,\n",
    "source with a comma": CLEAN + "Kaynak: TÜİK, Ankara\n",
}


@pytest.mark.parametrize("wanted", [("boy", "ilaç", "mu"), ()])
@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_clean_result(opened, listed, form, wanted):
    table = opened(SAME[form], *wanted)
    assert [table.find("boy"), table.find("ilaç")] == list(table.names)
    assert listed(table.column("boy")) == [1.5, -2.25, 3]
    assert listed(table.column("ilaç")) == ["Kadın", "Erkek", "Kadın"]
    assert table.row_numbers.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("cell", "label"),
    [(r'"a ""b"""', 'a "b"'), (r'"a \"b\""', 'a "b"'), (r'"5\""', '5"'), (r'"C:\"', "C:\\")],
)
def test_quotation_marks_inside_a_cell(opened, listed, cell, label):
    assert listed(opened(f'g,y\n{cell},1\n"c",2\n').column("g")) == [label, "c"]


@pytest.mark.parametrize(
    ("label", "encoding"), [("Žürii", "cp1252"), ("Þórður", "cp1252"), ("ş", "utf-16-le")]
)
def test_what_only_a_stated_encoding_gives(opened, listed, label, encoding):
    assert listed(opened(f"g\n{label}\n".encode(encoding), encoding=encoding).column("g")) == [label]


def test_windows_1252(opened, listed):
    assert listed(opened("Größe;n\nÉté;1\n".encode("cp1252")).column("größe")) == ["Été"]


@pytest.mark.parametrize(
    ("text", "name"),
    [("x\n1,5\n2\n3,25\n", "x"), ("Study, 2024\nx\n1,5\n2\n3,25\n", "x"), ("x, kg\n1,5\n2\n3,25\n", "x, kg")],
)
def test_one_column_with_decimal_commas(opened, listed, text, name):
    assert listed(opened(text, name).column(name)) == [1.5, 2, 3.25]


def test_one_column_with_spaces_stays_whole(opened, listed):
    assert listed(opened("dose group\nlow dose\nhigh dose\n").column("dose group")) == [
        "low dose",
        "high dose",
    ]


def test_a_label_that_is_a_wanted_name_is_not_the_header(opened):
    table = opened("element,mass\nNa,23\nK,39\nCa,40\n", "k")
    assert (table.names, len(table)) == (("element", "mass"), 3)


def test_a_header_may_leave_a_column_unnamed_or_hold_years(opened):
    assert opened("y,g,\n1,a,late\n2,b,ill\n").names == ("y", "g")
    assert opened("Sales,,\nshop,2019,2020\na,1,2\nb,3,4\n").names == ("shop", "2019", "2020")


def test_places_are_lines_of_the_file(opened):
    table = opened('sep=,\nTitle\n\ny,g\n1,"two\nlines"\n\n2,b\n', "y")
    assert [table.place(0), table.place(1)] == ["line 5 of a.csv", "line 8 of a.csv"]


def test_layout(opened):
    layout = opened("Title\n" + SEMICOLONS + "\nA closing note\n").layout
    assert layout == {"separator": ";", "decimal": ",", "header line": 2, "notes": 1}


def test_a_stated_separator(opened):
    assert opened("a:b\n1:2\n", separator=":").names == ("a", "b")
    assert opened("a,b\tc\n1,5\t2\n", separator="tab").names == ("a,b", "c")


ROWS = "g,y,z\na,1,2\nb,2,4.5\nc,4,1\nd,9,3\ne,3,7\n"
REFUSED = [
    ("y,g\n1,a\n2\n3,b\n", "line 3 of a.csv has 1 cell, but the header has 2: it ends before column `g`"),
    ("y,g\n1,a\n2,5,b\n3,b\n", "line 3 of a.csv has 3 cells, .* after column `g`"),
    ("y,g\n1,5,a\n2,5,b\n", "line 2 of a.csv has 3 cells"),
    ('"g","y"\n"a",1,5\n"b",2,5\n', "line 2 of a.csv has 3 cells"),
    ("<html>\n<table><tr><td>y</td></tr>\n", "a.csv is a web page"),
    ("y,g,note\n1,a,\n2,5,b,\n3,b,\n", "line 3 of a.csv has 4 cells"),
    ("y,g,y \n1,a,2\n", "line 1 of a.csv: columns 1 and 3 are both named `y`"),
    ('y,g\n1,a\n2,"b\n3,c\n', "line 3 of a.csv has a quotation mark that is not closed"),
    ('y,g\n1,"a\n2,"b"\n', "line 2 of a.csv has a quotation mark that is not closed"),
    ("1.5,a\n2.5,b\n", "line 1 of a.csv holds numbers, such as `1.5`"),
    ("g,h\na,b\ng,h\nb,a\n", "line 3 of a.csv repeats the header"),
    (ROWS + "Toplam,19,17.5\n", "line 7 of a.csv is labelled `Toplam`"),
    (ROWS + "Mean,3.8,3.5\nSD,3.1,2.3\nMax,9,7\n", "line 7 of a.csv is labelled `Mean`"),
    (ROWS + ",19,17.5\n", "line 7 of a.csv holds the totals"),
    (ROWS + ",3.8,\n", "line 7 of a.csv holds the means"),
    ("y\n1\n2\n4\n9\n3\n7\n\n4.33\n3.08\n", "line 9 of a.csv holds the means"),
    ("y,z\n1,2\n2,4\n4,1\n9,3\n16,10\n", "line 6 of a.csv holds the totals"),
    ("y,g\n", "a.csv has no rows"),
    ("", "a.csv is empty"),
    ("\n \n,,\n", "a.csv is empty|a.csv has no rows"),
    (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "a.csv is not a text file"),
    (b"\x81\x8d\x90\xff", "a.csv is not a text file"),
]


@pytest.mark.parametrize(("text", "message"), REFUSED)
def test_faults_are_named(opened, text, message):
    with pytest.raises(SpecError, match=message):
        opened(text)


@pytest.mark.parametrize(
    "text",
    [
        "rating,n\nPoor,4\nAverage,9\nGood,7\n",
        "g,y\nTotal,1\nPartial,2\nTotal,3\n",
        "y\n1\n2\n3\n4\n10\n",
        "x,z\n1,1\n2,2\n4,4\n5,5\n3,3\n",
        "g,y\nlow dose,1\nhigh dose,2\n\nlow dose,\n",
    ],
)
def test_observations_that_resemble_a_footer_are_kept(opened, text):
    assert len(opened(text)) == len(text.replace(" ", "").split()) - 1


def test_duplicate_headers_matter_only_if_used(opened):
    table = opened("y,note,note\n1,a,b\n", "y")
    assert table.numbers("y").values.tolist() == [1]
    with pytest.raises(SpecError, match="both named `note`"):
        table.column("note")


def test_a_code_page_that_was_assumed_is_named(opened):
    icelandic = "hæð,hópur\n1.5,a\n2.5,b\n".encode("cp1252")
    assert opened(icelandic).layout["assumed encoding"] == "Windows-1254"
    with pytest.raises(SpecError, match="read as Windows-1254, which `encoding` can change"):
        opened(icelandic).numbers("hæð")
    stated = opened(icelandic, encoding="windows-1252")
    assert stated.numbers("hæð").values.tolist() == [1.5, 2.5]
    assert "assumed encoding" not in {**stated.layout, **opened(CLEAN).layout}


@pytest.mark.parametrize("label", ["# 3", "* other", "not: sure", "Source: sea"])
def test_a_last_row_of_labels_is_no_note(opened, listed, label):
    assert listed(opened(f"g,h\nlow,x\nhigh,y\n{label},y\n").column("g")) == ["low", "high", label]


def test_labels_that_are_wanted_as_names_make_no_header(opened):
    table = opened("sex,habit\nmale,smoker\nfemale,none\nmale,none\nfemale,smoker\n", "male", "smoker")
    assert (table.names, len(table)) == (("sex", "habit"), 4)
