"""A scored test set, read and checked as a whole: the one way in for every audit."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.inputs.alignment import Rows
from ethik_widget.inputs.arguments import copy_predictions, named_columns, with_vectors_spread
from ethik_widget.inputs.groups import USUAL_MAX_LEVELS, read_groups
from ethik_widget.inputs.names import checked_names, counted, listing, text_of, unknown
from ethik_widget.inputs.predictions.answers import read_answer
from ethik_widget.inputs.predictions.doubts import doubts_about_counts
from ethik_widget.inputs.predictions.outcomes import Outcomes, read_outcomes
from ethik_widget.inputs.table.columns import CategoricalColumn
from ethik_widget.inputs.table.containers import copy_table
from ethik_widget.inputs.table.reading import check_enough_rows, table_of
from ethik_widget.inputs.table.source import Source
from ethik_widget.inputs.table.table import LazyTable, Table
from ethik_widget.inputs.text.misread import check_misread
from ethik_widget.memo import cached_property
from ethik_widget.messages import Message, private, say, tally
from ethik_widget.solver.arrays import Floats
from ethik_widget.solver.lazy.vectors import on_excerpt


@dataclass(frozen=True, eq=False)
class Sample:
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
    # The columns that `group_by` and `exposure` named, for a later table that has them too.
    named: dict[str, list[str]] = field(default_factory=dict)
    # If some `groups` are pooled: all of them, told apart.
    all_groups: CategoricalColumn | None = None
    # Whether its results go into a shared file, and so must be no single row's value.
    is_shared: bool = False

    @property
    def is_lazy(self) -> bool:
        """Whether its rows stay in Dask's partitions, so that its vectors are `Lazy`."""
        return isinstance(self.table, LazyTable)

    @cached_property
    def excerpt(self) -> "Sample":
        """Of a lazy sample, the rows that the kernel holds, weighted to stand for them all."""
        assert isinstance(self.table, LazyTable)
        outcomes, groups, exposure, given = on_excerpt(
            (self.outcomes, self.groups, self.exposure, self.weights)
        )
        weights = self.table.partitions.stands_for * (1.0 if given is None else given)
        parts = self.table.excerpt, outcomes, _normalised(weights)[0], groups
        apart = on_excerpt(self.all_groups)
        return Sample(*parts, self.notes, self.total_weight, exposure, self.named, apart)


def read_sample(X: Any, y_pred: Any, *, n_jobs: int = 1, **options: Any) -> Sample:
    """Read the arguments of an Audit. The options are those of `sample_of`."""
    return sample_of(copy_table(X, n_jobs=n_jobs), "X", y_pred, **options)


def sample_of(
    source: Source,
    subject: str,
    y_pred: Any,
    *,
    y_true: Any = None,
    task: str | None = None,
    positive: object = None,
    classes: Any = None,
    threshold: object = None,
    sample_weight: Any = None,
    exposure: Any = None,
    group_by: Any = None,
    max_levels: int | None = USUAL_MAX_LEVELS,
    by_position: bool = False,
) -> Sample:
    """Read all that describes the rows of `source`, which is "X", or "images" with no columns."""
    notes = check_misread(source, subject)
    models = models_of(y_pred)
    given = dict(models.values())
    given |= {"y_true": y_true, "sample_weight": sample_weight, "exposure": exposure}
    group_names = _group_names(group_by, source)
    if not group_names:
        given["group_by"] = group_by

    rows = Rows(source, subject, by_label=not by_position)
    parts: dict[str, Source] = {}
    # The argument that each named column of X stands for.
    roles: dict[str, str] = {}
    for argument, data in given.items():
        if argument != "group_by" and (names := named_columns(data, argument, source)):
            # "What if loans were larger?" is a natural stress, so an exposure stays a feature.
            roles |= dict.fromkeys(names if argument != "exposure" else [], argument)
            parts[argument] = with_vectors_spread(source.select(names), argument)
        elif data is not None or argument.startswith("y_pred"):
            part = _copy(data, argument, source.n_rows)
            parts[argument] = replace(rows.matched(part, argument), index=source.index)
    notes += rows.notes
    source, parts = _without_empty_rows(source, parts, notes)
    check_enough_rows(source.n_rows, subject)

    is_table = subject == "X"
    table = table_of(source, max_levels, [], roles) if is_table else Table(source, {}, {}, [])
    answers = {key: read_answer(parts[argument], argument) for key, (argument, _) in models.items()}
    truth = read_answer(parts["y_true"], "y_true") if "y_true" in parts else None
    notes += table.notes
    notes += [note for answer in (*answers.values(), truth) if answer for note in answer.notes]
    outcomes = read_outcomes(
        answers,
        truth,
        notes,
        task=task,
        positive=positive,
        classes=classes,
        threshold=threshold,
        name=_outcome_name(parts),
    )
    weights, total_weight = None, float(source.n_rows)
    if "sample_weight" in parts:
        weights, total_weight = _normalised(_read_amounts(parts, "sample_weight", notes))
    exposures = _read_amounts(parts, "exposure", notes) if "exposure" in parts else None
    if exposures is not None and weights is not None and not exposures[weights > 0].any():
        raise ValueError("exposure is zero on every row that has a sample_weight; mend either")
    if exposures is not None and outcomes.truth is not None and outcomes.task != "multiclass":
        notes += doubts_about_counts(outcomes.truth, exposures, binary=outcomes.task == "binary")
    groups = apart = None
    if group_by is not None:
        columns = source.select(group_names) if group_names else parts["group_by"]
        groups, apart = read_groups(columns, max_levels, notes, source.group_counts)
    named = {"group_by": group_names, "exposure": named_columns(exposure, "exposure", source) or []}
    return Sample(table, outcomes, weights, groups, notes, total_weight, exposures, named, apart)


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


def _copy(data: Any, argument: str, n_rows: int) -> Source:
    if argument.startswith("y_"):
        return copy_predictions(data, argument, n_rows)
    return copy_table(data, argument)


def _without_empty_rows(
    source: Source, parts: dict[str, Source], notes: list[Message]
) -> tuple[Source, dict[str, Source]]:
    """Drop the rows that a file's blank lines leave. Predictions go first: they have no gaps."""
    if not source.arrays:
        return source, parts
    first = next(iter(parts.values()))
    for ranges in (first.ranges, source.ranges):
        # A column that has a range has no gap.
        if ranges and not np.isnan(ranges).all():
            return source, parts
    empty = np.flatnonzero(first.are_empty())
    for part in (*parts.values(), source):
        empty = empty[part.are_empty(empty)]
    if not len(empty):
        return source, parts
    which = f"Left out: {counted(len(empty), 'row')} empty in every column, predictions included"
    notes.append(say("left out", tally(which), private(f" ({listing(source.index[empty])})"), "."))
    kept = np.delete(np.arange(source.n_rows), empty)
    return source.subset(kept), {argument: part.subset(kept) for argument, part in parts.items()}


def _outcome_name(parts: dict[str, Source]) -> str | None:
    for argument in ("y_true", "y_pred"):
        part = parts.get(argument)
        if part is not None and part.named and len(part.names) == 1:
            return part.names[0]
    return None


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


def _normalised(weights: Floats) -> tuple[Floats | None, float]:
    """The weights with a mean of 1, or None if they are all equal; and their sum as given."""
    largest = float(weights.max())
    if weights.min() == largest:
        return None, largest * len(weights)
    weights = weights / largest  # first, since their sum may overflow
    total = largest * float(weights.sum())
    weights /= weights.mean()
    weights.flags.writeable = False
    return weights, total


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
