"""A value typed on the page, read as the page writes them."""

import math
import re

_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


class UnreadableValue(ValueError):
    """Text that is no value."""


def read_typed(text: str, unit: str) -> float | str:
    """A number; a share is typed in percent, as it is shown. Dates and durations stay text."""
    text = text.strip().replace("−", "-")
    if unit in ("date", "duration"):
        return text
    digits = "".join((text.removesuffix("%") if unit == "share" else text).split())
    try:
        number = float(digits.replace(",", "" if _THOUSANDS.fullmatch(digits) else "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        example = "a percentage, such as 45%" if unit == "share" else "a number, such as 12.5"
        raise UnreadableValue(f"cannot read “{text[:40]}”: type {example}.")
    return float(f"{number / 100:.15g}") if unit == "share" else number
