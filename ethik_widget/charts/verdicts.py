"""A suite's results in words, for the widget and the report alike."""

import math
from collections.abc import Collection
from typing import Any

from ethik_widget.analysis.differences import Difference, change_words
from ethik_widget.analysis.suites.results import Results
from ethik_widget.analysis.suites.suite import Limit
from ethik_widget.analysis.suites.verdicts import FAIL, PASS, UNCLEAR, worst
from ethik_widget.charts.terms import capital
from ethik_widget.indicators.indicator import Indicator
from ethik_widget.indicators.keys import Key
from ethik_widget.inputs.names import text_of
from ethik_widget.stress import formats

# Colour is never the only sign.
SIGNS = {PASS: "✓", UNCLEAR: "?", FAIL: "✗"}
COLORS = {PASS: "#1b7f4b", UNCLEAR: "#b7791f", FAIL: "#c92a2a"}
_DOUBTS = {
    "few rows": "it rests on too few rows or events",
    "outlier": "one row carries much of it",
    "long tail": "it leans on extreme values, of which the data have few",
    "incomplete": "it leaves out something that the limit is about",
}


def line_title(key: Key, indicator: Indicator) -> str:
    """The indicator, and the model, class and group that it is of."""
    title = indicator.title if indicator.family == "Your own" else capital(indicator.title)
    label = None if key.label is None else f"class {text_of(key.label)}"
    return " · ".join(part for part in (title, key.model, label, key.group) if part is not None)


def limit_words(limit: Limit | None, unit: str) -> str:
    if limit is None:
        return ""
    low, high = (end if end is None else exact(end, unit) for end in limit)
    return f"{low} to {high}" if low and high else f"≥ {low}" if low else f"≤ {high}"


def exact(limit: float, unit: str) -> str:
    """A limit with all the digits that it was given."""
    text = f"{100 * limit:,.10g}%" if unit == "share" else f"{limit:,.12g}"
    return text.replace("-", "−")


def cell(row: Any, unit: str) -> dict[str, str]:
    """One row of the results' table, as text."""
    span = row.high - row.low if row.verdict else math.inf
    # Enough digits to tell the band from a limit beside it.
    gaps = [
        abs(end - limit) for end in (row.low, row.high) for limit in (row.limit_low, row.limit_high)
    ]
    span = min([span, *(100 * gap for gap in gaps if gap > 0)]) if span > 0 else math.inf
    band = formats.band(row.low, row.high, formats.quantity, unit, 10 * span)
    change = Difference(row.change, row.change_low, row.change_high, row.status)
    return {
        "value": formats.quantity(row.value, unit, 10 * span),
        "band": "" if math.isnan(row.low) else band,
        "change": "" if math.isnan(row.change) else change_words(change, unit),
        "verdict": row.verdict or "",
        "status": row.status,
        "between": row.between if isinstance(getattr(row, "between", None), str) else "",
    }


def reason(row: Any, unit: str, why: str | None = None) -> str:
    """Why a value that was computed fails or is unclear. `why` is its own of `Results.reasons`."""
    shown = cell(row, unit)
    ends = (None if math.isnan(end) else end for end in (row.limit_low, row.limit_high))
    limit = limit_words((next(ends), next(ends)), unit)
    value = shown["value"] + (f" ({shown['band']})" if shown["band"] else "")
    if row.verdict == FAIL:
        return f"{value} is outside the limit, {limit}"
    if why:
        return f"{value} cannot be judged. {why.rstrip('.')}"
    if row.status != "ok":
        return f"{value} cannot be judged, since {_DOUBTS.get(row.status, row.status)}"
    if not shown["band"]:
        return f"{value} cannot be judged, since the data give it no band"
    return f"{value} has a band that crosses the limit, {limit}"


def overall(results: Results, keys: Collection[int]) -> tuple[str, str]:
    """The verdict on all the results; and what of it does not show among these `keys`."""
    verdict, measures = results.verdict, results.measures
    if verdict is None:
        return "", ""
    headline, table = f"{SIGNS[verdict]} Overall: {verdict}", results.table
    if verdict != PASS:
        names = dict.fromkeys(table["scenario"][table["verdict"] == verdict])
        headline += f", in {formats.shorten(', '.join(names), 70)}"
    verdicts = table["verdict"].to_numpy().reshape(-1, len(measures.keys))
    hidden = [k for k in range(len(measures.keys)) if k not in keys]
    if not hidden:
        return headline, ""
    words, parts = {FAIL: "failed", UNCLEAR: "unclear", PASS: "passed"}, []
    for word, past in words.items():
        if own := [k for k in hidden if worst(verdicts[:, k]) == word]:
            titles = ", ".join(line_title(*measures.entries[k]) for k in own[:2])
            parts.append(f"{len(own):,} {past} ({titles}{', …' * (len(own) > 2)})")
    return headline, f"Not shown here, but counted: {'; '.join(parts)}." * bool(parts)
