"""A model's predictions, or the truth, read without yet knowing the task."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.inputs import limits
from ethik_widget.inputs.names import listing, plain, text_of
from ethik_widget.inputs.table.cells import read_cells
from ethik_widget.inputs.table.columns import CategoricalColumn, Unreadable
from ethik_widget.inputs.table.levels import (
    Distinct,
    from_category,
    level_key,
    merge_spellings,
    tidy,
)
from ethik_widget.inputs.table.source import Source
from ethik_widget.inputs.text import numerals
from ethik_widget.solver.arrays import Floats, Ints, Mask

# Whole numbers with more values than this are quantities, unless the task says otherwise.
MOST_WHOLE_CLASSES = 20
_PROBED = 256
_FRACTION = re.compile(r"0?[.,]\d+")


def class_key(label: object) -> Hashable:
    """What the spellings of one class share: 1, 1.0, True and "1" are one, as are "Yes", "yes "."""
    key = level_key(label)
    return {"true": "1", "false": "0"}.get(key, key)


@dataclass(frozen=True, eq=False)
class Answer:
    """Exactly one of: a column of numbers, a column of words, or a matrix (a column per class)."""

    argument: str
    index: pd.Index
    numbers: Floats | None = None
    words: CategoricalColumn | None = None
    matrix: Floats | None = None
    boolean: bool = False
    column_labels: list[Hashable] | None = None
    notes: list[str] = field(default_factory=list)

    @cached_property
    def span(self) -> tuple[float, float]:
        """The smallest and the largest number present."""
        cells = self.numbers if self.matrix is None else self.matrix
        assert cells is not None
        low, high = float(cells.min()), float(cells.max())
        if low != low:
            return float(np.fmin.reduce(cells, axis=None)), float(np.fmax.reduce(cells, axis=None))
        return low, high

    def gaps(self) -> Mask:
        if self.words is not None:
            return self.words.codes < 0
        if self.matrix is not None:
            return ~np.asarray(np.isfinite(self.matrix).all(axis=1))
        assert self.numbers is not None
        return ~np.isfinite(self.numbers)

    @cached_property
    def coded(self) -> tuple[Ints, list[Any]]:
        """Each row's position (−1 if missing) among the sorted distinct labels, and those."""
        if self.words is not None:
            labels = [
                level if isinstance(original, str) else original
                for level, original in zip(self.words.levels, self.words.originals, strict=True)
            ]
            return self.words.codes, labels
        assert self.numbers is not None
        codes, values = pd.factorize(self.numbers, sort=True)
        whole = bool if self.boolean else int
        return codes, [whole(value) if value.is_integer() else value for value in values.tolist()]

    @property
    def labels(self) -> list[Any]:
        return self.coded[1]

    def has_at_most(self, count: int) -> bool:
        """Whether it has so few values. The first rows settle it for continuous numbers."""
        if self.numbers is not None:
            head = self.numbers[:_PROBED]
            if len(np.unique(head[~np.isnan(head)])) > count:
                return False
        return len(self.labels) <= count

    @cached_property
    def is_whole(self) -> bool:
        if self.numbers is None:
            return False
        return not any((np.floor(part) < part).any() for part in np.split(self.numbers, [_PROBED]))

    def described(self) -> str:
        """Its values, for a message."""
        if self.matrix is not None:
            return f"{self.matrix.shape[1]} columns"
        if self.words is None and not self.has_at_most(MOST_WHOLE_CLASSES):
            return "numbers from {:.4g} to {:.4g}".format(*self.span)
        return listing(self.labels, 8)

    def as_quantities(self) -> Floats:
        """Its numbers, for a regression, which squares them."""
        numbers = self.as_numbers("in a regression")
        if self.numbers is not None and max(map(abs, self.span)) > limits.LARGEST_VALUE:
            raise ValueError(
                f"{self.argument} holds {self.described()}, too extreme to compute with; rescale it"
            )
        return numbers

    def as_numbers(self, role: str) -> Floats:
        """Its numbers, also where they came as categories or as digits in text."""
        if self.numbers is not None:
            return self.numbers
        if self.words is not None:
            read = numerals.read_numerals([tidy(level) for level in self.words.levels])
            if read is not None:
                return np.append(read[0], np.nan)[self.words.codes]
        raise ValueError(
            f"{self.argument} must be one column of numbers {role}, but holds {self.described()}; "
            "convert it, or pass the task= that is meant"
        )


def read_answer(source: Source, argument: str) -> Answer:
    """Read the predictions of one model, the truth, or weights."""
    if not source.arrays:
        raise ValueError(f"{argument} has no columns; pass a value for each row")
    notes: list[str] = []
    try:
        parts = [_read_part(array, argument, notes) for array in source.arrays]
    except Unreadable as reason:
        raise ValueError(f"{argument} cannot be read because {reason}") from None
    notes = [f"{argument}: {'; '.join(dict.fromkeys(notes))}."] if notes else []
    if len(parts) == 1:
        cells, boolean = parts[0]
        if isinstance(cells, CategoricalColumn):
            return Answer(argument, source.index, words=cells, notes=notes)
        return Answer(argument, source.index, numbers=cells, boolean=boolean, notes=notes)
    matrix = np.empty((len(parts), source.n_rows))
    for row, label, (cells, _) in zip(matrix, source.labels, parts, strict=True):
        if isinstance(cells, CategoricalColumn):
            part = Answer(f"column {text_of(label)!r} of {argument}", source.index, words=cells)
            cells = part.as_numbers("(the probabilities of one class)")
        row[:] = cells
    # What pandas and polars call the columns of a wrapped array says nothing of the classes.
    positions = [name.removeprefix("column_") for name in source.names]
    is_labelled = source.named and positions != [str(at) for at in range(len(parts))]
    labels = [plain(label) for label in source.labels] if is_labelled else None
    return Answer(argument, source.index, matrix=matrix.T, column_labels=labels, notes=notes)


def _read_part(array: Any, name: str, notes: list[str]) -> tuple[Floats | CategoricalColumn, bool]:
    if isinstance(array.dtype, np.dtype) and array.dtype.kind in "biuf":
        return np.asarray(array, dtype=np.float64), array.dtype.kind == "b"
    if isinstance(array.dtype, pd.CategoricalDtype):
        if array.dtype.categories.dtype.kind not in "biuf":
            return from_category(name, array), False
        array = np.asarray(array.astype(object))
    if array.dtype.kind in "OU" and (words := _as_labels(array, name, notes)) is not None:
        return words, False
    column = read_cells(name, array, notes)
    if isinstance(column, CategoricalColumn):
        _refuse_scores_among_words(column)
        return (column if column.levels else np.full(len(array), np.nan)), False
    if column.unit in ("date", "duration"):
        raise Unreadable(f"it holds {column.unit}s; convert them to numbers, such as days")
    if array.dtype.kind in "OU" and _holds_percent_signs(array):
        notes.append("percentages divided by 100")
        return column.values() / 100, False
    return column.values(), column.unit == "share"


def _holds_percent_signs(array: Any) -> bool:
    return any(isinstance(cell, str) and "%" in cell for cell in np.asarray(array, dtype=object))


def _refuse_scores_among_words(column: CategoricalColumn) -> None:
    fractions = [level for level in column.levels if _FRACTION.fullmatch(level)]
    words = [level for level in column.levels if not numerals.is_numeral(level)]
    if fractions and words:
        raise Unreadable(
            f"it mixes scores ({listing(fractions, 3)}) and words ({listing(words, 3)}); "
            "mend those rows, or drop them from every argument"
        )


def _as_labels(array: Any, name: str, notes: list[str]) -> CategoricalColumn | None:
    """Text that is all words, or all a few whole numbers, is labels: it needs no second look."""
    distinct = Distinct.of(array)
    if not distinct.values or not all(isinstance(cell, str) for cell in distinct.values):
        return None
    texts = [text for text in distinct.texts if text]
    is_digits = len(texts) <= MOST_WHOLE_CLASSES and all(map(str.isdigit, texts))
    if not texts or (not is_digits and any(map(numerals.is_numeral, texts))):
        return None
    words, note = merge_spellings(name, distinct)
    notes.extend([note] if note else [])
    return words
