"""A later table, read as the audited one was."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ethik_widget.analysis.moments import level_shares
from ethik_widget.inputs.arguments import is_dask
from ethik_widget.inputs.names import listing
from ethik_widget.inputs.predictions.outcomes import Outcomes
from ethik_widget.inputs.sample import Sample, sample_of
from ethik_widget.inputs.table.columns import CategoricalColumn, Feature
from ethik_widget.inputs.table.containers import copy_table
from ethik_widget.inputs.table.encoding import Encoded
from ethik_widget.inputs.table.table import LazyTable, Table
from ethik_widget.memo import cached_property
from ethik_widget.solver.arrays import Floats, Ints
from ethik_widget.solver.lazy.vectors import each, is_lazy, on_excerpt, ones_like
from ethik_widget.stress.constraints import observed_mean


@dataclass(frozen=True, eq=False)
class Later:
    """Its columns in the audited table's codes; and each model's scores, if they were given."""

    table: Table
    encoded: Encoded
    weights: Floats | None = None
    scores: dict[str | None, Floats] = field(default_factory=dict)
    # All that came with the table, if anything did.
    sample: Sample | None = None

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
        return self._any_column if is_lazy(self._any_column) else self.table.index

    @property
    def ess(self) -> float:
        if self.weights is None:
            return float(self.n_rows)
        return float(self.weights.sum() ** 2 / (self.weights @ self.weights))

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

        found = each(of_column, self.encoded.columns, self._any_column)
        return {name: mean for own in found for name, mean in own.items()}

    def take(self, rows: Ints) -> "Later":
        columns = {name: cells[rows] for name, cells in self.encoded.columns.items()}
        encoded = replace(self.encoded, n_rows=len(rows), columns=columns, unseen={})
        weights = None if self.weights is None else self.weights[rows]
        return Later(
            self.table, encoded, weights, {key: own[rows] for key, own in self.scores.items()}
        )

    def at_cut_offs_of(self, audited: Sample) -> "Later":
        """The same rows, decided at the cut-offs that the audit has now."""
        if self.sample is None or audited.outcomes.task != "binary":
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
    audited: Sample, X_new: Any, y_pred: Any = None, *, n_jobs: int = 1, **options: Any
) -> Later:
    """The `options` are `y_true`, `sample_weight`, `exposure` and `group_by`, as for an audit."""
    outcomes = audited.outcomes
    options = {name: value for name, value in options.items() if value is not None}
    if is_dask(X_new):
        return _read_partitioned(audited, X_new, y_pred, options)
    if y_pred is None and not options:
        return Later(audited.table, audited.table.encode(X_new, n_jobs))
    source, given = copy_table(X_new, "X_new", n_jobs), y_pred
    if given is None:
        # Stand-ins, since the rest is read against predictions. Nothing reads them.
        held = {name: on_excerpt(model.scores) for name, model in outcomes.models.items()}
        stand_ins = {name: own[np.arange(source.n_rows) % len(own)] for name, own in held.items()}
        given = stand_ins.get(None, stand_ins)
    _check_models(outcomes, list(given) if isinstance(given, Mapping) else [None])
    if outcomes.classes:
        options["classes"] = outcomes.classes
    sample = sample_of(source, "X_new", given, task=outcomes.task, max_levels=None, **options)
    later = later_of(audited, sample, same_cut_offs=True)
    return later.unscored() if y_pred is None else later


def _read_partitioned(audited: Sample, X_new: Any, y_pred: Any, options: dict[str, Any]) -> Later:
    from ethik_widget.inputs.partitions.sample import read_partitioned, read_partitioned_table

    outcomes = audited.outcomes
    if y_pred is None and options:
        raise ValueError(
            f"with a Dask table as X_new, {listing(options)} needs y_pred too; pass it"
        )
    if y_pred is None:
        levels = [
            name
            for name, own in audited.table.columns.items()
            if isinstance(own, CategoricalColumn)
        ]
        return Later(audited.table, _encoded(audited.table, read_partitioned_table(X_new, levels)))
    _check_models(outcomes, list(y_pred) if isinstance(y_pred, Mapping) else [None])
    options |= {"classes": outcomes.classes or None, "task": outcomes.task, "max_levels": None}
    return later_of(audited, read_partitioned(X_new, y_pred, **options), same_cut_offs=True)


def _encoded(audited: Table, later: Table) -> Encoded:
    if not isinstance(later, LazyTable):
        return audited.encode(later.source)
    return later.partitions.encoded(audited, later)  # type: ignore[no-any-return]


def later_of(audited: Sample, sample: Sample, *, same_cut_offs: bool = False) -> Later:
    """Another audit's sample, which must be of the same models and classes."""
    ours, theirs = audited.outcomes, sample.outcomes
    _check_models(ours, list(theirs.models))
    if (ours.task, ours.classes) != (theirs.task, theirs.classes):
        raise ValueError(
            f"the later predictions are for {_task(theirs)}, "
            f"and the audited ones for {_task(ours)}; "
            "give both the same task=, classes= and positive="
        )
    for name, model in ours.models.items():
        if theirs.models[name].ranking and not model.ranking:
            raise ValueError(
                "the later scores are not all from 0 to 1, and the audited ones are probabilities; "
                "pass the same kind of prediction for both"
            )
    scores = {name: model.scores for name, model in theirs.models.items()}
    encoded = _encoded(audited.table, sample.table)
    later = Later(audited.table, encoded, sample.weights, scores, sample)
    return later.at_cut_offs_of(audited) if same_cut_offs else later


def _check_models(audited: Outcomes, names: list[Any]) -> None:
    if {name and str(name) for name in names} != set(audited.models):
        fix = "one model's predictions, not a dict"
        if None not in audited.models:
            fix = f"a dict with the models {listing(map(str, audited.models))}"
        raise ValueError(f"the later predictions are not of the audited models; pass {fix}")


def _task(outcomes: Outcomes) -> str:
    return (
        f"the classes {listing(map(str, outcomes.classes))}" if outcomes.classes else "a regression"
    )
