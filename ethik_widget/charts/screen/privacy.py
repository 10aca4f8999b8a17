"""What a page withholds: an average over very few rows is as good as those rows."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ethik_widget.analysis.scenario import Scenario
from ethik_widget.analysis.study import Study
from ethik_widget.inputs.names import text_of
from ethik_widget.solver.arrays import Mask
from ethik_widget.stress.specs import Spec, asks_of

FEWEST_ROWS = 5
# Past this, one or two rows carry a stress, and their values can be read off what else moves.
LARGEST_LEVERAGE = 0.45

WITHHELD = "withheld"
NOT_SAVED = "not saved"
WORDS = {
    WITHHELD: "Withheld from this page: it rests on so few rows that it would reveal them.",
    NOT_SAVED: "Not in this page: this indicator was only saved for the first cards.",
}


def too_few(rows: Any) -> Mask:
    """Of counts, or effective counts. None at all reveals nothing."""
    rows = np.asarray(rows)
    return np.asarray((rows > 0) & (rows < FEWEST_ROWS * (1 - 1e-9)))


def reveals_rows(ess: Any, leverage: Any) -> Mask:
    return too_few(ess) | (np.asarray(leverage) > LARGEST_LEVERAGE)


def scenario_reveals_rows(scenario: Scenario) -> bool:
    fit = scenario._solution.fit
    leans = fit.is_stressed and fit.leverage_bound > LARGEST_LEVERAGE
    return bool(reveals_rows(scenario.ess, fit.leverages.max() if leans else 0.0))


def check_enough_rows(study: Study) -> None:
    weights = study.base_weights
    if too_few(weights.sum() ** 2 / (weights @ weights)):
        raise ValueError(
            f"a page holds only averages over at least {FEWEST_ROWS} rows, and this audit has the "
            "equivalent of fewer; save a figure instead, as .svg or .png"
        )


def is_rare(study: Study, feature: str) -> bool:
    """A level of a few rows, whose very name may say who they are."""
    if study.table.features[feature].unit != "share":
        return False
    members = (study.table.values(feature) == 1) & (study.base_weights > 0)
    return bool(too_few(members.sum()))


def names_any(spec: Spec, features: Collection[str]) -> bool:
    """Whether a stress names one of these features, as a key or as a level among shares."""
    named = {part for key in spec for part in (key if isinstance(key, tuple) else [key])}
    for key, entry in spec.items():
        for ask in asks_of(key, entry):
            named |= {f"{key}={text_of(level)}" for level in getattr(ask, "shares", ())}
    return not named.isdisjoint(features)


def without_notes(notes: Sequence[str]) -> list[str]:
    """The audit's notes may quote cells, so the page only says that there are some."""
    count = len(notes)
    return [f"The notebook has {count} note{'s' * (count > 1)} on how the data were read."] * (
        count > 0
    )
