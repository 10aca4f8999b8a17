"""A model's predictions, or the truth, read without yet knowing the task."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.engine.arrays import Floats, Ints, Mask
from ethik_widget.inputs import limits
from ethik_widget.inputs.floats import float_type_of
from ethik_widget.inputs.names import listing, plain, quoted, text_of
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
from ethik_widget.messages import Message, joined, say

# Whole numbers with more values than this are quantities, unless the task says otherwise.
MOST_WHOLE_CLASSES = 20
# How far rounding may take a probability past 0 or 1.
SLACK = 1e-6
_PROBED = 256
ONE_OUTPUT = (
    "audit one output at a time, or pass several models as a dict; for intervals, quantiles, "
    "top-k or several labels, give each row a score in metrics= (see Recipes in docs/scores.md)"
)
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
    notes: list[Message] = field(default_factory=list)
    float_type: type[np.floating] = np.float64
    # The classes that the input lists: its categories, or columns labelled 0, 1, 2… on purpose.
    order: list[Any] | None = None
    # Whether it came as one-hot rows, whose columns are `order`.
    one_hot: bool = False
    # One column's cells as they came.
    cells: Any = None

    @property
    def n_columns(self) -> int:
        return 1 if self.matrix is None else self.matrix.shape[1]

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

    @cached_property
    def spellings(self) -> list[str] | None:
        """Each label as it was written, if they came as text; tidied if spelt in several ways."""
        if self.cells is None or self.cells.dtype.kind not in "OU":
            return None
        rows = np.flatnonzero(self.coded[0] >= 0)
        cells = np.asarray(self.cells, dtype=object)[rows]
        written = cells[np.unique(self.coded[0][rows], return_index=True)[1]].tolist()
        if not all(isinstance(cell, str) for cell in written):
            return None
        return written if len(pd.unique(cells)) == len(written) else list(map(text_of, self.labels))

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

    @property
    def is_probability(self) -> bool:
        """Whether it is one column of probabilities, as opposed to labels or other numbers."""
        if self.numbers is None:
            return False
        low, high = self.span
        return low >= -SLACK and high <= 1 + SLACK and not self.is_whole

    def described(self) -> str:
        """Its values, for a message."""
        if self.matrix is not None:
            return f"{self.matrix.shape[1]} columns"
        if self.words is None and not self.has_at_most(MOST_WHOLE_CLASSES):
            return "numbers from {:.4g} to {:.4g}".format(*self.span)
        return listing(self.labels, 8)

    def as_quantities(self, role: str = "in a regression") -> Floats:
        """Its numbers, which must be small enough to square."""
        numbers = self.as_numbers(role)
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
    notes: list[Message] = []
    try:
        parts = [_read_part(array, argument, notes) for array in source.arrays]
    except Unreadable as reason:
        raise ValueError(f"{argument} cannot be read because {reason}") from None
    if notes:
        notes = [say("read", f"{argument}: ", joined(dict.fromkeys(notes)), ".", subject=argument)]
    float_type = np.result_type(*map(float_type_of, source.arrays)).type
    answer = Answer(argument, source.index, notes=notes, float_type=float_type)
    if len(parts) == 1:
        (cells, boolean), [given] = parts[0], source.arrays
        order = given.categories.tolist() if isinstance(given, pd.Categorical) else None
        answer = replace(answer, cells=given, order=order)
        if isinstance(cells, CategoricalColumn):
            return replace(answer, words=cells)
        return replace(answer, numbers=cells, boolean=boolean)
    matrix = np.empty((len(parts), source.n_rows))
    for row, label, (cells, _) in zip(matrix, source.labels, parts, strict=True):
        if isinstance(cells, CategoricalColumn):
            if not any(map(numerals.is_numeral, cells.levels)):
                if all(isinstance(part, CategoricalColumn) for part, _ in parts):
                    raise several_outputs_error(argument)
                if argument.startswith("y_pred"):
                    raise label_column_error(argument, label)
            part = Answer(f"column {text_of(label)!r} of {argument}", source.index, words=cells)
            cells = part.as_numbers("(the probabilities of one class)")
        row[:] = cells
    labels = [plain(label) for label in source.labels]
    # What pandas and polars call the columns of a wrapped array says nothing of the classes.
    positions = [name.removeprefix("column_") for name in source.names]
    if source.named and positions != [str(at) for at in range(len(parts))]:
        return replace(answer, matrix=matrix.T, column_labels=labels)
    is_chosen = source.labels.dtype.kind in "iu" and not isinstance(source.labels, pd.RangeIndex)
    return replace(answer, matrix=matrix.T, order=labels if is_chosen else None)


def label_column_error(argument: str, column: object) -> ValueError:
    return ValueError(
        f"{argument} has a label column ({quoted(column)}) beside the probabilities; drop that "
        "column, and pass a probability for each class, or that of the positive class alone"
    )


def several_outputs_error(argument: str) -> ValueError:
    return ValueError(f"{argument} holds several outputs; {ONE_OUTPUT}")


def _read_part(
    array: Any, name: str, notes: list[Message]
) -> tuple[Floats | CategoricalColumn, bool]:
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
        notes.append(say("read", "percentages divided by 100"))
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


def _as_labels(array: Any, name: str, notes: list[Message]) -> CategoricalColumn | None:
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
