"""Finding a number that looks like a code for "missing", such as −999 among ages."""

import re
from typing import Any

import numpy as np

from ethik_widget.inputs.names import counted, text_of
from ethik_widget.messages import Message, private, say, tally

_CODE = re.compile(r"-1|-9|-?99+(\.9+)?|-3276[78]|32767|65535")
# Codes come in families: 97, 98 and 99, or −7, −8 and −9.
_FAMILY = 2.5
_FEW_VALUES = 10
_PROBED = 2_000


def missing_code_remark(cells: Any, low: float, high: float, fix: str) -> Message | None:
    """A remark on the lowest or highest value, if it is a usual code and stands apart.

    `fix` says what to do about it, with {} for the code.
    """
    ends = [end for end in (low, high) if _CODE.fullmatch(text_of(round(end, 3)))]
    ends = [end for end in ends if (end < 0) == (end == low)]
    if not ends:
        return None
    values = np.asarray(cells, dtype=np.float64)
    rest = values[~np.isnan(values)]
    for end in ends:
        rest = rest[np.abs(rest - end) > (0 if end == -1 else _FAMILY)]
    for end in ends:
        count = int(np.count_nonzero(values == end))
        if len(rest) and (count > 1 or abs(end) >= 999) and _stands_apart(end, rest):
            code = text_of(round(end, 3))
            return say(
                "caution",
                private(code, "a usual code for missing"),
                tally(f" (in {counted(count, 'row')}) lies apart from the other values"),
                private(f" ({rest.min():.6g} to {rest.max():.6g})"),
                " and counts as a number",
                private(f"; if it is a code for missing, {fix.format(code)}"),
            )
    return None


def _stands_apart(code: float, rest: np.ndarray) -> bool:
    low, high = rest.min(), rest.max()
    if code <= -99:
        return bool(low >= 0 or low - code > high - low)
    distinct = np.unique(rest[:: max(len(rest) // _PROBED, 1)])
    is_many = len(distinct) > _FEW_VALUES
    # A few scattered values, such as prices, have no range that another could lie outside.
    if not (is_many or (len(distinct) > 1 and (np.diff(distinct) == 1).all())):
        return False
    if code > 0:
        return bool(code - high > 2 * (high - low))
    step = np.diff(distinct[:_FEW_VALUES]).mean()
    return bool(low >= 0 and low - code > (1.5 if is_many else 3) * step)
