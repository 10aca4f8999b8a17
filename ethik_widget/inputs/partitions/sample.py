"""The arguments of an audit of a Dask DataFrame. Its subsample is read as any table is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.engine.rows.vectors import cells_of, rowwise
from ethik_widget.inference.clusters import Clustering
from ethik_widget.inputs.arguments import is_dask, with_vectors_spread
from ethik_widget.inputs.metrics import (
    argument_of,
    arguments_of,
    metrics_of,
    refuse_infinite,
)
from ethik_widget.inputs.names import checked_names, text_of, trimmed, unknown
from ethik_widget.inputs.partitions.census import Labels
from ethik_widget.inputs.partitions.table import DaskTable, witnessed
from ethik_widget.inputs.per_row import models_of, note_on_empty_rows
from ethik_widget.inputs.predictions.answers import read_answer
from ethik_widget.inputs.predictions.outcomes import Outcomes
from ethik_widget.inputs.predictions.probabilities import check_probabilities
from ethik_widget.inputs.predictions.scores import Prediction, read_classification, refuse_gaps
from ethik_widget.inputs.sample import Sample, sample_of
from ethik_widget.inputs.schema import Schema
from ethik_widget.inputs.table.columns import CategoricalColumn
from ethik_widget.inputs.table.containers import copy_table
from ethik_widget.inputs.table.source import Source
from ethik_widget.messages import Message, say

_PER_ROW = ("y_true", "sample_weight", "exposure", "group_by")
# Reads the subsample, with its predictions and its other arguments.
_Reader = Callable[[Source, Any, dict[str, Any]], Sample]


def read_partitioned(frame: Any, y_pred: Any, **options: Any) -> Sample:
    """The options are those of `sample_of`."""
    if not find_spec("greenlet"):
        raise ImportError(
            "a Dask table needs greenlet, which the dask extra has: pip install greenlet"
        )
    metrics = metrics_of(options.pop("metrics", None))
    if isinstance(y_pred, Mapping) and any(data is None for data in y_pred.values()):
        raise TypeError("y_pred is None; pass the name of the column that holds the predictions")
    given = {name: options.pop(name, None) for name in _PER_ROW} | arguments_of(metrics)
    asked = options.get("cluster")
    if not (asked is None or np.isscalar(asked) or isinstance(asked, list | tuple)):
        raise TypeError(
            f"beside a Dask table, cluster is a column's name, not {type(asked).__name__}; "
            "add it to the table as a column"
        )

    def read(source: Source, scores: Any, per_row: dict[str, Any]) -> Sample:
        own = {
            name: replace(one, values={m: per_row.pop(argument_of(name, m)) for m in one.values})
            for name, one in metrics.items()
        }
        return sample_of(source, "X", scores, by_position=True, metrics=own, **per_row, **options)

    return _lifted(_Arguments(_as_frame(frame)), y_pred, given, read)


def read_partitioned_later(
    schema: Schema, frame: Any, y_pred: Any, given: dict[str, Any]
) -> Sample:
    arguments = _Arguments(_as_frame(frame))
    names = {trimmed(text_of(label)): label for label in arguments.own}
    # Numbers that stand for the audit's levels are listed, as labels are.
    listed = [
        label
        for name, label in names.items()
        if isinstance(schema.columns.get(name), CategoricalColumn)
    ]

    def read(source: Source, scores: Any, per_row: dict[str, Any]) -> Sample:
        notes: list[Message] = []
        return schema.sample(schema.line_up(source, scores, per_row, notes, by_label=False), notes)

    return _lifted(arguments, y_pred, schema.carried_over(given, list(names)), read, listed)


def _lifted(
    arguments: "_Arguments",
    y_pred: Any,
    per_row: dict[str, Any],
    read: _Reader,
    listed: Sequence[Any] = (),
) -> Sample:
    """The subsample is `read`, and each of its vectors is carried over to all the rows."""
    models = {} if y_pred is None else models_of(y_pred)
    given = dict(models.values()) | per_row
    labels = {name: arguments.add(name, data) for name, data in given.items() if data is not None}
    crossed = labels.get("group_by", ())
    roles = [*(label for own in labels.values() for label in own), *listed]
    rows = DaskTable(arguments.frame, list(dict.fromkeys(roles)), crossed)
    given |= arguments.on_subsample(rows.subsample.frame)
    scores = {name: given[argument] for name, (argument, _) in models.items()}
    source = replace(rows.source(arguments.own), group_counts=rows.counts(crossed))
    # An index may restart in each file, so it names no cluster.
    source = replace(source, thinning=rows.n_rows / max(source.n_rows, 1), indexed=False)
    some = f"Among {source.n_rows:,} rows (a random sample, and each column's extremes and levels)"
    is_whole = source.n_rows == rows.n_rows
    try:
        small = read(source, scores.get(None, scores or None), {n: given[n] for n in per_row})
    except ValueError as error:
        if is_whole:
            raise
        raise ValueError(f"{error}. ({some}, of the table's {rows.n_rows:,}.)") from None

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
        weights.known_sum = float(rows.n_rows)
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
    notes += [note_on_empty_rows(rows.empty_rows)] if rows.empty_rows else []
    table = rows.lazy(small.table, arguments.own)
    clusters = tuple(_clustering(rows, small, one) for one in small.clusters)

    def all_scores(argument: str, values: Any) -> Any:
        (label,) = labels[argument]
        return witnessed(rowwise(_finite, rows.numbers(label, values), rows.cells(label), argument))

    metrics = {
        name: replace(
            one, values={m: all_scores(argument_of(name, m), own) for m, own in one.values.items()}
        )
        for name, one in small.metrics.items()
    }
    # Its last digits depend on how the rows are split, and it goes into a report's fingerprint.
    total_weight = float(f"{total_weight:.12g}")
    return Sample(
        table,
        outcomes,
        weights,
        groups,
        notes,
        total_weight,
        exposure,
        small.named,
        apart,
        clusters,
        metrics=metrics,
    )


def _finite(scores: Any, cells: pd.Series, argument: str) -> Any:
    """The subsample need not have a row that is infinite, which `scores` take as missing."""
    if cells.dtype.kind == "f":
        refuse_infinite(cells.to_numpy(float, na_value=np.nan), argument)
    return scores


def _clustering(rows: DaskTable, small: Sample, own: Clustering) -> Clustering:
    source, reading = small.table.source, own.reading
    label = source.labels[source.names.index(reading.name)]
    cells = rows.numbers(label, reading.seconds) if reading.is_time else rows.cells(label)
    function, *arguments = reading.coder
    return replace(own, codes=rowwise(function, cells, *arguments))


def _as_frame(table: Any) -> Any:
    frame = table.to_frame() if table.ndim == 1 else table
    checked_names(list(frame.columns), "X")
    return frame


class _Arguments:
    """Finds each argument's columns. One that is a Dask collection is added to the frame."""

    def __init__(self, frame: Any) -> None:
        self.frame, self.own, self._table = frame, list(frame.columns), frame
        # For each collection: its labels in the frame, with those that it came with.
        self._added: dict[str, dict[Any, Any]] = {}
        self._series: set[str] = set()

    def add(self, argument: str, data: Any) -> Labels:
        if is_dask(data):
            parts = [data] if data.ndim == 1 else [data[label] for label in data.columns]
            columns = {f"{argument} ({at})": part for at, part in enumerate(parts)}
            for part in parts:
                self._check_pairing(argument, part)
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

    def _check_pairing(self, argument: str, series: Any) -> None:
        """Dask pairs the rows of two collections by an index, which may restart in each file."""
        table = self._table
        # Dask plans a plain assignment only for a series that comes row by row from the table.
        is_derived = type(table.assign(**{argument: series}).expr).__name__ == "Assign"
        has_one_index = table.known_divisions and series.known_divisions
        if not (is_derived or has_one_index or table.npartitions == series.npartitions == 1):
            raise ValueError(
                f"{argument} comes from another Dask collection than the table, and nothing says "
                "which of their rows go together; merge the two on a key, as in "
                "table.merge(scores, on='id'), and pass the column's name"
            )

    def on_subsample(self, rows: pd.DataFrame) -> dict[str, Any]:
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
    if len(labels) > 1 or np.ndim(rows.subsample.frame[labels[0]].iloc[0]) or model.scores.ndim > 1:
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
