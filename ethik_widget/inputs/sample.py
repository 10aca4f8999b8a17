"""A scored test set, read and checked as a whole: the one way in for every audit."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ethik_widget.cache import Shared, cached_property
from ethik_widget.engine.arrays import Floats, Mask
from ethik_widget.engine.rows.recipes import replaced
from ethik_widget.engine.rows.vectors import on_subsample, ones_like
from ethik_widget.inference.clusters import Clustering
from ethik_widget.inputs.clusters.argument import cluster_names, cluster_notes, given_clusters
from ethik_widget.inputs.clusters.finding import find_clusters
from ethik_widget.inputs.groups import USUAL_MAX_LEVELS, read_groups
from ethik_widget.inputs.metrics import Scores, arguments_of, metrics_of, read_metrics
from ethik_widget.inputs.per_row import line_up, models_of, normalised, read_weights
from ethik_widget.inputs.predictions.answers import read_answer
from ethik_widget.inputs.predictions.doubts import doubts_about_counts, doubts_about_marks
from ethik_widget.inputs.predictions.outcomes import Outcomes, read_outcomes
from ethik_widget.inputs.predictions.scores import refuse_gaps
from ethik_widget.inputs.table.columns import CategoricalColumn
from ethik_widget.inputs.table.containers import copy_table
from ethik_widget.inputs.table.reading import check_enough_rows, table_of
from ethik_widget.inputs.table.source import Source
from ethik_widget.inputs.table.table import LazyTable, Table
from ethik_widget.inputs.text.misread import check_misread, total_row, total_row_error
from ethik_widget.messages import Message


@dataclass(frozen=True, eq=False)
class Sample(Shared):
    """A scored test set. `weights` have mean 1, and are None when they are all equal."""

    table: Table
    outcomes: Outcomes
    weights: Floats | None
    groups: CategoricalColumn | None
    notes: list[Message]
    # The sum of sample_weight as it was given, or the number of rows.
    total_weight: float
    # Money lent or years insured, as given.
    exposure: Floats | None = None
    # The columns that held the weights, the exposure and the groups, for each that was given.
    named: dict[str, list[str]] = field(default_factory=dict)
    # If some `groups` are pooled: all of them, told apart.
    all_groups: CategoricalColumn | None = None
    # The ways, at most two, in which rows belong together.
    clusters: tuple[Clustering, ...] = ()
    # Whether its results go into a shared file, and so must be no single row's value.
    is_shared: bool = False
    # The scores that were given for each row, by name.
    metrics: dict[str, Scores] = field(default_factory=dict)

    @property
    def models(self) -> list[str]:
        """The names of those that have predictions or scores."""
        each: list[Any] = [self.outcomes.models, *(one.values for one in self.metrics.values())]
        return list(dict.fromkeys(name for own in each for name in own if name is not None))

    def rows_of(self, group: str | None) -> Mask:
        """Marks a group's rows, or all of them for None."""
        if self.groups is None or group is None:
            return ones_like(self.table.index) > 0  # type: ignore[no-any-return]
        return self.groups.codes == self.groups.levels.index(group)  # type: ignore[no-any-return]

    @cached_property
    def held(self) -> "Sample":
        """The rows in memory: all of them, or a subsample that is weighted to stand for all."""
        if not isinstance(self.table, LazyTable):
            return self
        fields = on_subsample(self._by_row)
        given = 1.0 if fields["weights"] is None else fields["weights"]
        fields["weights"] = normalised(self.table.partitions.stands_for * given)[0]
        return replace(self, table=self.table.held, **fields)

    def drawn(self, count: int) -> "Sample":
        """The `held` rows of partitions, or about so many of a table in memory."""
        table = self.table
        if self.held is not self or table.n_rows <= count:
            return self.held
        rows = np.sort(np.random.default_rng(0).choice(table.n_rows, count, replace=False))
        columns = {
            name: replace(own, codes=own.codes[rows])
            if isinstance(own, CategoricalColumn)
            else replace(own, stored=own.stored[rows])
            for name, own in table.columns.items()
        }
        fields = replaced(self._by_row, np.ndarray, lambda values: values[rows])
        fields["weights"] = normalised(fields["weights"])[0] if self.weights is not None else None
        few = Table(table.source.subset(rows), columns, table.left_out, table.notes, table.roles)
        return replace(self, table=few, **fields)

    @property
    def _by_row(self) -> dict[str, Any]:
        """The fields, besides the table, that hold something for each row."""
        names = "outcomes", "weights", "groups", "exposure", "all_groups", "clusters", "metrics"
        return {name: getattr(self, name) for name in names}


def read_sample(X: Any, y_pred: Any, *, n_jobs: int = 1, **options: Any) -> Sample:
    """Read the arguments of an Audit. The options are those of `sample_of`."""
    return sample_of(copy_table(X, n_jobs=n_jobs), "X", y_pred, **options)


def sample_of(
    source: Source,
    subject: str,
    y_pred: Any,
    *,
    y_true: Any = None,
    metrics: Any = None,
    task: str | None = None,
    positive: object = None,
    classes: Any = None,
    threshold: object = None,
    sample_weight: Any = None,
    exposure: Any = None,
    group_by: Any = None,
    cluster: Any = None,
    max_levels: int | None = USUAL_MAX_LEVELS,
    by_position: bool = False,
) -> Sample:
    """Read all that describes the rows of `source`, which is "X", or "images" with no columns."""
    notes = check_misread(source, subject)
    metrics = metrics_of(metrics)
    models = {} if y_pred is None and metrics else models_of(y_pred)
    reading: Any = {"task": task, "positive": positive, "classes": classes, "threshold": threshold}
    if not models:
        _refuse_options_of_predictions({"y_true": y_true, **reading})
    given = dict(models.values()) | arguments_of(metrics)
    given |= {"y_true": y_true, "sample_weight": sample_weight}
    given |= {"exposure": exposure, "group_by": group_by}
    names = cluster_names(cluster, source)
    given |= {"cluster": cluster} if names is None else {}
    rows = line_up(source, subject, given, notes, by_label=not by_position)
    source, parts = rows.source, rows.parts
    check_enough_rows(source.n_rows, subject)

    is_table = subject == "X"
    table = table_of(source, max_levels, [], rows.roles) if is_table else Table(source, {}, {}, [])
    answers = {key: read_answer(parts[argument], argument) for key, (argument, _) in models.items()}
    truth = read_answer(parts["y_true"], "y_true") if "y_true" in parts else None
    notes += table.notes
    notes += [note for answer in (*answers.values(), truth) if answer for note in answer.notes]
    scores = read_metrics(metrics, rows, notes)
    # A row of totals has no prediction, but may well have a total of the scores.
    if total_row(source) and (not answers or any(one.gaps()[-1] for one in answers.values())):
        raise total_row_error(subject)
    may_be_marks = is_table and truth is None and all(one is None for one in reading.values())
    for answer in answers.values() if may_be_marks else ():
        refuse_gaps(answer, ". If it is a score that some rows lack, pass it in metrics=")
    outcomes = Outcomes("regression", [], {}, None)
    if answers:
        outcomes = read_outcomes(answers, truth, notes, name=_outcome_name(parts), **reading)
    if may_be_marks:
        notes += doubts_about_marks(answers.values(), outcomes.classes)
    weights, total_weight, exposures = read_weights(rows, notes)
    if exposures is not None and outcomes.truth is not None and outcomes.task != "multiclass":
        notes += doubts_about_counts(outcomes.truth, exposures, binary=outcomes.task == "binary")
    groups = apart = None
    if "group_by" in parts:
        groups, apart = read_groups(parts["group_by"], max_levels, notes, source.group_counts)
    clusters = given_clusters(names, source, parts.get("cluster"), source.thinning)
    if cluster is None and is_table:
        every = apart or groups
        used, doubtful = find_clusters(
            table, outcomes, scores, weights, every.codes if every else None, source.thinning
        )
        clusters = tuple(one.reading.clustering for one in used)
        notes += cluster_notes(used, doubtful)
    return Sample(
        table,
        outcomes,
        weights,
        groups,
        notes,
        total_weight,
        exposures,
        rows.named,
        apart,
        clusters,
        metrics=scores,
    )


def _refuse_options_of_predictions(options: dict[str, Any]) -> None:
    if given := [f"{name}=" for name, value in options.items() if value is not None]:
        raise TypeError(
            f"with metrics= alone there are no predictions for {' and '.join(given)} to apply "
            "to; leave that out, or pass y_pred too"
        )


def _outcome_name(parts: dict[str, Source]) -> str | None:
    for argument in ("y_true", "y_pred"):
        part = parts.get(argument)
        if part is not None and part.named and len(part.names) == 1:
            return part.names[0]
    return None
