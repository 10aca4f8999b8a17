"""Tables as CSV."""

from __future__ import annotations

import re
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def to_csv(table: pd.DataFrame) -> bytes:
    """UTF-8, at full precision. Text that a spreadsheet would run gets a leading apostrophe."""
    safe = table.reset_index(drop=True)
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
