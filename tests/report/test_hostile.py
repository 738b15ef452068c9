"""Titles, column names and levels stay text in every format."""

import csv
import io
import json
import shutil
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import docx
import pytest
from markdown_it import MarkdownIt

import bayesdsl


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.texts = set(), set()
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.add(data)


def test_html(hostile, hostile_texts):
    page = Page(hostile.to_html())
    assert "script" not in page.tags
    assert page.texts >= set(hostile_texts)


def test_markdown(hostile, hostile_texts):
    markup = MarkdownIt().enable(["table", "strikethrough"]).render(hostile.to_markdown())
    page = Page(markup)
    assert not page.tags & {"script", "a", "em", "s"}
    assert page.texts >= set(hostile_texts)
    assert '<td style="text-align:left">a|b</td>' in markup


def test_terminal_and_json(hostile, hostile_texts):
    assert set(str(hostile).splitlines()) >= set(hostile_texts)
    assert tuple(each["title"] for each in json.loads(hostile.to_json())["analyses"]) == hostile_texts


def test_control_characters_do_not_reach_the_terminal():
    cases = {"t": [1.0, 2.0], "n": [10, 20], "study": ["\x1b[2Jred", "two\nlines"]}
    text = str(bayesdsl.run("H0: delta = 0 vs H1: delta != 0", cases=cases))
    assert "\x1b" not in text
    assert "two lines" in text


def test_csv(hostile):
    cells = {cell for row in csv.reader(io.StringIO(hostile.to_csv())) for cell in row}
    assert {"'=1+1", "a|b", "50%_$x"} <= cells
    assert not any(cell.startswith(("=", "+", "@")) for cell in cells)


def test_figures(hostile, tmp_path):
    labels = {
        "".join(text.itertext())
        for file in hostile.save(tmp_path / "figure.svg")
        for text in ElementTree.parse(file).iterfind(".//{*}text")
    }
    assert labels >= {"<script>alert(1)</script>", "a|b", "50%_$x", "{{7*7}}", "=1+1"}


def test_word(hostile, hostile_texts, tmp_path):
    document = docx.Document(hostile.save(tmp_path / "report.docx")[0])
    assert (
        tuple(each.text for each in document.paragraphs if each.style.name == "Heading 1")[:-2]
        == hostile_texts
    )
    assert {cell.text for table in document.tables for cell in table.columns[0].cells} >= set(hostile_texts)


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex")
def test_latex_compiles(hostile, hostile_texts, tmp_path):
    hostile.save(tmp_path / "report.tex")
    subprocess.run(
        ["pdflatex", "-halt-on-error", "report.tex"], cwd=tmp_path, check=True, capture_output=True
    )
    text = subprocess.check_output(["pdftotext", "report.pdf", "-"], cwd=tmp_path, text=True)
    assert all(each in text for each in hostile_texts)
