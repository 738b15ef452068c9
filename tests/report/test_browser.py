"""Reports in headless Chromium: in a frame as wide as a phone, in dark mode, and printed."""

import base64
import html
import json
import os
import re
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import bayesdsl

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--hide-scrollbars --disable-component-update --disable-sync --blink-settings=preferredColorScheme=0"
)
EXAMPLES = Path(__file__).parents[2] / "examples"
REPORTS = ("teeth", "hostile", "papers_en", "papers_tr", "long_words", "long_names", "hbk")
MEASURE = """<pre id="found"></pre><script>
onload = () => {
  const pages = {}, box = (element) => element.getBoundingClientRect();
  for (const frame of document.querySelectorAll("iframe")) {
    const page = frame.contentDocument, all = (selector) => [...page.querySelectorAll(selector)];
    all("details").forEach((details) => { details.open = true; });
    pages[frame.name] = {
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      requests: frame.contentWindow.performance.getEntriesByType("resource").length,
      scripts: all("script").length,
      figures: all("svg").length,
      sizes: all("svg text").map((text) => parseFloat(getComputedStyle(text).fontSize)
        * box(text.ownerSVGElement).width / text.ownerSVGElement.viewBox.baseVal.width),
      labels: all("svg text").map((text) => text.textContent),
      clipped: all("svg text").filter((text) => {
        const inner = box(text), outer = box(text.ownerSVGElement);
        return inner.left < outer.left - 2 || inner.right > outer.right + 2
          || inner.bottom > outer.bottom + 2;
      }).map((text) => text.textContent),
      cut: all(".scroll:has(table)").filter((table) => table.scrollWidth > table.clientWidth + 1)
        .map((table) => table.querySelectorAll("tbody tr").length),
      equations: all("math").map((math) => box(math).height),
      links: all("a:not([download])").map((link) => Boolean(page.querySelector(link.getAttribute("href")))),
      downloads: all("a[download]").map((link) => [link.download, link.href]),
      inks: [...new Set(all("p, td, h1, figcaption").map((text) => getComputedStyle(text).color))],
    };
  }
  document.getElementById("found").textContent = JSON.stringify(pages);
};
</script>"""


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


def chromium(folder, *arguments):
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [CHROMIUM, *FLAGS.split(), *as_root, f"--user-data-dir={folder / 'profile'}", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=300).stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pages")


@pytest.fixture(scope="module")
def pages(folder, teeth, hostile, long_names):
    word = "Antidisestablishmentarianism" * 5
    data = {word: [1.0, 2, 4, 3, 5, 9], "g": [word + "A", word + "B"] * 3}
    long_words = bayesdsl.run(
        f'title = "{word}"\nH0: delta = 0 vs {word}1: delta != 0; {word} ~ g', data=data
    )
    papers = [bayesdsl.run(EXAMPLES / "papers.bayes", lang=lang) for lang in ("en", "tr")]
    hbk = bayesdsl.run("outliers(.)", data=EXAMPLES / "data" / "hbk.csv")
    for name, report in zip(REPORTS, [teeth, hostile, *papers, long_words, long_names, hbk], strict=True):
        report.save(folder / f"{name}.html")
    (folder / "control.html").write_text('<!DOCTYPE html><img src="pixel.png" width="900" height="9" alt="">')
    frames = (
        f'<iframe name="{name}" src="{name}.html" width="375"></iframe>' for name in (*REPORTS, "control")
    )
    (folder / "index.html").write_text("<!DOCTYPE html>" + "".join(frames) + MEASURE)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/"
        dom = chromium(folder, "--dump-dom", f"--screenshot={folder / 'frames.png'}", address)
        server.shutdown()
    return json.loads(html.unescape(re.search(r'<pre id="found">(.*?)</pre>', dom, re.S)[1]))


def test_the_measurements_notice_a_bad_page(pages):
    assert pages["control"]["requests"] == 1
    assert pages["control"]["overflow"] > 0


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_stands_alone_and_fits_a_phone(pages, name):
    page = pages[name]
    assert (page["requests"], page["scripts"], page["overflow"], page["clipped"]) == (0, 0, 0, [])
    assert page["figures"] >= 2
    assert min(page["sizes"]) >= 11
    assert [rows for rows in page["cut"] if rows <= 6] == []
    assert min(page["equations"]) > 10
    assert page["links"]
    assert all(page["links"])


@pytest.mark.parametrize("name", ["teeth", "hostile"])
def test_every_figure_can_be_saved(pages, name):
    downloads = dict(pages[name]["downloads"])
    assert len(downloads) == pages[name]["figures"]
    for file, address in downloads.items():
        picture = ElementTree.fromstring(base64.b64decode(address.removeprefix("data:image/svg+xml;base64,")))
        assert (picture.tag, Path(file).suffix) == ("{http://www.w3.org/2000/svg}svg", ".svg")


def test_long_group_names_are_not_cut(pages):
    labels = " ".join(pages["long_names"]["labels"])
    assert "homework" in labels
    assert "…" not in labels


def test_dark_mode_is_dark_but_its_text_is_copied_dark_too(pages, folder):
    assert np.median(np.asarray(Image.open(folder / "frames.png"))[20:140, 20:370, :3]) < 0.15 * 255
    assert max(int(part) for ink in pages["teeth"]["inks"] for part in re.findall(r"\d+", ink)) < 110


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
def test_printing_loses_nothing(folder, wide):
    page = wide.save(folder / "wide.html")[0]
    chromium(folder, f"--print-to-pdf={folder / 'wide.pdf'}", "--no-pdf-header-footer", page.as_uri())
    printed = subprocess.check_output(["pdftotext", "-raw", folder / "wide.pdf", "-"], encoding="utf-8")
    cells = re.findall(r"<t[dh]\b[^>]*>(.*?)</t[dh]>", page.read_text("utf-8"))
    words = {word for cell in cells for word in html.unescape(re.sub("<[^>]*>", " ", cell)).split()}
    assert len(words) > 100
    assert [word for word in words if word not in "".join(printed.split())] == []
    assert "Download" not in printed
