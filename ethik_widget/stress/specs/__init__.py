"""Specs, and the asks that they are made of. Importing an ask's module registers it."""

# ruff: noqa: F401
from ethik_widget.stress.specs.ask import Spec
from ethik_widget.stress.specs.means import Mean, Plus, Times, asks_of, check_tau, is_position
from ethik_widget.stress.specs.shares import Quantile, Shares
from ethik_widget.stress.specs.spreads import Correlation, Sd
from ethik_widget.stress.subjects import OUTCOME, PREDICTION, Key, OutcomeKey, PredictionKey
