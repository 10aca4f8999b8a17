"""What a match leaves unmatched."""

import math
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.matching.later import Later
from ethik_widget.analysis.matching.margins import score_columns
from ethik_widget.analysis.moments import feature_means
from ethik_widget.analysis.scenario import Scenario, row_weights
from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.rows.picks import some_rows
from ethik_widget.inputs.names import counted, listing
from ethik_widget.messages import Message, in_python, private, say
from ethik_widget.stress.constraints import observed_mean, observed_moments

# A gap is real past this many standard deviations, if it is also so many standard errors.
REAL_GAP, _ERRORS = 0.1, 4
_PAIRED_COLUMNS, _PAIRED_ROWS = 30, 20_000


def balance_table(scenario: Scenario, later: Later) -> pd.DataFrame:
    """Each mean before, under the match and in the later table, in seconds for times; and `sd`."""
    study, weights = scenario._study, row_weights(scenario)
    table = study.table
    asked = {getattr(table.features.get(key), "column", key) for key in scenario.spec}
    unasked = later.time_columns - asked
    targets = {
        f: mean for f, mean in later.means.items() if table.features[f].column not in unasked
    }
    own = zip(table.features, *study.moments, feature_means(table, weights), strict=True)
    rows = [
        (name, mean, value, targets[name], sd) for name, mean, sd, value in own if name in targets
    ]
    for key, values, new in score_columns(study, later):
        mean, sd = observed_moments(values, study.base_weights)
        rows.append(
            (str(key), mean, observed_mean(values, weights), observed_mean(new, later.counts), sd)
        )
    found = pd.DataFrame(rows, columns=["feature", "baseline", "value", "target", "sd"])
    sds = found["sd"].where(found["sd"] > 0)
    found["gap"] = ((found["value"] - found["target"]) / sds).round(9) + 0.0
    # Among those that are met, the ones that had furthest to go come first.
    moves = ((found["target"] - found["baseline"]) / sds).abs().round(9)
    return found.iloc[np.lexsort((-moves, -found["gap"].abs().round(6)))].reset_index(drop=True)


def gap_notes(scenario: Scenario, later: Later) -> list[Message]:
    """The means that are still apart; and with no scores to match, a changed correlation."""
    balance = scenario._balance
    assert balance is not None
    noise = _ERRORS * math.sqrt(1 / later.ess + 1 / scenario.ess)
    real = balance[balance["gap"].abs() > max(REAL_GAP, noise)]
    gaps = [
        f"{name} ({gap:+.2f} sd)" for name, gap in zip(real["feature"], real["gap"], strict=True)
    ]
    which = private(listing(gaps, 4), counted(len(gaps), "feature"))
    notes = (
        [say("unmatched", "a gap is left in the mean of ", which, in_python("; see balance()"))]
        if gaps
        else []
    )
    return notes if later.scores else notes + _correlation_notes(scenario, later)


def _correlation_notes(scenario: Scenario, later: Later) -> list[Message]:
    table = scenario._study.table
    numbers = [f for f in table.features.values() if f.kind == "number" and f.name in scenario.spec]
    if not 2 <= len(numbers) <= _PAIRED_COLUMNS:
        return []
    sides = (
        _some_rows(lambda f: table.values(f.name), numbers, row_weights(scenario)),
        _some_rows(later.values, numbers, later.counts),
    )
    (matched, first), (real, second) = (_correlations(np.array(x), w) for x, w in sides)
    apart = np.triu(np.abs(matched - real), 1)
    apart[~(apart > np.maximum(REAL_GAP, (_ERRORS + 1) * np.sqrt(first + second)))] = 0
    if not apart.any():
        return []
    a, b = np.unravel_index(apart.argmax(), apart.shape)
    gap = (
        f"a gap is left in how {numbers[a].name} and {numbers[b].name} go together: their "
        f"correlation is {real[a, b]:.2f} in X_new and {matched[a, b]:.2f} here"
    )
    return [say("unmatched", gap, in_python(". Pass y_pred to match the scores too"))]


def _some_rows(values: Any, features: list[Any], weights: Any) -> tuple[list[Floats], Floats]:
    return some_rows(map(values, features), weights, _PAIRED_ROWS)


def _correlations(columns: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each pair's weighted correlation where both are known, and a bound on its variance."""
    with np.errstate(all="ignore"):
        shares, known = weights / weights.sum(), np.isfinite(columns).astype(float)
        means, sds = np.transpose([observed_moments(column, shares) for column in columns])
        z = np.nan_to_num((columns - means[:, None]) / sds[:, None])
        mass = (known * shares) @ known.T
        # Of the row's column, on the rows that have the other one.
        mean = (z * shares) @ known.T / mass
        variance = (z**2 * shares) @ known.T / mass - mean**2
        covariance, scale = (z * shares) @ z.T / mass - mean * mean.T, variance * variance.T
        return covariance / np.sqrt(scale), (z * shares) ** 2 @ z.T**2 / mass**2 / scale
