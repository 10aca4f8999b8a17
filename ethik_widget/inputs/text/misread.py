"""Frames that are plainly a file read with the wrong options."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.inputs.names import counted, listing, quoted
from ethik_widget.inputs.table.levels import tidy
from ethik_widget.inputs.table.source import Source, are_blank
from ethik_widget.messages import Message, advice, private, say

_SAVED_INDEX = re.compile(r"|Unnamed: 0(?:\.\d+)*")
_DATA_LIKE = re.compile(r" ?-?\d*\.\d{2,}| ?\d{4}-\d\d-\d\d.*")
_ROW_NAME = re.compile(r"index|level_0|__index_level_0__|row[ _]?(?:names?|number|num|no)?", re.I)
_ID_NAME = re.compile(r"(?:.*[ _.-])?(?i:u?id|rowid)|.*[a-z](?:Id|ID)|(?i:id)[ _.-].*")
# UTF-8's two bytes for an accented letter, each shown as a character of Latin-1.
_GARBLED = re.compile("[ÃÂ][\u0080-\u00bf]|â€|ï»¿")
_TOTAL = re.compile(r"\s*(?:grand )?(?:totals?|sum):?\s*", re.I)
_HEAD = 20


def check_misread(source: Source, argument: str) -> list[Message]:
    """Raise where the columns cannot be the file's own; return notes where they may not be."""
    if not (source.named and source.names and source.n_rows):
        return []
    trouble = _wrong_separator(source) or _title_rows(source) or _repeated_header(source)
    if trouble:
        raise ValueError(f"{argument} looks like a misread file: {trouble}")
    doubts = (_no_header, _shifted, _garbled, _total_row)
    return [note for doubt in doubts if (note := doubt(source))]


def is_saved_index(name: str, array: Any) -> bool:
    """Whether it is the column of row labels that to_csv writes under no name."""
    if not _SAVED_INDEX.fullmatch(name):
        return False
    labels = pd.Series(np.asarray(array)).dropna().convert_dtypes()
    return (
        pd.api.types.infer_dtype(labels) in ("integer", "string")
        and labels.nunique() == len(labels) > 1
    )


def identifier_reason(name: str, values: Any) -> str | None:
    """Why a column of numbers only names the rows, if it does. Its name must say so too."""
    if not (_ROW_NAME.fullmatch(name) or _ID_NAME.fullmatch(name)):
        return None
    numbers = np.asarray(values, dtype=np.float64)
    if not ((numbers == np.floor(numbers)).all() and pd.Index(numbers).is_unique):
        return None
    return "it is an identifier: a different whole number on each row"


def _head(array: Any) -> list[str]:
    """The text among a column's first cells."""
    if array.dtype.kind not in "OU":
        return []
    return [cell for cell in array[:_HEAD] if isinstance(cell, str)]


def _wrong_separator(source: Source) -> str | None:
    if len(source.names) > 3:
        return None
    name, cells = source.names[0], _head(source.arrays[0])
    # Fields past the header's count, as decimal commas make them, end up in the index.
    cells += [str(label) for label in source.index[:_HEAD] if isinstance(label, str | tuple)]
    if match := re.fullmatch(r"sep=(.?)", name):
        separator = match[1] or ","
        return f"its header is {name!r}; try pd.read_csv(…, sep={separator!r}, skiprows=1)"
    for separator in ";\t|,":
        split = [cell for cell in cells if separator in cell]
        is_header = name.count(separator) >= (2 if separator == "," else 1)
        if is_header and len(split) >= min(source.n_rows, _HEAD) * 0.8:
            commas = separator != "," and isinstance(source.index[0], str | tuple)
            decimal = ", decimal=','" if commas else ""
            return (
                f"the column {quoted(name)} holds whole lines; "
                f"try pd.read_csv(…, sep={separator!r}{decimal})"
            )
    return None


def _title_rows(source: Source) -> str | None:
    unnamed = [
        array
        for name, array in zip(source.names, source.arrays, strict=True)
        if name.startswith("Unnamed: ") and name != "Unnamed: 0"  # the first may be a saved index
    ]
    head = np.arange(min(source.n_rows, _HEAD))
    unnamed = [array for array in unnamed if _head(array)]
    if unnamed and len(unnamed) >= len(source.names) / 2:
        filled = sum(~are_blank(array[head]) for array in unnamed)
        header = int(np.argmax(filled)) + 1
        return (
            f"its columns are named {listing(source.names, 3)}; try pd.read_csv(…, header={header})"
        )
    if len(source.names) == 1 and isinstance(source.index, pd.MultiIndex):
        # Under a title with no separators, all columns but the last become the index.
        cells = _head(source.arrays[0])
        if len(cells) > 2 and not _DATA_LIKE.fullmatch(cells[0]) and _DATA_LIKE.fullmatch(cells[2]):
            return (
                f"its one column is named {quoted(source.names[0])}; try pd.read_csv(…, header=1)"
            )
    return None


def _repeated_header(source: Source) -> str | None:
    """Files joined end to end have their header among the rows, which makes every column text."""
    if len(source.names) < 2 or any(array.dtype.kind not in "OU" for array in source.arrays):
        return None
    repeats = np.ones(source.n_rows, dtype=bool)
    for name, array in zip(source.names, source.arrays, strict=True):
        repeats &= pd.Series(array, copy=False).isin([name]).to_numpy(dtype=bool)
        if not repeats.any():
            return None
    return (
        f"its header is repeated in {counted(repeats.sum(), 'row')} "
        f"({listing(source.index[repeats], 3)}); drop those, or skip them with "
        "pd.read_csv(…, skiprows=[…])"
    )


def _no_header(source: Source) -> Message | None:
    names = [name for name in source.labels.tolist()[:_HEAD] if isinstance(name, str)]
    values = [name for name in names if _DATA_LIKE.fullmatch(name)]
    if not values:
        return None
    # Wavelengths or thresholds make real names, and they come in order.
    numbers = pd.to_numeric(pd.Series(values, dtype=object), errors="coerce")
    if len(values) > 3 and (numbers.is_monotonic_increasing or numbers.hasnans):
        return None
    return say(
        "read",
        private(f"Columns named {listing(values, 3)}", "The columns' names"),
        " look like a row of data.",
        advice(" If the file has no header, read it with pd.read_csv(…, header=None)."),
    )


def _shifted(source: Source) -> Message | None:
    """A separator at the end of each row makes the first column the index, and the last empty."""
    index = source.index
    if len(source.arrays) < 2 or isinstance(index, pd.RangeIndex):
        return None
    is_data = index.name is None and (index.dtype.kind == "f" or not index[:1000].is_unique)
    last = source.arrays[-1]
    if not is_data or last.dtype.kind != "f" or not are_blank(last).all():
        return None
    return say(
        "read",
        f"The last column, {source.names[-1]!r}, is empty and the index looks like data.",
        advice(
            " If the names are one column off, read the file with pd.read_csv(…, index_col=False)."
        ),
    )


def _garbled(source: Source) -> Message | None:
    texts = [*source.names, *(cell for array in source.arrays for cell in _head(array))]
    garbled = next((text for text in texts if not text.isascii() and _GARBLED.search(text)), None)
    if garbled is None:
        return None
    return say(
        "read",
        private(f"Text such as {quoted(tidy(garbled))}", "Some text"),
        " looks wrongly decoded",
        advice("; try pd.read_csv(…, encoding='utf-8')"),
        ".",
    )


def total_row(source: Source) -> str | None:
    """The word by which the last row says that it sums the rest, if it does."""
    for array in source.arrays if source.n_rows else ():
        last = array[-1] if array.dtype.kind in "OU" else None
        if isinstance(last, str) and _TOTAL.fullmatch(last) and last not in _head(array[:-1]):
            return last
    return None


def total_row_error(argument: str) -> ValueError:
    return ValueError(
        f"the last row of {argument} says that it is the Total of the others; drop it, or read "
        "the file with pd.read_csv(…, skipfooter=1)"
    )


def _total_row(source: Source) -> Message | None:
    if (word := total_row(source)) is None:
        return None
    return say(
        "read",
        f"The last row says {word!r}, and is audited like any other.",
        advice(" If it sums the rest, read the file with pd.read_csv(…, skipfooter=1)."),
    )
