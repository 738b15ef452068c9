"""Reports in headless Chromium, each in a frame as wide as a phone."""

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

import pytest

import bayesdsl

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --blink-settings=preferredColorScheme=0 --dump-dom"
)
PAPERS = Path(__file__).parents[2] / "examples" / "papers.bayes"
REPORTS = ("teeth", "hostile", "papers_en", "papers_tr", "long_words")
MEASURE = """<pre id="found"></pre><script>
onload = () => {
  const pages = {};
  for (const frame of document.querySelectorAll("iframe")) {
    const page = frame.contentDocument, all = (selector) => [...page.querySelectorAll(selector)];
    all("details").forEach((details) => { details.open = true; });
    pages[frame.name] = {
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      requests: frame.contentWindow.performance.getEntriesByType("resource").length,
      scripts: all("script").length,
      figures: all("svg").map((figure) => figure.getBoundingClientRect().width),
      clipped: all("svg text").filter((text) => {
        const inner = text.getBoundingClientRect(), outer = text.ownerSVGElement.getBoundingClientRect();
        return inner.left < outer.left - 2 || inner.right > outer.right + 2
          || inner.bottom > outer.bottom + 2;
      }).map((text) => text.textContent),
      equations: all("math").map((math) => math.getBoundingClientRect().height),
      links: all("a").map((link) => Boolean(page.querySelector(link.getAttribute("href")))),
      background: getComputedStyle(page.body).backgroundColor,
    };
  }
  document.getElementById("found").textContent = JSON.stringify(pages);
};
</script>"""


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def pages(tmp_path_factory, teeth, hostile):
    folder = tmp_path_factory.mktemp("pages")
    word = "Antidisestablishmentarianism" * 5
    data = {word: [1.0, 2, 4, 3, 5, 9], "g": [word + "A", word + "B"] * 3}
    long_words = bayesdsl.run(
        f'title = "{word}"\nH0: delta = 0 vs {word}1: delta != 0; {word} ~ g', data=data
    )
    reports = [teeth, hostile, bayesdsl.run(PAPERS, lang="en"), bayesdsl.run(PAPERS, lang="tr"), long_words]
    for name, report in zip(REPORTS, reports, strict=True):
        report.save(folder / f"{name}.html")
    (folder / "control.html").write_text('<!DOCTYPE html><img src="pixel.png" width="900" height="9" alt="">')
    frames = (
        f'<iframe name="{name}" src="{name}.html" width="375"></iframe>' for name in (*REPORTS, "control")
    )
    (folder / "index.html").write_text("<!DOCTYPE html>" + "".join(frames) + MEASURE)
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        profile, address = f"--user-data-dir={folder / 'profile'}", f"http://127.0.0.1:{server.server_port}/"
        command = [CHROMIUM, *FLAGS.split(), *as_root, profile, address]
        dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=300).stdout
        server.shutdown()
    return json.loads(html.unescape(re.search(r'<pre id="found">(.*?)</pre>', dom, re.S)[1]))


def test_the_measurements_notice_a_bad_page(pages):
    assert pages["control"]["requests"] == 1
    assert pages["control"]["overflow"] > 0


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_stands_alone_and_fits_a_phone(pages, name):
    page = pages[name]
    assert (page["requests"], page["scripts"], page["overflow"], page["clipped"]) == (0, 0, 0, [])
    assert len(page["figures"]) >= 3
    assert min(page["figures"]) > 300
    assert min(page["equations"]) > 10
    assert page["links"]
    assert all(page["links"])


def test_dark_mode_is_dark(pages):
    assert max(map(int, re.findall(r"\d+", pages["teeth"]["background"]))) < 40
