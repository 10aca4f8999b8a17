"""Features compared at equal cost: how far each moves an indicator within a budget of KL."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.chance import Chance
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.summaries import Budget
from ethik_widget.analysis.sweep import Sweeper
from ethik_widget.analysis.tables import key_columns, pick, status_column
from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.engine.summaries.weights import tilt_column
from ethik_widget.indicators.keys import ALL, USUAL_INDICATOR
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.status import OK
from ethik_widget.inputs.limits import check_result_rows
from ethik_widget.inputs.table.table import CategoricalColumn, Feature, Table
from ethik_widget.progress import Checkpoint, no_op

TWIN_CORRELATION = 0.98
_TWIN_ROWS, _ROWS_A_LEVEL = 5000, 5


def check_budget(kl: Any) -> float:
    if isinstance(kl, bool) or not isinstance(kl, Real) or not 0 < float(kl) < math.inf:
        raise ValueError(f"kl is a positive budget, not {kl!r}; 0.1 is a moderate shift")
    return float(kl)


def ranking(
    study: Study,
    indicator: Any = USUAL_INDICATOR,
    *,
    kl: Any = 0.1,
    by: str = "column",
    model: Any = ALL,
    label: Any = ALL,
    group: Any = ALL,
    checkpoint: Checkpoint | None = None,
) -> pd.DataFrame:
    """importance = max |value − baseline| over the two ends, whose status is the larger end's."""
    if by not in ("column", "feature"):
        raise ValueError(f'by is "column" or "feature", not {by!r}')
    budget = check_budget(kl)
    measures = study.measures(indicator, model=model, label=label, group=group)
    check_result_rows(len(study.table.features) * len(measures.keys))
    return Rankings(study, measures, budget, checkpoint).table(list(range(len(measures.keys))), by)


class Rankings:
    """Every feature pushed to its two ends once, for the rankings of any of the measures' keys."""

    def __init__(
        self, study: Study, measures: Measures, kl: float, checkpoint: Checkpoint | None = None
    ) -> None:
        self.measures, self._features = measures, study.table.select(None)
        sweeper = Sweeper(study, measures)
        sweep = partial(sweeper.along, self._features, Budget(kl), checkpoint=checkpoint)
        self._found, _ = study.together(sweep, lambda: measures.baseline)
        self._chance, xi = Chance(measures, checkpoint or no_op), self._found.lone.xi
        factors = _factors(study.held, self._features, xi, self._chance.sampled_rows)
        self._spreads = self._chance.spreads(xi.shape, factors)
        values = (study.held.table.values(feature.name) for feature in self._features)
        self._design_effects = self._chance.design_effects(values)
        self._tests = _tests(study.table, self._features)

    def table(self, keys: list[int], by: str, among: Any = True) -> pd.DataFrame:
        """`ranking` of the keys at these positions; `among` masks the (features, keys) to list."""
        features, ends = self._features, self._found.readings
        named, baseline = [self.measures.keys[k] for k in keys], self.measures.baseline[keys]
        value, status = ends.value[..., keys], ends.status[..., keys]
        levels = self._chance.levels(
            self._found, self._tests, self._spreads[..., keys], keys, self._design_effects
        )
        moves = np.abs(value - baseline)
        importance = np.fmax(moves[:, 0], moves[:, 1])
        status = np.where(moves[:, 0] == importance, status[:, 0], status[:, 1])
        columns = [feature.column for feature in features]
        in_group = np.array([key.group is not None for key in named])
        chance = np.fmax(levels[:, 0], levels[:, 1])
        # The whole sample before any group, what beats chance before the rest, and flags last.
        tiers = 4 * in_group + 2 * ~(importance > chance) + (status != OK)
        which, key = _ranked(importance, tiers, among, columns if by == "column" else None)
        return pd.DataFrame(
            {
                "column": pick(columns, which),
                "feature": pick([feature.name for feature in features], which),
                **key_columns(named, key),
                "importance": importance[which, key],
                "down": value[which, 0, key],
                "up": value[which, 1, key],
                "status": status_column(status[which, key]),
                "chance": chance[which, key],
                "baseline": baseline[key],
            }
        )


def leading(
    study: Study, ranked: pd.DataFrame, beside: Sequence[str], count: int, least: int = 1
) -> list[str]:
    """The features that fill `beside` up to `count`: each the strongest of another column.

    Twins of a feature chosen are passed over. So are columns within chance, unless all are, or
    fewer than `least` features would be left.
    """
    features, chosen = study.table.features, list(beside)
    is_beyond = (ranked["importance"] > ranked["chance"]).to_numpy()
    # Among many rare levels, one always has a large effect, so the rest go by their own noise.
    rest = ranked[~is_beyond]
    rest = rest.iloc[np.argsort(-(rest["importance"] / rest["chance"]).to_numpy(), kind="stable")]
    for rows, most in ((ranked[is_beyond], count), (rest, least if is_beyond.any() else count)):
        for name in rows.drop_duplicates("column")["feature"]:
            if len(chosen) >= most:
                break
            taken = (features[one].column == features[name].column for one in chosen)
            if not (any(taken) or any(_are_twins(study, name, one) for one in chosen)):
                chosen.append(name)
    return chosen[len(beside) :]


def _are_twins(study: Study, first: str, second: str) -> bool:
    """Whether one's column decides the other, as with a code and its label or a change of unit."""
    table = study.held.table
    rows = slice(None, None, -(-table.n_rows // _TWIN_ROWS))
    for name, other in ((first, second), (second, first)):
        values, column = table.values(name, rows), table.columns[table.features[other].column]
        known = ~np.isnan(values)
        if isinstance(column, CategoricalColumn):
            codes = column.codes[rows][known].astype(np.intp) + 1
            counts = np.bincount(codes)
            # Levels of a row or two would decide anything.
            if len(counts) * _ROWS_A_LEVEL > len(codes):
                continue
            fitted = np.bincount(codes, values[known])[codes] / counts[codes]
        else:
            fitted = table.values(other, rows)
            known &= ~np.isnan(fitted)
            fitted = fitted[known]
        with np.errstate(all="ignore"):
            if known.sum() > 2 and abs(np.corrcoef(values[known], fitted)[0, 1]) > TWIN_CORRELATION:
                return True
    return False


def _factors(
    study: Study, features: list[Feature], xi: Floats, rows: Ints
) -> Iterator[tuple[tuple[int, int], Floats]]:
    """What each (feature, end) multiplies the weights of these rows by."""
    for at, feature in enumerate(features):
        if study.sliders.is_ranked(feature):
            values = study.sliders.stressed_values(feature.name)[rows]
        else:
            values = study.table.values(feature.name, rows)
        for end, weights in tilt_column(values, None, xi[at]):
            yield (at, end), weights


def _tests(table: Table, features: list[Feature]) -> int:
    """A share's two ends move the same rows, and so do the two levels of a pair."""
    pairs = sum(len(table.features_of(f.column)) == 2 for f in features if f.kind == "level")
    return sum(1 if feature.unit == "share" else 2 for feature in features) - pairs // 2


def _ranked(
    importance: Floats, tiers: Ints, among: Any, columns: list[str] | None
) -> tuple[Ints, Ints]:
    """(feature, key) pairs by tier, and within one the most important first.

    With `columns`, only the first of each.
    """
    relative = importance / (np.nanmax(importance, initial=0) or 1.0)
    # The two levels of a column tie but for rounding, which must not choose between them.
    order = np.lexsort((-relative.round(9).ravel(), tiers.ravel()))
    order = order[np.broadcast_to(among, importance.shape).ravel()[order]]
    which, key = np.divmod(order, importance.shape[1])
    if columns is not None:
        owners = pd.factorize(np.array(columns, dtype=object))[0]
        pairs = owners[which] * importance.shape[1] + key
        firsts = np.sort(np.unique(pairs, return_index=True)[1])
        which, key = which[firsts], key[firsts]
    return which, key
