"""Text for Matplotlib: never read as TeX, in fonts that have its characters, and measured."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font

from ethik_widget.charts.description import Chart, Text

# It comes with Matplotlib, so figures look the same on every machine.
FAMILY = "DejaVu Sans"
NO_GLYPH = "□"


class Lettering:
    """How to write one chart's text. `keep` leaves undrawable characters to an SVG's viewer."""

    def __init__(self, chart: Chart, *, keep: bool = False) -> None:
        self.families = [FAMILY]
        missing = {c for text in _texts(chart) for c in text if c.isprintable() and not _width(c)}
        for family, characters in _other_fonts() if missing else ():
            if missing & characters:
                self.families.append(family)
                missing -= characters
        self.lost = set() if keep else missing

    @property
    def options(self) -> dict[str, Any]:
        """Keywords for any Matplotlib call that makes text."""
        return {"fontfamily": self.families, "parse_math": False, "usetex": False}

    def caption(self, chart: Chart) -> list[str]:
        """The chart's caption, and a word on any characters that could not be drawn."""
        note = f"{NO_GLYPH} stands for a character that no installed font has; an SVG keeps it."
        return [*chart.caption, note] if self.lost else list(chart.caption)

    def __call__(self, text: str) -> str:
        """`text` as it can be drawn."""
        return "".join(
            NO_GLYPH if c in self.lost else c if c.isprintable() or c == "\n" else " " for c in text
        )


def without_font(text: str) -> set[str]:
    """Its characters that no font on this machine has."""
    missing = {c for c in set(text) if c.isprintable() and not _width(c)}
    return missing.difference(*(own for _, own in _other_fonts())) if missing else missing


def width(text: str, size: float, *, bold: bool = False) -> float:
    """The width in points of the longest line of `text`."""
    lines = (sum(_width(c) or 1.0 for c in line) for line in text.split("\n"))
    return max(lines) * size * (1.15 if bold else 1.0)


def wrap(text: str, size: float, room: float, *, bold: bool = False) -> list[str]:
    """Lines no wider than `room`, broken between words where that is enough."""
    lines: list[str] = []
    for word in text.split(" ") if text else ():
        if lines and width(f"{lines[-1]} {word}", size, bold=bold) <= room:
            lines[-1] += f" {word}"
            continue
        while len(word) > 1 and width(word, size, bold=bold) > room:
            fits = (n for n in range(len(word), 0, -1) if width(word[:n], size, bold=bold) <= room)
            cut = next(fits, 1)
            # A name reads best when it is broken after one of its own separators.
            seam = max(word.rfind(separator, 0, cut) for separator in "=_-/") + 1
            cut = seam if seam > cut // 2 else cut
            lines.append(word[:cut])
            word = word[cut:]
        lines.append(word)
    return lines


def _texts(chart: Chart) -> Iterator[str]:
    yield from (chart.title, *chart.caption, *(entry.label for entry in chart.legend))
    if chart.colorbar:
        yield chart.colorbar.axis.title
    for panel in chart.panels:
        yield from (panel.title, panel.subtitle, panel.x.title, panel.y.title)
        yield from (*panel.x.labels, *panel.y.labels)
        yield from (text for mark in panel.marks if isinstance(mark, Text) for text in mark.texts)


@lru_cache(maxsize=4096)
def _width(character: str) -> float:
    """In ems; 0 if the main font lacks the character."""
    font = font_manager.get_font(font_manager.findfont(FontProperties(family=[FAMILY])))
    if not font.get_char_index(ord(character)):
        return 0.0
    font.set_size(100, 72)
    return max(font.load_char(ord(character)).linearHoriAdvance / 65536 / 100, 1e-6)


@cache
def _other_fonts() -> list[tuple[str, set[str]]]:
    """This machine's regular fonts, sans serif first, each with what it adds to those before."""
    regular = {
        entry.name: entry.fname
        for entry in sorted(font_manager.fontManager.ttflist, key=lambda entry: entry.fname)
        if (entry.style, entry.weight) == ("normal", 400)
        and not entry.name.startswith(("Last Resort", "cm", "STIX"))
    }
    fonts, seen = [], set[str]()
    for name in sorted(regular, key=lambda name: ("Sans" not in name, name)):
        try:
            font = FT2Font(regular[name])
        except (OSError, RuntimeError):
            continue
        if font.scalable and (added := set(map(chr, font.get_charmap())) - seen):
            fonts.append((name, added))
            seen |= added
    return fonts
