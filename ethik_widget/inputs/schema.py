"""How the audited table was read: learnt once, and applied to every later one."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.engine.rows.vectors import rowwise
from ethik_widget.inference.clusters import Clustering
from ethik_widget.inputs.clusters.argument import named_clusters
from ethik_widget.inputs.groups import every_group
from ethik_widget.inputs.metrics import Metric, Scores, metrics_of, read_metrics
from ethik_widget.inputs.names import counted, listing, unknown
from ethik_widget.inputs.per_row import PerRow, line_up, models_of, read_weights
from ethik_widget.inputs.predictions.answers import read_answer
from ethik_widget.inputs.predictions.outcomes import Outcomes, other_kind_error
from ethik_widget.inputs.sample import Sample
from ethik_widget.inputs.table.columns import CategoricalColumn, Column, NumericColumn
from ethik_widget.inputs.table.encoding import UNSEEN, Encoded, codes_like, encode
from ethik_widget.inputs.table.levels import recode, row_counts, tidy
from ethik_widget.inputs.table.source import Source
from ethik_widget.inputs.table.table import Table
from ethik_widget.inputs.text import dates, numerals
from ethik_widget.inputs.text.misread import check_misread, total_row, total_row_error
from ethik_widget.messages import Message, private, say

_LATER = "X_new"


@dataclass(frozen=True, eq=False)
class Schema:
    """Types, levels and groups; classes and cut-offs; the columns of weights and exposure.

    Its rows are kept too, since they settle how text is read and how floats of two widths compare.
    """

    table: Table
    outcomes: Outcomes
    groups: CategoricalColumn | None
    all_groups: CategoricalColumn | None
    #: For the weights, the exposure and the groups, if they were given: their columns, if any.
    named: dict[str, list[str]]
    #: The columns, or the levels of the index, by which rows belong together.
    cluster: list[str]
    metrics: dict[str, Scores]

    @classmethod
    def of(cls, sample: Sample) -> "Schema":
        held = sample.held
        cluster = [one.reading.name for one in held.clusters]
        groups = held.groups, held.all_groups
        return cls(held.table, held.outcomes, *groups, held.named, cluster, held.metrics)

    @property
    def columns(self) -> dict[str, Column]:
        """Those that give features, and those that would if they varied."""
        return self.table.columns | self.table.unvarying

    def carried_over(self, given: dict[str, Any], names: list[str]) -> dict[str, Any]:
        """`given`, with the audit's columns for each that is None, if they are among `names`."""
        found = dict(given)
        for argument, own in self.named.items():
            if argument in given and given[argument] is None and own and set(own) <= set(names):
                found[argument] = own if argument == "group_by" else own[0]
        return found

    def later_metrics(self, given: Any, names: list[str]) -> dict[str, Metric]:
        """Those that are `given`, and the others whose columns are all among `names`."""
        carried = {
            name: Metric(own.columns)
            for name, own in self.metrics.items()
            if all(own.columns.get(model) in names for model in own.values)
        }
        found = metrics_of(given)
        for name in found.keys() - self.metrics.keys():
            raise unknown("audited metric", name, self.metrics)
        return carried | found

    def line_up(
        self,
        source: Source,
        y_pred: Any,
        given: dict[str, Any],
        notes: list[Message],
        *,
        by_label: bool = True,
    ) -> PerRow:
        """A later table with its arguments, of which `given` has those that are wanted."""
        self._check_misread(source, notes)
        given = self.carried_over(given, source.names if source.named else [])
        if given.get("exposure") is not None and "exposure" not in self.named:
            raise ValueError(
                "X_new has an exposure, and the audit none, so their numbers are in different "
                "units; give the Audit its exposure= too, or leave this one out"
            )
        if given.get("sample_weight") is None and (own := self.named.get("sample_weight")):
            lack = f"X_new has no column {own[0]!r} of weights, so each of its rows counts once"
            notes.append(say("match", lack, subject="sample_weight"))
        models = {} if y_pred is None else models_of(y_pred)
        if models:
            self._check_models(list(models))
        rows = line_up(source, _LATER, dict(models.values()) | given, notes, by_label=by_label)
        if not rows.source.n_rows:
            raise no_rows_error()
        return rows

    def sample(
        self, rows: PerRow, notes: list[Message], metrics: dict[str, Metric] | None = None
    ) -> Sample:
        """The later rows' predictions, truth, weights and groups. It may have no model."""
        parts, answers = rows.parts, {}
        for name in self.outcomes.models:
            argument = "y_pred" if name is None else f"y_pred[{name!r}]"
            if argument in parts:
                answers[name] = read_answer(parts[argument], argument)
        truth = read_answer(parts["y_true"], "y_true") if "y_true" in parts else None
        outcomes = self.outcomes.of_later(answers, truth)
        weights, total_weight, exposure = read_weights(rows, [])
        groups = apart = None
        if self.groups and "group_by" in parts:
            own = every_group(parts["group_by"], None, [], rows.source.group_counts)
            groups, apart = self._regrouped(own, notes)
        table = Table(rows.source, {}, {}, [], rows.roles)
        clusters = self._clusters(rows.source, notes)
        return Sample(
            table,
            outcomes,
            weights,
            groups,
            notes,
            total_weight,
            exposure,
            rows.named,
            apart,
            clusters,
            metrics=self._checked(read_metrics(metrics or {}, rows, [])),
        )

    def adopted(self, sample: Sample) -> Sample:
        """Another audit's sample, with these groups. Its models and classes must be these."""
        ours, theirs = self.outcomes, sample.outcomes
        self._check_models(list(theirs.models))
        self._checked(sample.metrics)
        if (ours.task, ours.classes) != (theirs.task, theirs.classes):
            raise ValueError(
                f"the later predictions are for {_task(theirs)}, and the audited ones for "
                f"{_task(ours)}; give both audits the same task=, classes= and positive="
            )
        for name, model in ours.models.items():
            later = theirs.models[name]
            if later.ranking and not model.ranking:
                raise other_kind_error("scores are not all from 0 to 1", model)
            if later.hard != model.hard:
                kind = "labels" if later.hard else "scores"
                raise other_kind_error(f"predictions are {kind}", model)
        notes: list[Message] = []
        groups = apart = None
        if self.groups and (own := sample.all_groups or sample.groups):
            groups, apart = self._regrouped(own, notes)
        clusters = sample.clusters
        if self.cluster and sample.table.has_all_rows:
            known = {one.reading.name: one for one in clusters}
            lacking = [name for name in self.cluster if name not in known]
            clusters = (
                *clusters,
                *replace(self, cluster=lacking)._clusters(sample.table.source, notes),
            )
        return replace(sample, groups=groups, all_groups=apart, notes=notes, clusters=clusters)

    def _clusters(self, source: Source, notes: list[Message]) -> tuple[Clustering, ...]:
        found = named_clusters(self.cluster, source, source.thinning)
        for name in sorted(set(self.cluster) - {one.reading.name for one in found}):
            lack = f"X_new has no {name!r}, so its clusters are taken to be as large as the audit's"
            notes.append(say("match", lack, subject=name))
        return found

    def encoded(self, source: Source) -> Encoded:
        """Its columns in these units and levels: by name, or by position if either has no names."""
        first, names = self.table.source, source.names
        if not (source.named and first.named):
            if len(names) not in (len(first.names), len(self.table.inputs)):
                raise ValueError(
                    f"X_new has {len(names)} columns and X has {len(first.names)}; "
                    "without names they are matched by position, so pass the same columns"
                )
            names = first.names if len(names) == len(first.names) else self.table.inputs
        if not self.table.columns.keys() & names:
            raise ValueError(
                f"X_new ({listing(names)}) has none of the columns of X "
                f"({listing(self.table.columns)}); give them the same names"
            )
        return encode(replace(source, names=names), first, self.columns)

    def _regrouped(
        self, own: CategoricalColumn, notes: list[Message]
    ) -> tuple[CategoricalColumn, CategoricalColumn | None]:
        """The rows in the audit's groups; and told apart, if some are pooled or in none of them."""
        assert self.groups is not None
        spelt, known = np.array(own.levels, dtype=object), self.all_groups or self.groups
        codes = codes_like(spelt, self.groups, {})
        places = codes_like(spelt, replace(known, merged=[]), {})
        groups = replace(self.groups, codes=rowwise(recode, own.codes, np.maximum(codes, -1)))
        if not (is_new := places == UNSEEN).any() and not self.all_groups:
            return groups, None
        if is_new.any():
            count = row_counts(own.codes, len(spelt))[1:][is_new].sum()
            where = "pooled as (other)" if self.groups.merged else "in no group"
            which = private(f" ({listing(spelt[is_new])})")
            lack = f"group_by: {counted(count, 'row')} of X_new have a group that X lacks"
            notes.append(say("match", lack, which, f", and are {where}", subject="group_by"))
        places[is_new] = len(known.levels) + np.arange(is_new.sum())
        levels = [*known.levels, *spelt[is_new]]
        return groups, CategoricalColumn(own.name, rowwise(recode, own.codes, places), levels)

    def _checked(self, later: dict[str, Scores]) -> dict[str, Scores]:
        for name in sorted(later.keys() & self.metrics.keys()):
            ours, theirs = self.metrics[name], later[name]
            if ours.values.keys() != theirs.values.keys():
                fix = f"a dict with the models {listing(ours.values)}"
                fix = "one score for each row, not a dict" if None in ours.values else fix
                raise ValueError(f"the later {name!r} is not of the audited models; pass {fix}")
            if ours.is_share and not theirs.is_share:
                raise ValueError(
                    f"the audited {name!r} is 0 or 1, and the later one is not; put them on "
                    "one scale"
                )
        return later

    def _check_models(self, names: list[Any]) -> None:
        audited = self.outcomes.models
        if names and not audited:
            raise ValueError("the audit has metrics and no predictions; leave out the later y_pred")
        if set(names) != set(audited):
            fix = "one model's predictions, not a dict"
            if None not in audited:
                fix = f"a dict with the models {listing(map(str, audited))}"
            raise ValueError(f"the later predictions are not of the audited models; pass {fix}")

    def _check_misread(self, source: Source, notes: list[Message]) -> None:
        """Before the arguments are read, whose errors would blame them."""
        if not source.n_rows:
            raise no_rows_error()
        doubts = check_misread(source, _LATER)
        if (word := total_row(source)) and not self._has_level(word):
            raise total_row_error(_LATER)
        if self._starts_with_units(source):
            raise ValueError(
                "the first row of X_new holds units or titles, where X has numbers; drop it, or "
                "read the file with pd.read_csv(…, skiprows=[1])"
            )
        notes += [say("match", "X_new: ", doubt) for doubt in doubts if not word]

    def _has_level(self, word: str) -> bool:
        columns = [*self.columns.values(), self.all_groups or self.groups]
        return word == total_row(self.table.source) or any(
            tidy(word) in (*column.levels, *column.merged)
            for column in columns
            if isinstance(column, CategoricalColumn)
        )

    def _starts_with_units(self, source: Source) -> bool:
        """Whether the first row has no value where X has numbers, and words above some numbers."""
        if not any(array.dtype.kind in "OU" for array in source.arrays):
            return False
        heads = [
            [_kind_of(cell) for cell in np.asarray(array[np.arange(min(source.n_rows, 2))], object)]
            for name, array in zip(source.names, source.arrays, strict=True)
            if isinstance(self.table.columns.get(name), NumericColumn)
        ]
        return ["word", "value"] in heads and all(head[0] != "value" for head in heads)


def no_rows_error() -> ValueError:
    return ValueError("X_new has no rows; pass the table whose population is to be matched")


def _kind_of(cell: Any) -> str:
    if not isinstance(cell, str):
        return "gap" if pd.isna(cell) is True else "value"
    if numerals.is_gap(text := tidy(cell)):
        return "gap"
    return "value" if numerals.is_numeral(text) or dates.is_time(text) else "word"


def _task(outcomes: Outcomes) -> str:
    classes = outcomes.classes
    return f"the classes {listing(map(str, classes))}" if classes else "a regression"
