"""Expected against observed, period by period."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.matching.later import Later, read_later
from ethik_widget.analysis.matching.match import NothingToMatch, match
from ethik_widget.analysis.readings import read_solution
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.tables import key_columns
from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.engine.rows.vectors import on_subsample
from ethik_widget.indicators.keys import carried_over
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.status import FEWEST_ROWS, INCOMPLETE, STATUSES
from ethik_widget.indicators.terms import actual
from ethik_widget.inference.intervals import check_level
from ethik_widget.inputs.names import listing
from ethik_widget.inputs.periods import read_periods
from ethik_widget.inputs.sample import Sample
from ethik_widget.inputs.table.containers import copy_table
from ethik_widget.messages import Message, say
from ethik_widget.progress import progress

EMPTY, NOT_MATCHED = "empty", "unmatched"


def monitor(
    study: Study, X_new: Any, *, by: Any, indicators: Any, freq: Any, band: Any, **given: Any
) -> pd.DataFrame:
    """`given` holds `features`, `y_pred`, and the other arguments of `read_later`."""
    sample, source, features = study.sample, copy_table(X_new, "X_new"), given.pop("features")
    if indicators is None:
        indicators = study.yardsticks[0]
    measures, level = study.measures(indicators), check_level(band)
    later = read_later(sample, source, **given)
    notes = list(later.sample.notes)
    if sample.exposure is not None and later.sample.exposure is None:
        lack = "the audit has an exposure, and X_new none"
        if later.sample.outcomes.truth is not None:
            raise ValueError(f"{lack}; pass exposure=… for its rows")
        notes.append(say("match", f"{lack}, so nothing is observed; pass exposure=… for its rows"))
    periods, codes, column = read_periods(source, by, freq, later.kept)
    later = replace(later, known_times=frozenset([column] if column else []))
    observed = _Observed(study, later, measures)
    blocks, said = [], dict[Message, list[Any]]()
    for code, period in enumerate(progress(periods, len(periods), "periods")):
        rows = np.flatnonzero((codes == code) & (later.counts > 0))
        share = later.counts[rows].sum() / later.n_rows
        volume = share * later.sample.total_weight / sample.total_weight
        scale = np.array([volume if one.summed else 1 for one in measures.indicators])
        block = {"period": [period] * len(scale), "rows": len(rows)}
        block |= key_columns(measures.keys, np.arange(len(scale)))
        expected, own_notes = _expected(study, later.take(rows), measures, features, level)
        for note in own_notes:
            said.setdefault(note, []).append(period)
        numbers = {"baseline": measures.baseline} | {
            n: expected.pop(n) for n in ("value", "low", "high")
        }
        block |= {name: values * scale for name, values in numbers.items()}
        blocks.append(pd.DataFrame(block | {"observed": observed.on(rows, share)} | expected))
    table = pd.concat(blocks, ignore_index=True)
    is_incomplete = np.tile(observed.is_incomplete, len(periods)) & (table["status"] == "ok")
    table.loc[is_incomplete, "status"] = STATUSES[INCOMPLETE]
    table.attrs["band"] = level
    table.attrs["notes"] = [*map(str, notes)] + [
        f"{listing(map(str, own))}: " * (len(own) < len(periods)) + note
        for note, own in said.items()
        if note not in notes
    ]
    return table


def _expected(
    study: Study, period: Later, measures: Measures, features: Any, level: float | None
) -> tuple[dict[str, Any], Sequence[Message]]:
    blank = dict.fromkeys(
        ("value", "low", "high", "ess", "kl"), np.full(len(measures.keys), np.nan)
    )
    if period.n_rows < FEWEST_ROWS:
        return blank | {"status": "few rows" if period.n_rows else EMPTY}, []
    try:
        scenario = match(study, period, features=features)
    except NothingToMatch as error:
        return blank | {"status": NOT_MATCHED}, [say("unmatched", str(error))]
    read = read_solution(measures, scenario._solution, level)
    status = STATUSES[read.status]
    if any(note.kind == "unmatched" for note in scenario._notes):
        status[:] = NOT_MATCHED
    numbers = {name: np.array(getattr(read, name)) for name in blank}
    return numbers | {"status": status}, scenario._notes


class _Observed:
    """The same keys on the later rows themselves, for those that they allow."""

    def __init__(self, study: Study, later: Later, measures: Measures) -> None:
        self._later, self._count = later, len(measures.keys)
        self._measures: list[tuple[list[int], Measures]] = []
        #: For each key, whether it is a gap that leaves out a large group that is new.
        self.is_incomplete = np.zeros(self._count, bool)
        sample = later.sample if later.scores else _with_stand_ins(later.sample, study.sample)
        if (sample.exposure is None) != (study.sample.exposure is None):
            return
        theirs = study.of_sample(sample)
        for indicator in dict.fromkeys(measures.indicators):
            lacks_scores = not later.scores and indicator.terms != (actual,)
            if indicator.metric:
                lacks_scores = indicator.metric not in sample.metrics
            lacks_truth = indicator.needs_truth and sample.outcomes.truth is None
            if lacks_scores or lacks_truth or (indicator.of_groups and not sample.groups):
                continue
            places = [
                k
                for k, (key, own) in enumerate(measures.entries)
                if own == indicator and (key.group is None or sample.groups)
            ]
            carried = carried_over(indicator, study.sample, sample)
            found = theirs.measures_at((measures.keys[k], carried) for k in places)
            self._measures.append((places, found))
            if indicator.across_groups:
                self.is_incomplete[places] = bool(found.omissions(0).pooled)

    def on(self, rows: Ints, share: float) -> Floats:
        """`share` is the rows' part of the later table's weight."""
        values, weights = np.full(self._count, np.nan), np.zeros(self._later.n_rows)
        weights[rows] = self._later.counts[rows]
        truth, exposure = self._later.sample.outcomes.truth, self._later.sample.exposure
        # A row with no exposure has no rate, and adds nothing to a total.
        rows = rows if exposure is None else rows[exposure[rows] > 0]
        known = np.ones(len(rows), bool) if truth is None else ~np.isnan(truth[rows])
        for places, own in self._measures if len(rows) else ():
            indicator = own.indicators[0]
            # A total over some of the outcomes would pass for the whole.
            if not indicator.needs_truth or (known.all() if indicator.summed else known.any()):
                values[places] = own.evaluate(weights / share) * (share if indicator.summed else 1)
        return values


def _with_stand_ins(later: Sample, audited: Sample) -> Sample:
    """With some of the audited predictions, since every key is of a model. Nothing reads them."""
    models = {}
    for name, model in on_subsample(audited.outcomes.models).items():
        rows = np.zeros(later.table.n_rows, np.intp)
        decisions = None if model.predicted is None else model.predicted[rows]
        models[name] = replace(model, scores=model.scores[rows], predicted=decisions)
    return replace(later, outcomes=replace(later.outcomes, models=models))
