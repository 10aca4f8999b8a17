"""Numbers written as text: "1,234.5", "1.234,5", "12%", "$40", "(5)", among "?" and "n/a"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ethik_widget.engine.arrays import Floats
from ethik_widget.inputs.names import listing, quoted
from ethik_widget.inputs.table.columns import Unreadable
from ethik_widget.messages import advice, private

# What people and spreadsheets put where a number or a date is missing. Among words, these are
# levels like any other: "NA" is also North America.
_GAP = re.compile(
    r"\?*|\.+|[-–—]+|n[./]?a\.?|nan|nat|<na>|nil|none|unknown|\(?(?:null|missing)\)?|\\n"
    r"|#n/?a|#div/0!|#value!|#ref!|#num!|#null!|#name\?",
    re.IGNORECASE,
)

_CURRENCY = r"(?:[A-Z]{1,2})?[$€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY"
_DRESSED = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<before>{_CURRENCY})? ?(?P<inner>[-+]?)"
    r"(?P<digits>[0-9][0-9.,'’ ]*?|[.,][0-9]+)(?P<exponent>[eE][-+]?[0-9]+)?"
    rf" ?(?P<after>%|{_CURRENCY})?(?P<trailing>-?)"
)
_PLAIN = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?")
_INFINITE = re.compile(r"[-+]?(?:inf|infinity|∞)", re.IGNORECASE)
_IP_ADDRESS = re.compile(r"[012]?[0-9]{1,2}(?:\.[012][0-9]{2}){3}")
_WITH_UNIT = re.compile(r"(.*[0-9]) ([^\W\d][^\s\d]{0,11}|°[CF]?)")
_CODE = re.compile(r"0[0-9]+")
_WITH_POINT = re.compile(
    r"(?:[0-9]*|[1-9][0-9]{0,2}(?:[,'’ ][0-9]{3})+|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3})(?:\.[0-9]*)?"
)
_WITH_COMMA = re.compile(r"(?:[0-9]*|[1-9][0-9]{0,2}(?:[.'’ ][0-9]{3})+)(?:,[0-9]+)?")
# The minus sign, and the full-width forms that East Asian keyboards type.
_AS_ASCII = {ord("−"): ord("-")} | {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}
_NO_GROUPS = str.maketrans("", "", ",'’ ")
_AS_POINT = str.maketrans(",", ".", ".'’ ")


@dataclass(frozen=True)
class _Numeral:
    """A number's value if its decimal mark is a point, and if it is a comma; None if it is not."""

    with_point: float | None
    with_comma: float | None
    symbol: str = ""


def is_gap(text: str) -> bool:
    return _GAP.fullmatch(text) is not None


def is_numeral(text: str) -> bool:
    return _parse(text) is not None


def without_unit(texts: Sequence[str]) -> tuple[list[str], str] | None:
    """Texts such as "70 kg" less their unit, and that unit, if all have the same."""
    bare, units = [], set()
    for text in texts:
        match = _WITH_UNIT.fullmatch(text)
        if match:
            units.add(match[2])
        if len(units) > 1 or not (match or is_gap(text)):
            return None
        bare.append(match[1] if match else text)
    return (bare, units.pop()) if units else None


def read_numerals(texts: Sequence[str]) -> tuple[Floats, str] | None:
    """The values of tidied texts (NaN at gaps) and how they were read; None if not all numbers.

    The decimal mark is settled for all of them together, since "1,234" alone could be either.
    """
    numerals: dict[int, _Numeral] = {}
    for position, text in enumerate(texts):
        if not is_gap(text):
            numeral = _parse(text)
            if numeral is None:
                return None
            numerals[position] = numeral
    if not numerals or all(_IP_ADDRESS.fullmatch(texts[at]) for at in numerals):
        return None
    no_point = [texts[at] for at, numeral in numerals.items() if numeral.with_point is None]
    no_comma = [texts[at] for at, numeral in numerals.items() if numeral.with_comma is None]
    if no_point and no_comma:
        raise Unreadable(
            "it mixes decimal points",
            private(f" ({quoted(no_comma[0])})"),
            " and decimal commas",
            private(f" ({quoted(no_point[0])})"),
            "; write all its numbers one way",
        )
    if not no_point and not no_comma:
        _refuse_ambiguous_commas([texts[at] for at in numerals], list(numerals.values()))
    symbols = {numeral.symbol for numeral in numerals.values()}
    _refuse_mixed_units(symbols, list(numerals.values()))
    values = np.full(len(texts), np.nan)
    values[list(numerals)] = [n.with_comma if no_point else n.with_point for n in numerals.values()]
    # The example that says most about the reading: one with a comma, if there is one.
    shown = next((at for at in numerals if "," in texts[at]), next(iter(numerals)))
    return values, f"{quoted(texts[shown])} is {values[shown]:.15g}"


def _refuse_ambiguous_commas(texts: list[str], numerals: list[_Numeral]) -> None:
    """Each comma has three digits after it. That is thousands in dollars, or beside hundreds."""
    with_comma = [text for text in texts if "," in text]
    if not with_comma or any(numeral.symbol[-1:] in ("$", "£") for numeral in numerals):
        return
    bare = [abs(n.with_point or 0) for n in numerals if n.with_point == n.with_comma]
    if len(with_comma) + len(bare) == len(texts) and 100 <= max(bare, default=0) < 1000:
        return
    raise Unreadable(
        "it is ambiguous: in ",
        private(quoted(with_comma[0]), "its numbers"),
        " the comma could mark thousands or decimals",
        advice("; read the file with thousands=',' or decimal=',', or convert the column"),
    )


def _refuse_mixed_units(symbols: set[str], numerals: list[_Numeral]) -> None:
    if len(symbols - {""}) > 1:
        raise Unreadable(
            "it mixes units",
            private(f" ({listing(sorted(symbols - {''}))})"),
            "; convert them to one",
        )
    if "%" in symbols and any(not n.symbol and (n.with_point or n.with_comma) for n in numerals):
        raise Unreadable("it is ambiguous: only some of its numbers have a %; write them one way")


def _parse(text: str) -> _Numeral | None:
    if _PLAIN.fullmatch(text) and text[-4:-3] != ".":
        return _Numeral(float(text), None if "." in text else float(text))
    text = text.translate(_AS_ASCII)
    if _INFINITE.fullmatch(text):
        infinity = -np.inf if text.startswith("-") else np.inf
        return _Numeral(infinity, infinity)
    bracketed = text.startswith("(") and text.endswith(")")
    parts = _DRESSED.fullmatch(text[1:-1] if bracketed else text)
    if parts is None or _CODE.fullmatch(digits := parts["digits"]):
        return None
    signs = parts["sign"] + parts["inner"] + parts["trailing"] + "-" * bracketed
    if len(signs) > 1 or (parts["before"] and parts["after"]):
        return None
    symbol = parts["before"] or parts["after"] or ""
    exponent = parts["exponent"] or ""

    def value(pattern: re.Pattern[str], to_plain: dict[int, int | None]) -> float | None:
        if not pattern.fullmatch(digits):
            return None
        return float(signs + digits.translate(to_plain) + exponent)

    numeral = _Numeral(value(_WITH_POINT, _NO_GROUPS), value(_WITH_COMMA, _AS_POINT), symbol)
    return None if numeral.with_point is None and numeral.with_comma is None else numeral
