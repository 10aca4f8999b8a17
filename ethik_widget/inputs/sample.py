"""A scored test set, read and checked as a whole: the one way in for every audit."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ethik_widget.inputs.alignment import Rows
from ethik_widget.inputs.arguments import copy_predictions, named_columns, with_vectors_spread
from ethik_widget.inputs.groups import read_groups
from ethik_widget.inputs.names import checked_names, counted, listing, text_of, unknown
from ethik_widget.inputs.predictions.answers import read_answer
from ethik_widget.inputs.predictions.outcomes import Outcomes, read_outcomes
from ethik_widget.inputs.table.columns import CategoricalColumn
from ethik_widget.inputs.table.containers import copy_table
from ethik_widget.inputs.table.reading import check_enough_rows, table_of
from ethik_widget.inputs.table.source import Source
from ethik_widget.inputs.table.table import Table
from ethik_widget.inputs.text.misread import check_misread
from ethik_widget.solver.arrays import Floats


@dataclass(frozen=True, eq=False)
class Sample:
    """`weights` have mean 1, and are None when they are all equal."""

    table: Table
    outcomes: Outcomes
    weights: Floats | None
    groups: CategoricalColumn | None
    notes: list[str]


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
    group_by: Any = None,
    max_levels: int | None = 30,
    by_position: bool = False,
) -> Sample:
    """Read all that describes the rows of `source`, which is "X", or "images" with no columns."""
    notes = check_misread(source, subject)
    models = _models(y_pred)
    given = dict(models.values()) | {"y_true": y_true, "sample_weight": sample_weight}
    is_name = isinstance(group_by, Hashable) and np.ndim(group_by) == 0  # type: ignore[arg-type]
    is_name = is_name or (isinstance(group_by, tuple) and text_of(group_by) in source.names)
    if not is_name:
        _refuse_several_names(group_by, source)
        given["group_by"] = group_by

    rows = Rows(source, subject, by_label=not by_position)
    parts: dict[str, Source] = {}
    # The argument that each named column of X stands for.
    roles: dict[str, str] = {}
    for argument, data in given.items():
        if argument != "group_by" and (names := named_columns(data, argument, source)):
            roles |= dict.fromkeys(names, argument)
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
    weights = _read_weights(parts["sample_weight"], notes) if "sample_weight" in parts else None
    groups = None
    if group_by is not None:
        name, cells = _group_cells(group_by, source, parts.get("group_by"))
        groups = read_groups(name, cells, max_levels, notes)
    return Sample(table, outcomes, weights, groups, notes)


def _models(y_pred: Any) -> dict[str | None, tuple[str, Any]]:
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
    source: Source, parts: dict[str, Source], notes: list[str]
) -> tuple[Source, dict[str, Source]]:
    """Drop the rows that a file's blank lines leave. Predictions go first: they have no gaps."""
    if not source.arrays:
        return source, parts
    first = next(iter(parts.values()))
    if first.ranges is not None and not np.isnan(first.ranges).any():
        return source, parts
    empty = np.flatnonzero(first.are_empty())
    for part in (*parts.values(), source):
        empty = empty[part.are_empty(empty)]
    if not len(empty):
        return source, parts
    notes.append(
        f"Left out: {counted(len(empty), 'row')} empty in every column, predictions included "
        f"({listing(source.index[empty])})."
    )
    kept = np.delete(np.arange(source.n_rows), empty)
    return source.subset(kept), {argument: part.subset(kept) for argument, part in parts.items()}


def _outcome_name(parts: dict[str, Source]) -> str | None:
    for argument in ("y_true", "y_pred"):
        part = parts.get(argument)
        if part is not None and part.named and len(part.names) == 1:
            return part.names[0]
    return None


def _read_weights(source: Source, notes: list[str]) -> Floats | None:
    answer = read_answer(source, "sample_weight")
    if answer.matrix is not None:
        raise ValueError(f"sample_weight has {answer.described()}; pass one weight for each row")
    notes += answer.notes
    weights = answer.as_numbers("(a weight for each row)")
    for wrong, what in ((~np.isfinite(weights), "missing or infinite"), (weights < 0, "negative")):
        if wrong.any():
            raise ValueError(
                f"sample_weight is {what} in {counted(wrong.sum(), 'row')} (the first: "
                f"{listing(source.index[wrong][:6])}); use 0 for a row that should not count"
            )
    if weights.max() == 0:
        raise ValueError("sample_weight is all zero; give some rows a weight, or leave it out")
    if weights.min() == weights.max():
        return None
    weights = weights / weights.max()  # first, since their sum may overflow
    weights /= weights.mean()
    weights.flags.writeable = False
    return weights


def _refuse_several_names(group_by: Any, source: Source) -> None:
    is_short = isinstance(group_by, list | tuple) and 0 < len(group_by) < source.n_rows
    if is_short and all(isinstance(name, str) and name in source.names for name in group_by):
        raise ValueError(
            f"group_by takes one column's name, not a list ({listing(group_by)}); to cross "
            f"columns, pass group_by=X[{list(group_by)!r}].astype(str).agg(', '.join, axis=1)"
        )


def _group_cells(group_by: Any, source: Source, given: Source | None) -> tuple[str, Any]:
    if given is not None:
        if len(given.arrays) != 1:
            raise ValueError(f"group_by has {len(given.arrays)} columns; pass one")
        return (given.names[0] if given.named else "group"), given.arrays[0]
    name = source.name_of(group_by)
    if name not in source.names:
        raise unknown("column for group_by named", group_by, source.names)
    return name, source.array(name)
