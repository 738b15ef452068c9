import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import bayesdsl
from bayesdsl.report.files import EXTENSIONS

SPEC = 'H0: delta = 0 vs H1: delta != 0; y ~ 1; data = "data.csv"'
DATA = "y\n1\n2\n4\n"
OPENINGS = {
    "html": b"<!DOCTYPE",
    "docx": b"PK",
    "png": b"\x89PNG",
    "pdf": b"%PDF",
    "svg": b"<svg",
    "json": b"{",
}
OPENINGS |= {"md": b"# ", "tex": b"% ", "csv": b"analysis,", "txt": b"Bayesian", "bib": b"@"}


@pytest.fixture
def report(tmp_path):
    (tmp_path / "data.csv").write_text(DATA)
    (tmp_path / "spec.txt").write_text(SPEC)
    return bayesdsl.run(tmp_path / "spec.txt")


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_the_extension_picks_the_format(report, tmp_path, extension):
    written = report.save(tmp_path / f"out.{extension}")
    assert written[0] == tmp_path / f"out.{extension}"
    assert written[0].read_bytes().startswith(OPENINGS[extension])
    assert {file for file in tmp_path.rglob("*.*") if file.stem not in ("data", "spec")} == set(written)


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
def test_figures_need_no_font_on_the_computer(tmp_path):
    (tmp_path / "fonts.conf").write_text(f"<fontconfig><dir>{tmp_path}</dir></fontconfig>")
    (tmp_path / "data.csv").write_text("y,g\n1,Iğdır\n2,Iğdır\n4,Σάμος\n7,Σάμος\n", "utf-8")
    spec = (
        f'test "a"\n{SPEC.replace("~ 1", "~ g")}\ntest "b"\nH0: delta = 0 vs H1: delta != 0; t = 2; n = 5:9'
    )
    command = [sys.executable, "-m", "bayesdsl", "run", "-e", spec, "-o", "out.pdf"]
    environment = os.environ | {"FONTCONFIG_FILE": str(tmp_path / "fonts.conf")}
    subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=True)
    text = "".join(
        subprocess.check_output(["pdftotext", file, "-"], encoding="utf-8") for file in tmp_path.glob("*.pdf")
    )
    assert all(word in text for word in ("Iğdır", "Σάμος", "δ", "| data)"))


def test_a_png_has_the_figures_colours_at_the_resolution_of_print(report, tmp_path):
    image = Image.open(report.save(tmp_path / "out.png")[0])
    assert image.info["dpi"] == pytest.approx((300, 300), abs=0.01)
    assert image.width == 400 / 96 * 300
    commonest = [colour for _, colour in sorted(image.getcolors(2**20), reverse=True)[:6]]
    assert commonest[0] == (255, 255, 255, 255)
    assert (0x00, 0x72, 0xB2, 255) in commonest


def test_markdown_links_its_figures(report, tmp_path):
    text, *figures = report.save(tmp_path / "my report (2).md")
    links = re.findall(r"^!\[.+\]\((.+)\)$", text.read_text("utf-8"), re.M)
    assert [tmp_path / link for link in links] == figures
    assert [file.name for file in figures] == ["1-density.svg", "2-robustness.svg", "3-observations.svg"]


def test_reports_with_like_names_keep_their_own_figures(report, tmp_path):
    figures = [report.save(tmp_path / f"{name}.md")[1] for name in ("exp 1", "exp-1", "exp(1", "exp_1")]
    assert len(set(figures)) == 4


@pytest.mark.parametrize("link", [None, Path.symlink_to, Path.hardlink_to])
@pytest.mark.parametrize("name", ["data.csv", "spec.txt"])
def test_inputs_are_never_overwritten(report, tmp_path, name, link):
    target, before = tmp_path / ("link.html" if link else name), (tmp_path / name).read_bytes()
    if link:
        link(target, tmp_path / name)
    with pytest.raises(bayesdsl.SpecError, match="will not overwrite"):
        report.save(target)
    assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("out.xyz", "which format"),
        ("out", "which format"),
        ("missing/out.html", "does not exist"),
        ("folder.html", "it is a folder"),
        ("x" * 300 + ".html", "cannot write"),
        ("nul\0.html", "cannot write"),
    ],
)
def test_a_bad_target_is_explained(report, tmp_path, name, cause):
    (tmp_path / "folder.html").mkdir()
    with pytest.raises(bayesdsl.SpecError, match=cause):
        report.save(tmp_path / name)


def test_an_interrupted_save_leaves_the_earlier_report(report, tmp_path, monkeypatch):
    target = tmp_path / "out.html"
    target.write_text("earlier")

    def interrupted(path, content):
        path.write_text("half")
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "write_bytes", interrupted)
    with pytest.raises(KeyboardInterrupt):
        report.save(target)
    assert target.read_text() == "earlier"
    assert sorted(file.name for file in tmp_path.iterdir()) == ["data.csv", "out.html", "spec.txt"]


def test_saving_keeps_a_link_and_a_files_mode(report, tmp_path):
    real, link = tmp_path / "real.html", tmp_path / "link.html"
    real.touch(0o600)
    link.symlink_to(real)
    report.save(link)
    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o600
    assert real.read_text("utf-8") == report.to_html()


def test_a_report_with_no_figures_says_so(tmp_path):
    with pytest.raises(bayesdsl.SpecError, match="no figures"):
        bayesdsl.run("H0: mu = 0 vs H1: mu != 0; sigma2 = 1; n = 5; xbar = 1; method = published").save(
            tmp_path / "a.png"
        )


def test_a_replaced_data_file_is_not_overwritten_either(report, tmp_path):
    with pytest.raises(bayesdsl.SpecError, match="will not overwrite"):
        bayesdsl.run(tmp_path / "spec.txt", data={"y": [1, 2, 5]}).save(tmp_path / "data.csv")
    assert (tmp_path / "data.csv").read_text() == DATA
