"""The arguments of an audit of a Dask DataFrame. Its excerpt is read as any table is."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.inputs.arguments import is_dask, with_vectors_spread
from ethik_widget.inputs.names import checked_names, text_of, trimmed, unknown
from ethik_widget.inputs.partitions.census import Labels
from ethik_widget.inputs.partitions.table import DaskTable, witnessed
from ethik_widget.inputs.predictions.answers import read_answer
from ethik_widget.inputs.predictions.outcomes import Outcomes
from ethik_widget.inputs.predictions.probabilities import check_probabilities
from ethik_widget.inputs.predictions.scores import Prediction, read_classification, refuse_gaps
from ethik_widget.inputs.sample import Sample, models_of, sample_of
from ethik_widget.inputs.table.containers import copy_table
from ethik_widget.inputs.table.reading import check_enough_rows, table_of
from ethik_widget.inputs.table.table import Table
from ethik_widget.messages import say
from ethik_widget.solver.lazy.vectors import cells_of, rowwise

_PER_ROW = ("y_true", "sample_weight", "exposure", "group_by")


def read_partitioned_table(frame: Any, roles: list[str]) -> Table:
    """A table with no predictions. The numbers in its `roles` are listed, as labels are."""
    labels = list(_as_frame(frame).columns)
    rows = DaskTable(_as_frame(frame), [label for label in labels if text_of(label) in roles])
    check_enough_rows(rows.n_rows, "X_new")
    return rows.lazy(table_of(rows.source(labels), None, [], {}), labels)


def read_partitioned(frame: Any, y_pred: Any, **options: Any) -> Sample:
    """The options are those of `sample_of`."""
    arguments, models = _Arguments(_as_frame(frame)), models_of(y_pred)
    given = dict(models.values()) | {name: options.pop(name, None) for name in _PER_ROW}
    labels = {name: arguments.add(name, data) for name, data in given.items() if data is not None}
    if any(given[argument] is None for argument, _ in models.values()):
        raise TypeError("y_pred is None; pass the name of the column that holds the predictions")
    crossed = labels.get("group_by", ())
    rows = DaskTable(arguments.frame, [label for own in labels.values() for label in own], crossed)
    check_enough_rows(rows.n_rows, "X")
    given |= arguments.on_excerpt(rows.excerpt.frame)
    scores = {name: given[argument] for name, (argument, _) in models.items()}
    source = replace(rows.source(arguments.own), group_counts=rows.counts(crossed))
    options |= {name: given[name] for name in _PER_ROW}
    some = f"Among {source.n_rows:,} rows (a random sample, and each column's extremes and levels)"
    is_whole = source.n_rows == rows.n_rows
    try:
        small = sample_of(source, "X", scores.get(None, scores), by_position=True, **options)
    except ValueError as error:
        if is_whole or " row" not in str(error):
            raise
        raise ValueError(f"{error}. ({some}, of the table's {rows.n_rows:,}.)") from None
    if small.table.n_rows < source.n_rows:
        raise ValueError('some rows are empty in every column; drop them, with dropna(how="all")')

    def lazily(model: Prediction, argument: str) -> Prediction:
        return _prediction(rows, labels[argument], argument, model, small.outcomes, arguments)

    outcomes = small.outcomes
    lazy = {name: lazily(outcomes.models[name], models[name][0]) for name in outcomes.models}
    outcomes = replace(
        outcomes, models=lazy, truth=_truth(rows, labels.get("y_true", ()), outcomes)
    )
    weights, total_weight = None, small.total_weight / source.n_rows * rows.n_rows
    if small.weights is not None:
        (label,), as_given = labels["sample_weight"], small.weights * (total_weight / rows.n_rows)
        total_weight = rows.sum_of(label, as_given)
        weights = rows.numbers(label, as_given) * (rows.n_rows / total_weight)
        weights.known["sum"] = float(rows.n_rows)
    exposure = (
        None if small.exposure is None else rows.numbers(labels["exposure"][0], small.exposure)
    )
    groups, apart = (
        own and replace(own, codes=rows.like(crossed, own.codes))
        for own in (small.groups, small.all_groups)
    )
    notes = [
        note
        if is_whole or not note.is_tally
        else say(note.kind, note, f" ({some}.)", subject=note.subject)
        for note in small.notes
    ]
    table = rows.lazy(small.table, arguments.own)
    return Sample(
        table, outcomes, weights, groups, notes, total_weight, exposure, small.named, apart
    )


def _as_frame(table: Any) -> Any:
    frame = table.to_frame() if table.ndim == 1 else table
    checked_names(list(frame.columns), "X")
    return frame


class _Arguments:
    """Finds each argument's columns. One that is a Dask collection is added to the frame."""

    def __init__(self, frame: Any) -> None:
        self.frame, self.own = frame, list(frame.columns)
        # For each collection: its labels in the frame, with those that it came with.
        self._added: dict[str, dict[Any, Any]] = {}
        self._series: set[str] = set()

    def add(self, argument: str, data: Any) -> Labels:
        if is_dask(data):
            parts = [data] if data.ndim == 1 else [data[label] for label in data.columns]
            columns = {f"{argument} ({at})": part for at, part in enumerate(parts)}
            self.frame = self.frame.assign(**columns)
            self._added[argument] = {label: part.name for label, part in columns.items()}
            self._series |= {argument} if data.ndim == 1 else set()
            return tuple(columns)
        names = {trimmed(text_of(label)): label for label in self.own}
        asked = list(data) if isinstance(data, list | tuple | pd.Index) else [data]
        if isinstance(data, Mapping) or len(asked) > len(names) or not all(map(np.isscalar, asked)):
            raise TypeError(
                f"beside a Dask table, {argument} is a column's name or a Dask series, not "
                f"{type(data).__name__}; add it to the table as a column"
            )
        for name in asked:
            if trimmed(text_of(name)) not in names:
                raise unknown(f"column for {argument} named", name, names)
        return tuple(dict.fromkeys(names[trimmed(text_of(name))] for name in asked))

    def on_excerpt(self, rows: pd.DataFrame) -> dict[str, Any]:
        frames = {name: self.as_given(name, rows[list(own)]) for name, own in self._added.items()}
        return {
            name: own.iloc[:, 0].rename(*self._added[name].values())
            if name in self._series
            else own
            for name, own in frames.items()
        }

    def as_given(self, argument: str, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.rename(columns=self.renaming(argument))

    def renaming(self, argument: str) -> dict[Any, Any]:
        return {} if argument in self._series else self._added.get(argument, {})


def _prediction(
    rows: DaskTable,
    labels: Labels,
    argument: str,
    model: Prediction,
    outcomes: Outcomes,
    arguments: _Arguments,
) -> Prediction:
    if model.hard:
        return replace(
            model,
            scores=rows.like(labels, model.scores),
            predicted=rows.like(labels, model.predicted),
        )
    if len(labels) > 1 or np.ndim(rows.excerpt.frame[labels[0]].iloc[0]) or model.scores.ndim > 1:
        cells, classes = cells_of(rows, list(labels)), (outcomes.classes, outcomes.column_order)
        options = argument, arguments.renaming(argument), *classes, outcomes.task == "binary"
        scores = witnessed(rowwise(_probabilities, cells, *options))
        if outcomes.task == "multiclass":
            return replace(model, scores=scores, predicted=rowwise(np.argmax, scores, 1))
    else:
        scores = rows.numbers(labels[0], model.scores)
        if outcomes.classes and not model.ranking and not 0 <= scores.min() <= scores.max() <= 1:
            scores = witnessed(np.clip(scores, 0, 1))
    return replace(model, scores=scores).with_threshold(model.threshold)


def _probabilities(
    cells: pd.DataFrame, argument: str, renaming: Any, classes: Any, order: Any, binary: bool
) -> Any:
    source = with_vectors_spread(copy_table(cells.rename(columns=renaming), argument), argument)
    answer = read_answer(source, argument)
    refuse_gaps(answer)
    check_probabilities(answer)
    return read_classification(answer, classes, order, binary=binary).scores


def _truth(rows: DaskTable, labels: Labels, outcomes: Outcomes) -> Any:
    if outcomes.truth is None:
        return None
    if len(labels) > 1:
        raise ValueError("beside a Dask table, y_true is one column; give each row its class")
    if outcomes.classes:
        return rows.like(labels, outcomes.truth)
    return rows.numbers(labels[0], outcomes.truth)
