"""A later table, read as the audited one was."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ethik_widget.analysis.matching.time_columns import time_columns
from ethik_widget.analysis.moments import level_shares
from ethik_widget.analysis.origins import Matched
from ethik_widget.cache import cached_property
from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.engine.rows.vectors import each, lazy_among, ones_like
from ethik_widget.inputs.arguments import is_dask
from ethik_widget.inputs.metrics import arguments_of
from ethik_widget.inputs.sample import Sample
from ethik_widget.inputs.schema import Schema
from ethik_widget.inputs.table.columns import CategoricalColumn, Feature
from ethik_widget.inputs.table.containers import copy_table
from ethik_widget.inputs.table.encoding import Encoded
from ethik_widget.inputs.table.table import Table
from ethik_widget.messages import Message
from ethik_widget.stress.constraints import observed_mean


@dataclass(frozen=True, eq=False)
class Later:
    """Its columns in the audited table's codes; and each model's scores, if they were given."""

    table: Table
    encoded: Encoded
    #: All that came with the whole table. Its notes are on how that was read.
    sample: Sample
    weights: Floats | None = None
    scores: dict[str | None, Floats] = field(default_factory=dict)
    #: If empty rows were dropped, the positions of the others.
    kept: Ints | None = None
    #: Columns that are known to mark when a row came, beyond those that these rows show to.
    known_times: frozenset[str] = frozenset()
    #: Which rows of the whole table these are.
    rows: Any = None

    @property
    def n_rows(self) -> int:
        return self.encoded.n_rows

    @cached_property
    def counts(self) -> Floats:
        return ones_like(self._any_column) if self.weights is None else self.weights

    @property
    def _any_column(self) -> Any:
        return next(iter(self.encoded.columns.values()), range(self.n_rows))

    @property
    def like(self) -> Any:
        """A vector that is lazy if either table is."""
        return lazy_among(self._any_column, self.table.index)

    @property
    def ess(self) -> float:
        if self.weights is None:
            return float(self.n_rows)
        return float(self.weights.sum() ** 2 / (self.weights @ self.weights))

    @property
    def origin(self) -> Matched:
        rows = slice(None) if self.rows is None else self.rows
        readings = (one.reading for one in self.sample.clusters)
        return Matched(
            self.n_rows, self.ess, tuple((one.name, one.density(rows)) for one in readings)
        )

    def values(self, feature: Feature) -> Floats:
        """A feature of the audited table, on these rows."""
        column, cells = self.table.columns[feature.column], self.encoded.columns[feature.column]
        if isinstance(column, CategoricalColumn):
            code = -1 if feature.level is None else column.levels.index(feature.level)
            return (cells == code).astype(float)
        return cells if feature.kind == "number" else np.isnan(cells).astype(float)

    @cached_property
    def means(self) -> dict[str, float]:
        """The mean of each feature of the audited table that this one has."""

        def of_column(name: str) -> dict[str, float]:
            column, features = self.table.columns[name], self.table.features_of(name)
            if not isinstance(column, CategoricalColumn):
                return {f.name: observed_mean(self.values(f), self.counts) for f in features}
            return level_shares(column, self.encoded.columns[name], self.weights, features)

        names = [name for name in self.encoded.columns if name in self.table.columns]
        found = each(of_column, names, self._any_column)
        return {name: mean for own in found for name, mean in own.items()}

    @cached_property
    def time_columns(self) -> frozenset[str]:
        """Those that only mark when a row came."""
        return self.known_times | time_columns(self.table, self.encoded)

    def take(self, rows: Ints) -> "Later":
        columns = {name: cells[rows] for name, cells in self.encoded.columns.items()}
        encoded = replace(self.encoded, n_rows=len(rows), columns=columns, unseen={})
        weights = None if self.weights is None else self.weights[rows]
        scores = {key: own[rows] for key, own in self.scores.items()}
        return Later(
            self.table, encoded, self.sample, weights, scores, None, self.time_columns, rows
        )

    def at_cut_offs_of(self, audited: Sample) -> "Later":
        """The same rows, decided at the cut-offs that the audit has now."""
        if audited.outcomes.task != "binary":
            return self
        ours, theirs = audited.outcomes.models, self.sample.outcomes
        models = {
            name: own
            if own.hard
            else replace(own, ranking=ours[name].ranking).with_threshold(ours[name].threshold)
            for name, own in theirs.models.items()
        }
        return replace(self, sample=replace(self.sample, outcomes=replace(theirs, models=models)))

    def unscored(self) -> "Later":
        return replace(self, scores={})


def read_later(
    audited: Sample, X_new: Any, y_pred: Any = None, *, n_jobs: int = 1, **given: Any
) -> Later:
    """`given` has those of `y_true`, `sample_weight`, `exposure`, `group_by` and `metrics`
    that are wanted. One that is None is read from the columns that the audit had it in.
    """
    schema, notes = Schema.of(audited), list[Message]()
    given = {"sample_weight": None} | given
    if is_dask(X_new):
        from ethik_widget.inputs.partitions.sample import read_partitioned_later

        return _later(audited, read_partitioned_later(schema, X_new, y_pred, given))
    source = copy_table(X_new, "X_new", n_jobs)
    metrics = schema.later_metrics(given.pop("metrics"), source.names) if "metrics" in given else {}
    rows = schema.line_up(source, y_pred, given | arguments_of(metrics), notes)
    return replace(_later(audited, schema.sample(rows, notes, metrics)), kept=rows.kept)


def later_of(audited: Sample, sample: Sample) -> Later:
    """Another audit's sample, which must be of the same models and classes."""
    return _later(audited, Schema.of(audited).adopted(sample))


def _later(audited: Sample, sample: Sample) -> Later:
    schema, table = Schema.of(audited), sample.table
    encoded = table.encoded_by(schema)
    scores = {name: model.scores for name, model in sample.outcomes.models.items()}
    return Later(audited.table, encoded, sample, sample.weights, scores)
