"""Specs, and the asks that they are made of. Importing an ask's module registers it."""

from ethik_widget.stress.specs.ask import Ask, Spec
from ethik_widget.stress.specs.means import Mean, Position, Tau, asks_of, check_tau, is_position
from ethik_widget.stress.specs.shares import Quantile, Shares
from ethik_widget.stress.specs.spreads import Correlation, Sd
from ethik_widget.stress.subjects import PREDICTION, PredictionKey

__all__ = [
    "PREDICTION",
    "Ask",
    "Correlation",
    "Mean",
    "Position",
    "PredictionKey",
    "Quantile",
    "Sd",
    "Shares",
    "Spec",
    "Tau",
    "asks_of",
    "check_tau",
    "is_position",
]
