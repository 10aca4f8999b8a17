"""A table and the arguments that describe its rows, lined up but not yet interpreted."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.inputs.alignment import AlignedRows
from ethik_widget.inputs.arguments import copy_predictions, named_columns, with_vectors_spread
from ethik_widget.inputs.names import checked_names, counted, listing, text_of, unknown
from ethik_widget.inputs.predictions.answers import read_answer
from ethik_widget.inputs.table.containers import copy_table
from ethik_widget.inputs.table.source import Source
from ethik_widget.messages import Message, private, say

# The arguments that a later table is likely to hold in the same columns.
CARRIED_OVER = ("sample_weight", "exposure", "group_by")


class PerRow(NamedTuple):
    source: Source
    #: Each argument's cells, in the order of the table's rows.
    parts: dict[str, Source]
    #: The argument that each named column stands for, and so is no feature.
    roles: dict[str, str]
    #: For each argument that is carried over, the table's columns that hold it.
    named: dict[str, list[str]]
    #: If empty rows were dropped, the positions of the others.
    kept: Ints | None


def line_up(
    source: Source, subject: str, given: dict[str, Any], notes: list[Message], *, by_label: bool
) -> PerRow:
    """Each argument is data, names of columns, or None. Rows that are empty in all are dropped."""
    rows = AlignedRows(source, subject, by_label=by_label)
    parts: dict[str, Source] = {}
    roles: dict[str, str] = {}
    named: dict[str, list[str]] = {}
    for argument, data in given.items():
        is_groups = argument == "group_by"
        names = _group_names(data, source) if is_groups else named_columns(data, argument, source)
        if names:
            # "What if loans were larger?" is a natural stress, so an exposure stays a feature.
            roles |= {} if is_groups or argument == "exposure" else dict.fromkeys(names, argument)
            part = source.select(names)
            parts[argument] = part if is_groups else with_vectors_spread(part, argument)
        elif data is not None or argument.startswith("y_pred"):
            part = _copy(data, argument, source.n_rows)
            parts[argument] = replace(rows.matched(part, argument), index=source.index)
        if argument in CARRIED_OVER and argument in parts:
            named[argument] = names or _equal_columns(parts[argument], source)
    notes += rows.notes
    if not len(empty := _empty_rows(source, parts)):
        return PerRow(source, parts, roles, named, None)
    notes.append(note_on_empty_rows(len(empty), private(f" ({listing(source.index[empty])})")))
    kept = np.delete(np.arange(source.n_rows), empty)
    parts = {argument: part.subset(kept) for argument, part in parts.items()}
    return PerRow(source.subset(kept), parts, roles, named, kept)


def note_on_empty_rows(count: int, which: str = "") -> Message:
    rows = f"Left out: {counted(count, 'row')} empty in every column, predictions included"
    return say("left out", rows, which, ".")


def models_of(y_pred: Any) -> dict[str | None, tuple[str, Any]]:
    """Each model's predictions, with what to call them in a message."""
    if not isinstance(y_pred, Mapping):
        return {None: ("y_pred", y_pred)}
    if not y_pred:
        raise ValueError("y_pred is an empty dict; pass the predictions of at least one model")
    names = checked_names(y_pred, "y_pred")
    return {
        name: (f"y_pred[{name!r}]", data) for name, data in zip(names, y_pred.values(), strict=True)
    }


def read_weights(rows: PerRow, notes: list[Message]) -> tuple[Floats | None, float, Floats | None]:
    """The weights, as `normalised` gives them; their sum as it was given; and the exposures."""
    parts, weights, total = rows.parts, None, float(rows.source.n_rows)
    if "sample_weight" in parts:
        weights, total = normalised(_read_amounts(parts, "sample_weight", notes))
    exposures = _read_amounts(parts, "exposure", notes) if "exposure" in parts else None
    if exposures is not None and weights is not None and not exposures[weights > 0].any():
        raise ValueError("exposure is zero on every row that has a sample_weight; mend either")
    return weights, total, exposures


def normalised(weights: Floats) -> tuple[Floats | None, float]:
    """The weights with a mean of 1, or None if they are all equal; and their sum as given."""
    largest = float(weights.max())
    if weights.min() == largest:
        return None, largest * len(weights)
    weights = weights / largest  # first, since their sum may overflow
    total = largest * float(weights.sum())
    weights /= weights.mean()
    weights.flags.writeable = False
    return weights, total


def _read_amounts(parts: dict[str, Source], argument: str, notes: list[Message]) -> Floats:
    """Weights or exposures: a finite number of 0 or more for each row, and not all 0."""
    source, noun = parts[argument], argument.removeprefix("sample_")
    answer = read_answer(source, argument)
    if answer.matrix is not None:
        raise ValueError(f"{argument} has {answer.described()}; pass one {noun} for each row")
    notes += answer.notes
    amounts = answer.as_numbers(f"(one {noun} for each row)")
    for wrong, what in ((~np.isfinite(amounts), "missing or infinite"), (amounts < 0, "negative")):
        if wrong.any():
            raise ValueError(
                f"{argument} is {what} in {counted(wrong.sum(), 'row')} (the first: "
                f"{listing(source.index[wrong][:6])}); use 0 for a row that should not count"
            )
    if amounts.max() == 0:
        raise ValueError(f"{argument} is all zero; give some rows more, or leave it out")
    if argument == "exposure":
        answer.as_quantities()  # It multiplies the indicators' terms, so it must be as modest.
    amounts = amounts.view()
    amounts.flags.writeable = False
    return amounts


def _copy(data: Any, argument: str, n_rows: int) -> Source:
    if argument.startswith("y_"):
        return copy_predictions(data, argument, n_rows)
    return copy_table(data, argument)


def _equal_columns(part: Source, source: Source) -> list[str]:
    """The columns that an argument is a copy of, as `X["years"]` is."""
    if not (part.named and source.named and set(part.names) <= set(source.names)):
        return []
    return part.names if part.to_frame().equals(source.select(part.names).to_frame()) else []


def _empty_rows(source: Source, parts: dict[str, Source]) -> Ints:
    """The rows that a file's blank lines leave. Predictions go first: they have no gaps."""
    tables = [*parts.values(), source]
    # A column that has a range has no gap. In a lone column, a blank is a missing value.
    has_range = any(one.ranges and not np.isnan(one.ranges).all() for one in (tables[0], source))
    if has_range or not source.arrays or (len(source.arrays) == 1 and not parts):
        return np.arange(0)
    empty = np.flatnonzero(tables[0].are_empty())
    for table in tables[1:]:
        empty = empty[table.are_empty(empty)]
    return empty


def _group_names(group_by: Any, source: Source) -> list[str]:
    """The columns of X that `group_by` names; none if it is data, or None."""
    if group_by is None:
        return []
    is_label = isinstance(group_by, tuple) and text_of(group_by) in source.names
    if is_label or pd.api.types.is_scalar(group_by):
        labels = [group_by]
    elif isinstance(group_by, list | tuple) and 0 < len(group_by) < source.n_rows:
        labels = list(group_by)
        if not any(isinstance(label, str) and label in source.names for label in labels):
            return []
    else:
        return []
    for label in labels:
        if source.name_of(label) not in source.names:
            raise unknown("column for group_by named", label, source.names)
    return list(dict.fromkeys(map(source.name_of, labels)))
