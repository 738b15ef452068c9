"""Reads a report's figures back into numbers, as a reader would: each mark against the ticks of the axes."""

import base64
import re
from xml.etree import ElementTree

import numpy as np

SVG = "{http://www.w3.org/2000/svg}"


def figures(report):
    """The first figure of each name."""
    links = re.findall(r'download="\d+-(\w+)\.svg" href="[^,]*,(.*?)"', report.to_html())
    return {name: Drawn(base64.b64decode(content)) for name, content in reversed(links)}


class Ruler:
    """Pixels to values, by the labels of an axis. Categories count from 0."""

    def __init__(self, pixels, labels):
        self.labels, values = labels, [number(label) for label in labels]
        if None in values or len(values) < 2:
            pixels, values = [*pixels, pixels[0] + 400][: max(len(pixels), 2)], range(max(len(pixels), 2))
        fit = np.polyfit(pixels, values, 1)
        self.log = np.abs(np.polyval(fit, pixels) - values).max() > abs(fit[0])
        self.fit = np.polyfit(pixels, np.log(values), 1) if self.log else fit

    def __call__(self, pixels):
        return np.exp(np.polyval(self.fit, pixels)) if self.log else np.polyval(self.fit, pixels)

    def assert_shows(self, drawn, expected):
        """To within half a pixel, or the rounding of a number that is typed into a test."""
        assert np.shape(drawn) == np.shape(expected)
        apart = np.log(np.divide(drawn, expected)) if self.log else np.subtract(drawn, expected)
        assert np.abs(apart).max() < 0.5 * abs(self.fit[0]), f"drawn {drawn}, expected {expected}"


class Drawn:
    """`lines`, `points`, `intervals`, `areas` and `rules` hold one array of (x, y) for each mark."""

    def __init__(self, content):
        elements = list(ElementTree.fromstring(content))
        axis = next(
            each for each in elements if each.get("class") == "grey" and each.get("stroke-width") == "1"
        )
        (left, bottom), _ = strokes(axis)[0]
        after = elements[elements.index(axis) + 1 :]  # the legend comes before
        texts = [each for each in after if each.tag == f"{SVG}text"]
        below = [each for each in texts if abs(float(each.get("y")) - bottom - 19) < 0.2]
        beside = [each for each in texts if abs(float(each.get("x")) - left + 7) < 0.2]
        self.x = Ruler([float(each.get("x")) for each in below] or [left + 150], [*map(text_of, below)])
        self.y = Ruler([float(each.get("y")) - 4 for each in beside], [*map(text_of, beside)])
        self.words = [text_of(each) for each in elements if each.tag == f"{SVG}text"]
        self.lines, self.points, self.intervals, self.areas, self.rules = [], [], [], [], []
        for path in (each for each in after if each.tag == f"{SVG}path"):
            parts = strokes(path)
            if path.get("stroke-linecap") or (
                path.get("fill") != "none" and np.ptp(parts[0], axis=0).max() < 11
            ):
                self.points.append(
                    self.values(
                        [
                            (part.max(axis=0) + part.min(axis=0)) / 2 if len(part) == 4 else part.mean(axis=0)
                            for part in parts
                        ]
                    )
                )
            elif path.get("fill") != "none":
                self.areas.append(self.values(parts))
            elif path.get("stroke-width") == "1.8":
                self.intervals.append(self.values(parts))
            elif path.get("stroke-width") != "0.6":  # which is a label's leader line
                (self.rules if path.get("stroke-width") == "1" else self.lines).append(self.values(parts[0]))

    def values(self, pixels):
        pixels = np.array(pixels)
        return np.stack([self.x(pixels[..., 0]), self.y(pixels[..., 1])], axis=-1)

    def assert_shows(self, drawn, x=None, y=None):
        for ruler, along, expected in ((self.x, drawn[..., 0], x), (self.y, drawn[..., 1], y)):
            if expected is not None:
                ruler.assert_shows(along, expected)


def strokes(path):
    parts = path.get("d").replace("h.01", "").replace("z", "").split("M")[1:]
    return [np.array(part.split(), dtype=float).reshape(-1, 2) for part in parts]


def text_of(label):
    """With `^` before what is raised."""
    spans = ("^" * (float(span.get("dy", 0)) < 0) + span.text + (span.tail or "") for span in label)
    return (label.text or "") + "".join(spans)


def number(label):
    text = re.sub(r"[,\s]", "", label).replace("−", "-")
    try:
        return float(re.sub(r"^10\^", "1e", text).replace("×10^", "e"))
    except ValueError:
        return None
