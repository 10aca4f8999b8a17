"""A suite's results in words, for the widget and the report alike."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ethik_widget.analysis.differences import Difference, change_words
from ethik_widget.analysis.suites.limits import CHANGE, RELATIVE_CHANGE, VALUE, Ends, Limit, ends_of
from ethik_widget.analysis.suites.results import Results
from ethik_widget.analysis.suites.verdicts import FAIL, PASS, UNCLEAR, Verdict, worst
from ethik_widget.charts.terms import capital
from ethik_widget.indicators.indicator import Indicator
from ethik_widget.indicators.keys import Key
from ethik_widget.indicators.measures import Measures
from ethik_widget.inputs.names import text_of
from ethik_widget.messages import Message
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
    title = indicator.title if indicator.keeps_case else capital(indicator.title)
    label = None if key.label is None else f"class {text_of(key.label)}"
    return " · ".join(part for part in (title, key.model, label, key.group) if part is not None)


def title_of(measures: Measures, k: int, *, of_model: bool = True) -> str:
    """`line_title`, with the indicator's name too if another has the same title."""
    key, indicator = measures.entries[k]
    if any(
        one.title == indicator.title and one.name != indicator.name for one in measures.indicators
    ):
        indicator = replace(indicator, title=f"{indicator.title} [{indicator.name}]")
    return line_title(key if of_model else key._replace(model=None), indicator)


def limits_words(limits: Sequence[Limit], unit: str) -> str:
    """As in "≥ 0.5; relative change ≥ −10% in “adverse”"."""

    def words(limit: Limit) -> str:
        parts = [limit.on * (limit.on != VALUE), _range_words(limit, unit)]
        for joint, names in (("in", limit.scenarios), ("for", limit.models)):
            parts += (
                [joint, ", ".join(f"“{formats.shorten(one)}”" for one in names)] if names else []
            )
        return " ".join(filter(None, parts))

    return "; ".join(map(words, limits))


def _range_words(limit: Limit, unit: str) -> str:
    words = limit_words(ends_of(limit), "share" if limit.on == RELATIVE_CHANGE else unit)
    return words.replace("%", " pts") if limit.on == CHANGE else words


def denoised(number: float, scale: float) -> float:
    """0 for what is only the rounding of numbers of this size."""
    return 0.0 if abs(number) <= 1e-9 * abs(scale) else number


def limit_words(limit: Ends | None, unit: str) -> str:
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
    scale = abs(row.value) + np.nan_to_num(row.high - row.low, posinf=0.0)
    moved, low, high = (
        denoised(one, scale) for one in (row.change, row.change_low, row.change_high)
    )
    change = Difference(moved, low, high, row.status)
    return {
        "value": formats.quantity(denoised(row.value, scale), unit, 10 * span),
        "band": "" if math.isnan(row.low) else band,
        "change": "" if math.isnan(row.change) else change_words(change, unit),
        "verdict": row.verdict or "",
        "status": row.status,
        "between": row.between if isinstance(getattr(row, "between", None), str) else "",
    }


def reason(row: Any, unit: str, verdict: Verdict, why: str | None = None) -> str:
    """Why a computed value fails or is unclear. `why` is the verdict's, for this reader."""
    shown, limit = cell(row, unit), verdict.limit
    value = shown["value"] + (f" ({shown['band']})" if shown["band"] else "")
    if limit and limit.on == CHANGE:
        value = f"its change, {shown['change']},"
    elif limit and limit.on == RELATIVE_CHANGE and verdict.measured:
        ratio, low, high = (formats.percent(denoised(one, 1)) for one in verdict.measured)
        band = f" ({low} to {high})" * math.isfinite(verdict.measured[1])
        value = f"its relative change, {ratio}{band},"
    ends = _range_words(limit, unit) if limit else ""
    if row.verdict == FAIL:
        return f"{value} is outside the limit, {ends}"
    if why:
        return f"{value} cannot be judged. {why.rstrip('.')}"
    if row.status != "ok":
        return f"{value} cannot be judged, since {_DOUBTS.get(row.status, row.status)}"
    if not shown["band"]:
        return f"{value} cannot be judged, since the data give it no band"
    more = f". About {row.rows_needed:,.0f} rows would settle it" * math.isfinite(row.rows_needed)
    return f"{value} has a band that crosses the limit, {ends}{more}"


def problem_lines(results: Results, words: Callable[[Message], str]) -> list[str]:
    """What could not be measured, and what is not as it was agreed; in a reader's `words`."""
    lines = [
        f"{capital(results.checks.titles[name])} cannot be measured: {words(why).rstrip('.')}."
        for name, why in results.checks.unmeasured.items()
    ]
    return [f"{capital(words(why))}." for why in results.checks.objections.values()] + lines


def overall(results: Results, keys: Collection[int]) -> tuple[str, str]:
    """The verdict on all the results; and what of it does not show among these `keys`."""
    verdict, measures = results.verdict, results.measures
    if verdict is None:
        return "", ""
    headline, table = f"{SIGNS[verdict]} Overall: {verdict}", results.table
    if verdict != PASS:
        names = dict.fromkeys(table["scenario"][table["verdict"] == verdict])
        headline += f", in {formats.shorten(', '.join(names), 70)}" * bool(names)
    verdicts = table["verdict"].to_numpy().reshape(-1, len(measures.keys))
    hidden = [k for k in range(len(measures.keys)) if k not in keys]
    if not hidden:
        return headline, ""
    words, parts = {FAIL: "failed", UNCLEAR: "unclear", PASS: "passed"}, []
    for word, past in words.items():
        if own := [k for k in hidden if worst(verdicts[:, k]) == word]:
            titles = ", ".join(title_of(measures, k) for k in own[:2])
            parts.append(f"{len(own):,} {past} ({titles}{', …' * (len(own) > 2)})")
    return headline, f"Not shown here, but counted: {'; '.join(parts)}." * bool(parts)
