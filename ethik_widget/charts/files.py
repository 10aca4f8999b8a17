"""Tables as CSV."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd

# Targets are met to nine digits, and later ones differ with the processor and the `fast` extra.
_SOLVED = ("value", "low", "high", "baseline", "change", "ess", "kl")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def to_csv(table: pd.DataFrame) -> bytes:
    """UTF-8. Text that a spreadsheet would run gets a leading apostrophe."""
    safe = table.reset_index(drop=True)
    for name in _SOLVED if "status" in safe else ():
        if name in safe and np.ndim(safe[name]) == 1 and safe[name].dtype.kind == "f":
            safe[name] = safe[name].map(lambda number: float(f"{number:.9g}"))
    for position, dtype in enumerate(safe.dtypes):
        if dtype.kind not in "biufcmM":
            safe.isetitem(position, safe.iloc[:, position].astype(object).map(_inert).to_numpy())
    header = [_inert(str(name)) for name in safe.columns]
    text = safe.to_csv(index=False, header=header, lineterminator="\r\n")
    # Excel reads accents rightly only after a byte-order mark, which plain text is better without.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig", errors="replace")


def _inert(cell: Any) -> Any:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _PLAIN_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
