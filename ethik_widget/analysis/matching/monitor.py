"""Expected against observed, period by period."""

from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.matching.later import Later, read_later
from ethik_widget.analysis.matching.match import NothingToMatch, match
from ethik_widget.analysis.readings import read_solution
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.tables import key_columns
from ethik_widget.indicators.intervals import check_level
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.status import FEWEST_ROWS, STATUSES
from ethik_widget.indicators.terms import actual
from ethik_widget.inputs.limits import check_periods
from ethik_widget.inputs.periods import read_periods
from ethik_widget.inputs.table.containers import copy_table
from ethik_widget.progress import progress
from ethik_widget.solver.arrays import Floats, Ints

EMPTY, NOT_MATCHED = "empty", "unmatched"


def monitor(
    study: Study, X_new: Any, *, by: Any, indicators: Any, freq: Any, band: Any, **given: Any
) -> pd.DataFrame:
    """`given` holds `features`, `y_pred`, and the other arguments of `read_later`."""
    sample, source, features = study.sample, copy_table(X_new, "X_new"), given.pop("features")
    if indicators is None:
        has_truth = sample.outcomes.truth is not None
        indicators = next(n for n in ("accuracy", "rmse", "auc", "mean") if n in study.offered)
        indicators = indicators if has_truth else "mean"
    measures, level = study.measures(indicators), check_level(band)
    for argument, names in sample.named.items():
        if given[argument] is None and names and set(names) <= set(source.names):
            given[argument] = names if argument == "group_by" else names[0]
    if sample.exposure is not None and given["exposure"] is None and given["y_true"] is not None:
        raise ValueError("the audit has an exposure, and X_new none; pass exposure=… for its rows")
    later = read_later(sample, source, **given)
    periods, codes, column = read_periods(source, by, freq)
    check_periods(len(periods))
    if later.sample and later.n_rows < source.n_rows:
        codes = codes[~source.are_empty()]
    # A period's own dates lie beyond the audited ones, and are nothing to match.
    chosen = [f.name for f in study.table.select(features) if f.column != column]
    observed = _Observed(study, later, measures)
    blocks = []
    for code, period in enumerate(progress(periods, len(periods), "periods")):
        rows = np.flatnonzero((codes == code) & (later.counts > 0))
        share = later.counts[rows].sum() / later.n_rows
        total = share * (later.sample.total_weight if later.sample else later.n_rows)
        scale = np.array(
            [total / sample.total_weight if i.summed else 1 for i in measures.indicators]
        )
        block = {"period": [period] * len(scale), "rows": len(rows)}
        block |= key_columns(measures.keys, np.arange(len(scale)))
        expected = _expected(study, later.take(rows), measures, chosen, level)
        numbers = {"baseline": measures.baseline} | {
            n: expected.pop(n) for n in ("value", "low", "high")
        }
        block |= {name: values * scale for name, values in numbers.items()}
        blocks.append(pd.DataFrame(block | {"observed": observed.on(rows, share)} | expected))
    table = pd.concat(blocks, ignore_index=True)
    table.attrs["band"] = level
    return table


def _expected(
    study: Study, period: Later, measures: Measures, features: list[str], level: float | None
) -> dict[str, Any]:
    blank = dict.fromkeys(
        ("value", "low", "high", "ess", "kl"), np.full(len(measures.keys), np.nan)
    )
    if period.n_rows < FEWEST_ROWS:
        return blank | {"status": "few rows" if period.n_rows else EMPTY}
    try:
        scenario = match(study, period, features=features)
    except NothingToMatch:
        return blank | {"status": NOT_MATCHED}
    read = read_solution(measures, scenario._solution, level)
    status = STATUSES[read.status]
    if any(note.kind == "unmatched" for note in scenario._notes):
        status[:] = NOT_MATCHED
    return {name: np.array(getattr(read, name)) for name in blank} | {"status": status}


class _Observed:
    """The same keys on the later rows themselves, for those that they allow."""

    def __init__(self, study: Study, later: Later, measures: Measures) -> None:
        self._later, self._count = later, len(measures.keys)
        self._measures: list[tuple[list[int], Measures]] = []
        if later.sample is None:
            return
        theirs = study.of_sample(later.sample)
        for indicator in dict.fromkeys(measures.indicators):
            lacks_scores = not later.scores and indicator.terms != (actual,)
            lacks_truth = indicator.needs_truth and later.sample.outcomes.truth is None
            lacks_groups = indicator.comparison and later.sample.groups is None
            if not (lacks_scores or lacks_truth or lacks_groups):
                own = theirs.measures(study.asked_as(indicator))
                keys = [key._replace(indicator=indicator.name) for key in own.keys]
                places = [measures.keys.index(k) if k in measures.keys else -1 for k in keys]
                self._measures.append((places, own))

    def on(self, rows: Ints, share: float) -> Floats:
        """`share` is the rows' part of the later table's weight."""
        values, weights = np.full(self._count + 1, np.nan), np.zeros(self._later.n_rows)
        weights[rows] = self._later.counts[rows]
        for places, own in self._measures if len(rows) else ():
            truth, indicator = own.sample.outcomes.truth, own.indicators[0]
            known = np.ones(len(rows), bool) if truth is None else ~np.isnan(truth[rows])
            # A total over some of the outcomes would pass for the whole.
            if not indicator.needs_truth or (known.all() if indicator.summed else known.any()):
                values[places] = own.evaluate(weights / share) * (share if indicator.summed else 1)
        return values[:-1]
