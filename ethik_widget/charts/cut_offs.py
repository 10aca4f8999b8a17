"""The cut-off in words, for whatever shows a number that depends on it."""

from typing import Any

import pandas as pd

from ethik_widget.analysis.study import Study
from ethik_widget.charts.verdicts import exact
from ethik_widget.inputs.predictions.outcomes import DEFAULT_THRESHOLD
from ethik_widget.stress import formats


def cut_off_text(study: Study, model: Any = None) -> str:
    """That of the `model`, or of all: "0.3", or "0.3 for a, 0.5 for b". Empty if there is none."""
    cuts = _cut_offs(study)
    cuts = {model: cuts[model]} if model in cuts else cuts
    texts = {name: "none" if cut is None else exact(cut, "number") for name, cut in cuts.items()}
    if len(set(texts.values())) > 1:
        return ", ".join(f"{text} for {formats.shorten(str(name))}" for name, text in texts.items())
    return "" if set(cuts.values()) <= {None} else next(iter(texts.values()))


def cut_off_words(study: Study, model: Any = None) -> str:
    return (text := cut_off_text(study, model)) and f"cut-off {text}"


def with_cut_off(table: pd.DataFrame, study: Study) -> pd.DataFrame:
    """With a last column `cut_off`, unless every model has the usual one."""
    cuts = _cut_offs(study)
    if set(cuts.values()) <= {None, DEFAULT_THRESHOLD}:
        return table
    is_by_model = len(cuts) > 1 and list(table.columns).count("model") == 1
    cells: Any = table["model"].map(cuts) if is_by_model else cut_off_text(study)
    table = table.copy()
    table.insert(table.shape[1], "cut_off", cuts.get(None, cells), allow_duplicates=True)
    return table


def _cut_offs(study: Study) -> dict[Any, float | None]:
    return {name: model.threshold for name, model in study.sample.outcomes.models.items()}
