"""Notes on readings that are valid, but that the data suggests are not the ones meant."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ethik_widget.inputs.names import listing, quoted
from ethik_widget.inputs.predictions.scores import Prediction
from ethik_widget.solver.arrays import Floats

# Not "-", "none" or "unknown", which are often real classes.
_SUSPECT_CLASSES = ("?", "na", "n/a", "#n/a", "nan", "<na>", "null")
_SAMPLED_ROWS = 5_000
_STANDARD_ERRORS = 4


def doubts_about_classes(classes: list[Any]) -> Iterator[str]:
    for label in classes:
        if isinstance(label, str) and label.casefold() in _SUSPECT_CLASSES:
            yield f"{label!r} is read as a class; if it means missing, replace it with None."


def doubts_about(
    argument: str, model: Prediction, truth: Floats | None, classes: list[Any]
) -> Iterator[str]:
    """What the truth says against the way one model's predictions were read."""
    if truth is None:
        return
    step = max(len(truth) // _SAMPLED_ROWS, 1)
    rows = step * np.flatnonzero(~np.isnan(truth[::step]))
    if len(rows) < 2:
        return
    scores, known = model.scores[rows], truth[rows]
    if model.predicted is None:
        if np.isin(scores, (0, 1)).all() and known.min() >= 0 and known.max() <= 1:
            yield f"{argument} holds 0 and 1, and y_true holds scores: they may be swapped."
    elif model.hard:
        predicted = np.bincount(model.predicted, minlength=len(classes)) > 0
        predicted[truth[~np.isnan(truth)].astype(int)] = False
        if predicted.any():
            labels = listing(classes[at] for at in np.flatnonzero(predicted))
            yield f"{argument} predicts {labels}, which y_true never holds."
    elif scores.ndim == 1 and _is_reversed(scores, known):
        negative, positive = map(quoted, classes)
        yield (
            f"{argument} is read as the score of {positive}, yet it is higher where y_true is "
            f"{negative}. If it is the score of that class, pass positive={negative}; "
            "if it has two columns, name them with classes=."
        )
    elif scores.ndim == 2:
        reversed_classes = [
            label for at, label in enumerate(classes) if _is_reversed(scores[:, at], known == at)
        ]
        if reversed_classes:
            yield (
                f"{argument} scores {listing(reversed_classes)} lower where that is the true "
                f"class. If its columns are not {listing(classes)}, name them with classes=."
            )


def _is_reversed(scores: Floats, is_true: np.ndarray) -> bool:
    """Whether the two are negatively correlated, beyond what chance would give."""
    if is_true.min() == is_true.max() or np.ptp(scores) < 1e-100:
        return False
    return bool(np.corrcoef(scores, is_true)[0, 1] * np.sqrt(len(scores)) < -_STANDARD_ERRORS)
