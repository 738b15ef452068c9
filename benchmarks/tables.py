"""Results as Markdown."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from bayesdsl.version import VERSION
from benchmarks.timing import TOOLS, R, process

R_VERSION = 'cat(format(getRversion()), "with", basename(extSoftVersion()["BLAS"]))'
ROUTES = {"api": "Python", "text": "terminal", "html": "HTML", "csv": "CSV", "json": "JSON", "docx": "Word"}
ROUTES |= {"md": "Markdown", "tex": "LaTeX"}
NOTICED = 0.2  # seconds: the general target, twice the speed, holds only where the peer takes longer


def table(heads, lines, aligned=None):
    """`aligned` has an l or r for each column."""
    rule = [{"l": "---", "r": "---:"}[side] for side in aligned or "r" * len(heads)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (heads, rule, *lines))


def machine(command, results):
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    packages = [f"{name} {version(name)}" for name in ("numpy", "scipy", "polars", "pingouin")]
    in_r = sorted({peer.tool for result in results for peer in result.peers if TOOLS[peer.tool][0] == R})
    code = [R_VERSION, *(f'cat(", {name}", packageDescription("{name}")$Version)' for name in in_r)]
    threads = "".join(f"{name}={value} " for name, value in os.environ.items() if name.endswith("_THREADS"))
    return (
        f"From `{threads}{command}` on {os.cpu_count()} cores of "
        f"{cpu[1] if cpu else platform.machine()} with {memory:.0f} GB, under {platform.system()}.\n"
        f"Python {platform.python_version()}, bayesdsl {VERSION}, {', '.join(packages)};\n"
        f"R {process(['Rscript', '-e', '; '.join(code)])[2]}.\n"
    )


def short(results, routes):
    """A line for each job that `routes` names, by its route. `results` are by name. A loss is in bold."""
    lines = []
    for result, route in [(results[name], route) for name, route in routes.items() if name in results]:
        clock = "warm" if route == "api" else "process"
        (peer, theirs), seconds = _fastest(result, clock), getattr(result.ours[route], clock)
        ratio = _verdict(theirs, seconds, None)[0]
        where = (
            ROUTES[route] if route == "api" else "command line" + f", to {ROUTES[route]}" * (route != "text")
        )
        cells = [where, _time(seconds), *_peer(result, peer, theirs)]
        lines.append([result.job.label, *cells, f"**{ratio}**" if theirs < seconds else ratio])
    return table(["Job", "Through", "Time", "Peer", "Its time", "Ratio"], lines, "llrlrr")


def report(results, memory, growth):
    """The tables, after a count of the targets that they miss."""
    tables = [_api(results), _command_line(results), _limits(results, memory, growth)]
    text = "\n".join(f"{title}\n\n{table(*parts)}" for title, *parts in tables if parts[1])
    met, missed = text.count("| met |"), text.count("| **missed** |")
    return f"Of {met + missed} targets, {met} are met and {missed} missed.\n\n{text}"


def _api(results):
    heads = ["Job", "Time", "MB", "Error", "Against", "Peer", "Its time", "Its error", "Ratio", "Target", ""]
    lines = []
    for result in results:
        if ours := result.ours.get("api"):
            job, (peer, theirs) = result.job, _fastest(result, "warm")
            error = [_error(result.error(ours)), job.truth.source] if job.truth else ["", ""]
            checked = peer and peer.same and job.truth and job.truth.values
            its_error = _error(result.error(result.peers[peer])) if checked else ""
            cost = [_time(ours.warm), f"{ours.megabytes:,.0f}"]
            verdict = _verdict(theirs, ours.warm, job.targets["api"])
            lines.append([job.label, *cost, *error, *_peer(result, peer, theirs), its_error, *verdict])
    return "### Python API, warm", heads, lines, "lrrrllrrrrl"


def _command_line(results):
    heads = ["Job", "Output", "Time", "MB", "Peer", "Its time", "Ratio", "Target", "", "HTML", "MB"]
    lines = []
    for result in results:
        job, (peer, theirs) = result.job, _fastest(result, "process")
        cells = {route: [_time(t.process), f"{t.megabytes:,.0f}"] for route, t in result.ours.items()}
        html = ["", ""] if job.targets.get("html") else cells.pop("html", ["", ""])  # a target earns a line
        for route in [route for route in cells if route != "api"]:
            verdict = _verdict(theirs, result.ours[route].process, job.targets[route])
            lines.append(
                [job.label, ROUTES[route], *cells[route], *_peer(result, peer, theirs), *verdict, *html]
            )
    return "### Command line, whole process", heads, lines, "llrrlrrrlrr"


def _limits(results, memory, growth):
    api = {result.job.name: (result.job.label, result.ours.get("api")) for result in results}
    lines = []
    for name, most in memory.items():
        if name in api:
            label, timing = api[name]
            lines.append(
                [label, f"{timing.megabytes:,.0f} MB", f"{most:,} MB", _mark(timing.megabytes <= most)]
            )
    for pair in growth:
        if set(pair) <= set(api):
            (label, small), (_, large) = (api[name] for name in pair)
            ratio = large.warm / small.warm
            lines.append(
                [f"Ten times the size of: {label}", f"{ratio:.1f}× the time", "12×", _mark(ratio <= 12)]
            )
    return "### Memory and growth", ["Job", "Measured", "At most", ""], lines, "lrrl"


def _fastest(result, clock):
    times = [(peer, getattr(timing, clock)) for peer, timing in result.peers.items()]
    return min(times, key=lambda pair: pair[1], default=(None, None))


def _peer(result, peer, seconds):
    return (
        [f"{peer.tool} {peer.label}", "≈ " * (peer in result.scaled) + _time(seconds)] if peer else ["", ""]
    )


def _verdict(theirs, ours, target):
    ratio = f"{_digits(theirs / ours)}×" if theirs else ""
    target = None if target == 2 and theirs < NOTICED else target
    return [ratio, f"{_digits(target)}×", _mark(theirs / ours >= target)] if target else [ratio, "", ""]


def _mark(met):
    return "met" if met else "**missed**"


def _digits(number):
    return (
        f"{float(f'{number:.3g}'):,.0f}"
        if number >= 10
        else f"{number:.2g}"
        if number < 1
        else f"{number:.3g}"
    )


def _time(seconds):
    return f"{_digits(seconds)} s" if seconds >= 0.9995 else f"{_digits(1000 * seconds)} ms"


def _error(error):
    return f"{error:.0e}".replace("e-0", "e-") if error else "0"
