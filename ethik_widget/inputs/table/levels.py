"""Levels: one for all the spellings of a value, and "(other)" for the rare ones."""

import re
import unicodedata
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.inputs.names import counted, plain, quoted, text_of
from ethik_widget.inputs.table.columns import MISSING, OTHER, CategoricalColumn, Unreadable
from ethik_widget.messages import Message, advice, private, say

# Zero-width space, word joiner, byte-order mark, soft hyphen, and the marks of text direction.
_INVISIBLE = dict.fromkeys([0x200B, 0x2060, 0xFEFF, 0xAD, 0x200E, 0x200F])
# A terminal's colour codes, and the control characters that are not spaces.
_CONTROLS = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f]")


def tidy(text: str) -> str:
    """Text as it looks: single spaces between words only, and accents composed."""
    if not text.isprintable():
        text = _CONTROLS.sub("", text)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def level_key(value: object) -> str:
    """What all the spellings of one level have in common."""
    return _folded(tidy(text_of(value)))


def _folded(text: str) -> str:
    # For keys only: as a name, "m²" must not become "m2", nor as a number "10²" 102.
    return unicodedata.normalize("NFKC", text).casefold()


@dataclass(frozen=True, eq=False)
class Distinct:
    """A column as its distinct values, so that each is cleaned once. Code −1 is missing."""

    codes: Ints
    values: list[Any]
    stands_for: Any = None

    @classmethod
    def of(cls, array: Any, stands_for: Any = None) -> "Distinct":
        try:
            codes, values = pd.factorize(array)
        except (TypeError, NotImplementedError):
            raise Unreadable("its cells hold lists or dicts; give each part a column") from None
        # tolist() would turn NumPy's nanosecond dates into integers.
        return cls(
            codes, list(values) if values.dtype.kind in "Mm" else values.tolist(), stands_for
        )

    @cached_property
    def counts(self) -> Ints:
        return row_counts(self.codes, len(self.values), self.stands_for)[1:]

    @cached_property
    def texts(self) -> list[str]:
        return [tidy(cell if type(cell) is str else text_of(cell)) for cell in self.values]

    def spread(self, numbers: Floats) -> Floats:
        """A number for each distinct value, put back on the rows."""
        return np.append(numbers, np.nan)[self.codes]


def row_counts(codes: Ints, levels: int, stands_for: Any = None) -> Ints:
    """The rows that are missing, and then those of each level."""
    return np.bincount(codes + 1, stands_for, levels + 1).round().astype(np.intp)


def recode(codes: Ints, new_codes: Ints) -> Ints:
    """Send code j to new_codes[j], and leave −1 as it is."""
    return np.append(new_codes, -1).astype(np.int32).take(codes)


def merge_spellings(name: str, distinct: Distinct) -> tuple[CategoricalColumn, Message | None]:
    """Sorted levels, each in its commonest spelling, and a note if any were merged."""
    spellings: dict[str, dict[str, int]] = {}
    commonest: dict[str, tuple[int, Hashable]] = {}
    for value, text, count in zip(
        distinct.values, distinct.texts, distinct.counts.tolist(), strict=True
    ):
        if text and text != MISSING:
            counts = spellings.setdefault(_folded(text), {})
            counts[text] = counts.get(text, 0) + count
            if count > commonest.get(text, (0,))[0]:
                commonest[text] = count, plain(value)
    # Ties go to the first in sorted order, so that the order of the rows changes nothing.
    chosen = {key: max(sorted(seen), key=seen.__getitem__) for key, seen in spellings.items()}
    levels = sorted(chosen.values())
    position = {_folded(level): code for code, level in enumerate(levels)}
    new_codes = np.array([position.get(_folded(text), -1) for text in distinct.texts], dtype=int)
    originals = [commonest[level][1] for level in levels]
    column = CategoricalColumn(name, recode(distinct.codes, new_codes), levels, originals)
    merges = [
        f"{quoted(text)} as {quoted(chosen[key])}"
        for key in sorted(spellings)
        for text in sorted(spellings[key])
        if text != chosen[key]
    ]
    if not merges:
        return column, None
    how = "case" if all(len(set(map(str.casefold, s))) == 1 for s in spellings.values()) else "form"
    examples = ", ".join(merges[:3]) + (", …" if len(merges) > 3 else "")
    return column, say(
        "read", f"spellings that differ only in {how} are one level", private(f" ({examples})")
    )


def from_category(name: str, array: pd.Categorical) -> CategoricalColumn:
    """The categories that occur, in their order, exactly as they are."""
    codes: Ints = array.codes.astype(np.int32)
    used = np.bincount(codes + 1, minlength=len(array.categories) + 1)[1:] > 0
    if not used.all():
        codes = recode(codes, np.cumsum(used) - 1)
    originals = array.categories[used].tolist()
    return CategoricalColumn(name, codes, [text_of(value) for value in originals], originals)


def cap_levels(
    column: CategoricalColumn, most: int | None, stands_for: Any = None
) -> tuple[CategoricalColumn, Message | None]:
    """Keep the `most` commonest levels, of which being missing is one, and pool the rest."""
    if most is None or len(column.levels) <= most:
        return column, None
    counts = row_counts(column.codes, len(column.levels), stands_for)[1:]
    by_count = [at for at in np.argsort(-counts, kind="stable") if column.levels[at] != OTHER]
    room = max(most - column.has_missing, 1)
    kept = sorted(by_count[:room])
    new_codes = np.full(len(counts), len(kept))
    new_codes[kept] = np.arange(len(kept))
    pooled = np.flatnonzero(new_codes == len(kept))
    capped = CategoricalColumn(
        column.name,
        recode(column.codes, new_codes),
        [*(column.levels[at] for at in kept), OTHER],
        [column.originals[at] for at in [*kept, pooled[counts[pooled].argmax()]]],
        [column.levels[at] for at in pooled],
    )
    return capped, say(
        "read",
        f"the rarest {len(pooled):,} of its {len(counts):,} levels "
        f"({counted(counts[pooled].sum(), 'row')}) are pooled as {OTHER}",
        advice("; raise max_levels to keep them"),
    )


def code_finder(column: CategoricalColumn) -> dict[str, int]:
    """Codes by exact spelling and by key. Try the spelling first: categories keep their case."""
    finder = {level_key(level): code for code, level in enumerate(column.levels)}
    return finder | {level: code for code, level in enumerate(column.levels)}
