"""Notes on readings that are valid, but that the data suggests are not the ones meant."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ethik_widget.engine.arrays import Floats
from ethik_widget.inputs.floats import as_stored
from ethik_widget.inputs.missing_codes import missing_code_remark
from ethik_widget.inputs.names import counted, listing, quoted, text_of
from ethik_widget.inputs.predictions.answers import MOST_WHOLE_CLASSES, Answer
from ethik_widget.inputs.predictions.classes import in_order
from ethik_widget.inputs.predictions.scores import Prediction
from ethik_widget.messages import Message, advice, private, say, tally

# Not "-", "none" or "unknown", which are often real classes.
_SUSPECT_CLASSES = ("?", "na", "n/a", "#n/a", "nan", "<na>", "null")
_SAMPLED_ROWS = 5_000
_STANDARD_ERRORS = 4
_MAKE_MISSING = "make it missing with y_true.replace({}, np.nan)"


def doubts_about_classes(classes: list[Any], models: list[Prediction]) -> Iterator[Message]:
    for label in classes:
        if isinstance(label, str) and label.casefold() in _SUSPECT_CLASSES:
            yield _caution(
                f"{label!r} is read as a class; if it means missing, replace it with None."
            )
    if len(classes) == 3 and all(model.hard for model in models):
        unused = np.flatnonzero(~np.any([model.scores.any(axis=0) for model in models], axis=0))
        if len(unused) == 1 and (code := text_of(classes[unused[0]])).strip("9") in ("-1", "-", ""):
            yield _caution(
                f"y_true holds {code}, which is never predicted, and is read as a third class; "
                f"if it means unknown, {_MAKE_MISSING.format(code)}."
            )


def doubts_about_regression(models: list[Answer], truth: Answer | None) -> Iterator[Message]:
    """Signs that a task inferred to be a regression is a classification."""
    if truth is None or not truth.is_whole:
        return
    sure = "If it is a regression, task='regression' says so."
    if not truth.has_at_most(MOST_WHOLE_CLASSES):
        if all(m.is_whole and np.mean(m.numbers == truth.numbers) > 0.5 for m in models):
            yield _caution(
                "The task is read as a regression, yet most predictions equal y_true exactly; if "
                f"the numbers name classes, pass task='multiclass'. {sure}"
            )
        return
    codes, labels = truth.coded
    others = [label for label in labels if label not in (0, 1)]
    has_codes = len(labels) - len(others) == 2 and len(others) <= 3
    has_codes = has_codes and others != list(range(2, len(labels)))
    mean = np.nanmean(truth.as_quantities())
    is_off_scale = any(not model.span[0] <= mean <= model.span[1] for model in models)
    if len(labels) == 3 or has_codes or (len(labels) > 3 and is_off_scale):
        rarest = labels[np.bincount(codes[codes >= 0]).argmin()]
        code = others[0] if len(labels) - len(others) == 2 else rarest
        yield _caution(
            "The task is read as a regression, since y_true has more than two values",
            private(
                f" ({listing(labels, 8)}). If {code} is a code for unknown, "
                f"{_MAKE_MISSING.format(code)}; if all are classes, pass a column of probabilities "
                f"for each. {sure}",
                ".",
            ),
        )


def doubts_about_marks(models: Iterable[Answer], classes: list[Any]) -> Iterator[Message]:
    """With no truth, a judge's marks from 1 to 10 look like ten classes."""
    if len(classes) > 2 and all(model.is_whole for model in models):
        yield _caution(
            f"y_pred holds whole numbers and there is no y_true, so they are read as "
            f"{len(classes)} classes.",
            advice(
                " If they are scores, such as a judge's marks, pass metrics={'score': …} in its "
                "place; if they are classes, task='multiclass' says so."
            ),
        )


def doubts_about_codes(argument: str, values: Floats) -> Iterator[Message]:
    """A code for "missing" among quantities or ranking scores."""
    fix = _MAKE_MISSING if argument == "y_true" else "drop those rows from every argument"
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    if remark := missing_code_remark(values, low, high, fix):
        yield say("caution", f"{argument}: ", remark, ".", subject=argument)


def doubts_about_threshold(
    argument: str, model: Prediction, classes: list[Any]
) -> Iterator[Message]:
    if model.threshold is None:
        return
    shown, cut = text_of(model.threshold), as_stored(model.threshold, model.float_type)
    low, high = (model.scores.min(), model.scores.max()) if model.ranking else (cut, cut)
    if not low <= cut <= high:
        yield _caution(
            f"The threshold of {argument}, {shown}, lies outside its scores",
            private(f" ({low:.4g} to {high:.4g})"),
            ", so every row gets the same decision; give it on the score's own scale.",
        )
    # scikit-learn gives a tie to its first class, so it agrees if that is the positive one.
    if classes == in_order(classes) and (ties := np.count_nonzero(model.scores == cut)):
        yield say(
            "read",
            tally(f"{argument} equals the threshold, {shown}, in {counted(ties, 'row')}."),
            " A tie counts as positive here",
            advice(
                ", and as negative in scikit-learn's predict; for its rule, pass "
                f"threshold=np.nextafter({text_of(cut)}, np.inf)"
            ),
            ".",
        )


def doubts_about(
    argument: str, model: Prediction, truth: Floats | None, classes: list[Any]
) -> Iterator[Message]:
    """What the truth says against the way one model's predictions were read."""
    if truth is None:
        return
    step = max(len(truth) // _SAMPLED_ROWS, 1)
    rows = step * np.flatnonzero(~np.isnan(truth[::step]))
    if len(rows) < 2:
        return
    scores, known = model.scores[rows], truth[rows]
    if not classes:
        if np.isin(scores, (0, 1)).all() and known.min() >= 0 and known.max() <= 1:
            yield _caution(
                f"{argument} holds 0 and 1, and y_true holds scores: they may be swapped."
            )
    elif model.hard:
        predicted = np.bincount(np.asarray(model.predicted), minlength=len(classes)) > 0
        predicted[truth[~np.isnan(truth)].astype(int)] = False
        if predicted.any():
            labels = [classes[at] for at in np.flatnonzero(predicted)]
            are_grades = len(classes) > 2 and all(text_of(label).isdecimal() for label in labels)
            yield _caution(
                f"{argument} predicts ",
                private(listing(labels), "some classes"),
                ", which y_true never holds.",
                private(
                    (
                        " If it is a grade that ranks the rows, pass task='binary' and a y_true "
                        "of two "
                        f"values, not {listing(classes[int(at)] for at in np.unique(known))}."
                    )
                    * are_grades
                ),
            )
    elif scores.ndim == 1 and _is_reversed(scores, known):
        negative, positive = map(quoted, classes)
        yield _caution(
            f"{argument} is read as the score of {positive}, yet it is higher where y_true is "
            f"{negative}. If it is the score of that class, pass positive={negative}; "
            + (
                "or negate the score."
                if model.ranking
                else "if it has two columns, name them with classes=."
            )
        )
    elif scores.ndim == 2:
        reversed_classes = [
            label for at, label in enumerate(classes) if _is_reversed(scores[:, at], known == at)
        ]
        if reversed_classes:
            yield _caution(
                f"{argument} scores {listing(reversed_classes)} lower where that is the true "
                f"class. If its columns are not {listing(classes)}, name them with classes=."
            )


def doubts_about_counts(outcomes: Floats, exposure: Floats, *, binary: bool) -> Iterator[Message]:
    """Whole numbers over parts of a year are counts, where the indicators need rates."""
    happened = outcomes > 0
    events, lengths = outcomes[happened], exposure[happened]
    if (outcomes < 0).any() or (events % 1).any() or not (lengths % 1).any():
        return
    # A default is 0 or 1 whatever was lent. Only an exposure like a part of a year casts a doubt.
    if not binary or exposure.max() < 2:
        yield say(
            "caution",
            "y_true holds whole numbers beside a fractional exposure, so they are probably counts. "
            "Outcomes and predictions are rates per unit of exposure",
            advice(
                ": pass y_true / exposure"
                + ", with task='regression'" * binary
                + ", and the same for y_pred if it holds expected counts"
            ),
            ".",
            subject="y_true",
        )


def _caution(*parts: str) -> Message:
    return say("caution", *parts)


def _is_reversed(scores: Floats, is_true: np.ndarray) -> bool:
    """Whether the two are negatively correlated, beyond what chance would give."""
    if is_true.min() == is_true.max() or np.ptp(scores) < 1e-100:
        return False
    return bool(np.corrcoef(scores, is_true)[0, 1] * np.sqrt(len(scores)) < -_STANDARD_ERRORS)
