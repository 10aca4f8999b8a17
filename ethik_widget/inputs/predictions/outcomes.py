"""The task, the classes, every model's predictions and the truth, made to agree."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from ethik_widget.cache import Shared
from ethik_widget.engine.arrays import Floats
from ethik_widget.inputs import limits
from ethik_widget.inputs.arguments import copy_predictions
from ethik_widget.inputs.names import counted, listing, plain, quoted, text_of, unknown
from ethik_widget.inputs.predictions import doubts, tasks
from ethik_widget.inputs.predictions.answers import ONE_OUTPUT, Answer, read_answer
from ethik_widget.inputs.predictions.classes import (
    checked_classes,
    find_classes,
    in_order,
    negative_then_positive,
    positions_of,
)
from ethik_widget.inputs.predictions.probabilities import (
    check_probabilities,
    rows_off_one,
)
from ethik_widget.inputs.predictions.scores import (
    Prediction,
    positions_in,
    read_classification,
    read_quantity,
    read_ranking,
    refuse_gaps,
)
from ethik_widget.inputs.predictions.tasks import Task
from ethik_widget.inputs.table.containers import copy_table
from ethik_widget.messages import Message, advice, private, say, tally

__all__ = ["Outcomes", "Prediction", "read_outcomes"]

DEFAULT_THRESHOLD = 0.5


@dataclass(frozen=True, eq=False)
class Outcomes(Shared):
    """What the models predicted and what happened.

    Two `classes` are [negative, positive]. `truth` is a class position or a value, or NaN.
    An audit of `metrics=` alone has no `models`, and like a regression no classes.
    """

    task: Task
    classes: list[Any]
    models: dict[str | None, Prediction]
    truth: Floats | None
    name: str | None = None
    # The classes in the order of the columns of a matrix that does not name them, if it is known.
    column_order: list[Any] = field(default_factory=list, repr=False)

    @property
    def ranking(self) -> bool:
        """Whether some model's score is a ranking score, and so no probability."""
        return any(model.ranking for model in self.models.values())

    def class_position(self, label: object) -> int:
        """Where a class is in `classes`, from the label or its text."""
        [position] = positions_of([label], self.classes)
        if position is None:
            raise unknown("class", label, map(text_of, self.classes))
        return position

    def with_threshold(self, threshold: object) -> "Outcomes":
        """These outcomes at another cut-off: a number, or a dict by model.

        None is 0.5 for probabilities and no cut-off for a ranking score. A model that a dict leaves
        out keeps its own.
        """
        models = dict(self.models)
        for key, cut in _thresholds(threshold, list(models)).items():
            model = models[key]
            if cut is not None and not model.ranking and not 0 <= cut <= 1:
                raise self._off_scale(key, cut)
            if self.task == "binary" and not model.hard:
                is_default = cut is None and not model.ranking
                models[key] = model.with_threshold(DEFAULT_THRESHOLD if is_default else cut)
        return replace(self, models=models)

    def read_like(self, raw: object, n_rows: int) -> Prediction:
        """What a predict function returned, read as the audited predictions were."""
        argument = "the result of predict"
        answer = read_answer(copy_predictions(raw, argument, n_rows), argument)
        refuse_gaps(answer)
        if self.task != "regression":
            check_probabilities(answer)
        is_ranking = all(model.ranking for model in self.models.values()) or (
            self.ranking and answer.numbers is not None and not answer.is_probability
        )
        read = self._read(answer, is_ranking)
        if self.task != "binary" or read.hard:
            return read
        alike = (
            m.threshold for m in self.models.values() if m.ranking == is_ranking and not m.hard
        )
        return read.with_threshold(next(alike, DEFAULT_THRESHOLD))

    def of_later(self, answers: dict[str | None, Answer], truth: Answer | None) -> "Outcomes":
        """Other rows' predictions and truth, with this task, these classes and these cut-offs."""
        models = {name: self._read_as(self.models[name], one) for name, one in answers.items()}
        if truth is None or truth.gaps().all():
            return replace(self, models=models, truth=None)
        return replace(self, models=models, truth=_truth_values(_as_one_column(truth, []), self))

    def _read_as(self, model: Prediction, answer: Answer) -> Prediction:
        refuse_gaps(answer)
        if self.task == "regression" or model.ranking:
            return self._read(answer, model.ranking).with_threshold(model.threshold)
        check_probabilities(answer)
        if not model.hard and answer.matrix is None:
            is_float = answer.cells.dtype.kind == "f" and self.task == "binary"
            if not (answer.is_probability or (is_float and set(answer.labels) <= {0, 1})):
                raise other_kind_error(f"{answer.argument} holds {answer.described()}", model)
            if not answer.is_probability:
                # A tree's probabilities may all be 0 or 1, and are no labels for that.
                return replace(model, scores=answer.as_numbers("")).with_threshold(model.threshold)
        read = self._read(answer, False)
        if read.hard != model.hard:
            raise other_kind_error(f"{answer.argument} holds probabilities", model)
        return read if model.threshold is None else read.with_threshold(model.threshold)

    def _read(self, answer: Answer, is_ranking: bool) -> Prediction:
        if self.task == "regression":
            return read_quantity(answer)
        if is_ranking:
            return read_ranking(answer)
        binary = self.task == "binary"
        return read_classification(answer, self.classes, self.column_order, binary=binary)

    def _off_scale(self, key: str | None, cut: float) -> ValueError:
        if self.task != "binary":
            return ValueError(
                f"threshold={text_of(cut)} is for a binary task, and this is a {self.task} one; "
                "drop it, or pass a y_true of two classes"
            )
        subject = "y_pred" if key is None else f"y_pred[{key!r}]"
        return ValueError(
            f"threshold must be a number from 0 to 1, not {text_of(cut)}, since {subject} holds "
            + ("labels" if self.models[key].hard else "probabilities")
            + "; for models on different scales, pass a dict by model" * (len(self.models) > 1)
        )


def other_kind_error(later: str, audited: Prediction) -> ValueError:
    kind = "labels" if audited.hard else "ranking scores" if audited.ranking else "probabilities"
    return ValueError(
        f"the later {later}, and the audited predictions are {kind}; "
        "pass the same kind of prediction for both"
    )


def read_outcomes(
    models: dict[str | None, Answer],
    truth: Answer | None,
    notes: list[Message],
    *,
    task: str | None,
    positive: object,
    classes: Any,
    threshold: object,
    name: str | None,
) -> Outcomes:
    """Settle what the options leave open, and add to `notes` what was assumed."""
    if task is not None and not (isinstance(task, str) and task in tasks.TASKS):
        raise ValueError(f"task must be one of {listing(tasks.TASKS)}, not {quoted(task)}")
    asks_for_classes = positive is not None or classes is not None
    if task == "regression" and asks_for_classes:
        raise ValueError("a regression has no classes; drop positive= and classes=, or task=")
    cuts = [cut for cut in _thresholds(threshold, list(models)).values() if cut is not None]
    classes = None if classes is None else checked_classes(classes)
    answers = list(models.values())
    for answer in answers:
        refuse_gaps(answer)
    truth = truth and _as_one_column(truth, notes)

    ranked: list[Answer] = []
    if task != "regression":
        _check_not_a_dict_of_classes(models, truth, notes)
    if task in (None, "binary") and (classes is None or len(classes) == 2):
        # A regression ignores a threshold from 0 to 1, so only another one asks for two classes.
        binary = task == "binary" or bool(classes) or any(not 0 <= cut <= 1 for cut in cuts)
        named = positive is not None
        ranked = [
            a for a in answers if tasks.is_ranking_score(a, truth, binary=binary, named=named)
        ]
    is_open = task is None and not asks_for_classes and not ranked
    if task == "regression" or (is_open and tasks.is_regression(answers, truth)):
        outcomes = Outcomes("regression", [], {}, None, name)
    else:
        unranked = [answer for answer in answers if answer not in ranked]
        order = _column_order(unranked, truth, positive, classes, notes)
        task_asked = "binary" if ranked else task
        found = _classification(order, answers, task_asked, positive, given=classes is not None)
        if all(answer.matrix is None for answer in answers) and order != in_order(order):
            order = []  # a predict function's columns could follow either order
        outcomes = Outcomes(*found, {}, None, name, order)
    outcomes = replace(
        outcomes,
        models={key: outcomes._read(answer, answer in ranked) for key, answer in models.items()},
        truth=None if truth is None else _truth_values(truth, outcomes),
    )
    if isinstance(threshold, Mapping):
        outcomes = outcomes.with_threshold(None)
    outcomes = outcomes.with_threshold(threshold)

    if task is None and outcomes.task == "regression":
        notes.extend(doubts.doubts_about_regression(answers, truth))
    notes.extend(_remarks(outcomes, models))
    is_unused = all(model.threshold is None for model in outcomes.models.values())
    if is_unused and set(cuts) - {DEFAULT_THRESHOLD}:
        fix = "; for a ranking score, pass task='binary'" * (outcomes.task == "regression")
        notes.append(
            say(
                "read",
                private("threshold=", "The cut-off"),
                " is not used, since only a binary task's scores have one",
                advice(fix),
                ".",
            )
        )
    return outcomes


def _remarks(outcomes: Outcomes, answers: dict[str | None, Answer]) -> Iterator[Message]:
    """What was assumed of each model, and what speaks against it."""
    classes, truth = outcomes.classes, outcomes.truth
    for key, model in outcomes.models.items():
        argument = answers[key].argument
        if model.ranking:
            yield say(
                "read",
                argument,
                private(f" ({model.scores.min():.4g} to {model.scores.max():.4g})"),
                " is read as a "
                f"ranking score, not a probability: higher means {quoted(classes[1])}",
                advice(", the class that positive= names"),
                ".",
                advice(" Indicators of decisions need threshold=." * (model.threshold is None)),
            )
            yield from doubts.doubts_about_codes(argument, model.scores)
        yield from doubts.doubts_about(argument, model, truth, classes)
        yield from doubts.doubts_about_threshold(argument, model, classes)
    yield from doubts.doubts_about_classes(classes, list(outcomes.models.values()))
    if not classes and truth is not None:
        yield from doubts.doubts_about_codes("y_true", truth)
        for key, model in outcomes.models.items():
            yield from doubts.doubts_about_codes(answers[key].argument, model.scores)


def _thresholds(threshold: object, models: list[str | None]) -> dict[str | None, float | None]:
    """The threshold of each model that is given one."""
    if not isinstance(threshold, Mapping):
        return dict.fromkeys(models, _checked_threshold(threshold))
    if models == [None]:
        raise ValueError("threshold is a dict, but y_pred is a single model; pass one number")
    cuts: dict[str | None, float | None] = {}
    for key, cut in threshold.items():
        if text_of(key).strip() not in models:
            raise unknown("model for threshold named", key, map(str, models))
        cuts[text_of(key).strip()] = _checked_threshold(cut)
    return cuts


def _checked_threshold(given: object) -> float | None:
    if given is None:
        return None
    cut = plain(given)
    if not isinstance(cut, Real | Decimal) or not math.isfinite(cut):
        raise ValueError(
            f"threshold must be a number on the score's scale, or a dict of them by model, "
            f"not {quoted(given)}"
        )
    return float(cut)


def _check_not_a_dict_of_classes(
    models: dict[str | None, Answer], truth: Answer | None, notes: list[Message]
) -> None:
    """A dict names models. Refuse or note one that holds a single model's scores by class."""
    columns = [m.numbers for m in models.values() if m.numbers is not None and not m.is_whole]
    if len(columns) < max(len(models), 2):
        return
    are_classes = (
        truth is not None
        and truth.has_at_most(len(models))
        and None not in positions_of(truth.labels, list(models))
    )
    sums_to_one = all(model.is_probability for model in models.values())
    sums_to_one = sums_to_one and not rows_off_one(np.column_stack(columns)).any()
    if not (are_classes or sums_to_one):
        return
    sign = "its rows sum to 1" if sums_to_one else "its keys are the classes of y_true"
    message = (
        f"y_pred is a dict, which names models ({listing(models)}), yet {sign}; for one model's "
        "probabilities by class, pass pd.DataFrame(y_pred)"
    )
    if sums_to_one and truth is not None and len(models) > 2:
        raise ValueError(message)
    notes.append(say("caution", f"{message}."))


def _as_one_column(truth: Answer, notes: list[Message]) -> Answer:
    """The truth as labels or values, finite or NaN, and present on some row."""
    if truth.matrix is not None:
        truth = _from_one_hot(truth)
        notes.append(say("read", "y_true: one-hot rows read as the class that each marks."))
    gaps = truth.gaps()
    if gaps.all():
        raise ValueError("y_true is missing on every row; leave it out to audit predictions alone")
    if gaps.any():
        count = tally(f"y_true is missing on {counted(gaps.sum(), 'row')}")
        how = ": they count for the weights, but not for the indicators that need the truth."
        notes.append(say("read", count, how, subject="y_true"))
        if truth.numbers is not None:
            truth = replace(truth, numbers=np.where(gaps, np.nan, truth.numbers))
    return truth


def _from_one_hot(truth: Answer) -> Answer:
    matrix = truth.matrix
    assert matrix is not None
    marks = matrix.sum(axis=1)
    if not (((matrix == 0) | (matrix == 1)).all() and (marks == 1).all()):
        if truth.span[0] >= 0 and not truth.gaps().any() and not rows_off_one(matrix).any():
            raise ValueError(
                f"y_true has {truth.described()}; pass one column of labels or values. "
                "If these are the probabilities, they go in y_pred"
            )
        raise ValueError(
            f"y_true has {truth.described()} that are not one-hot, so they are several outputs "
            f"or labels for each row; {ONE_OUTPUT}"
        )
    labels = np.fromiter(truth.column_labels or range(matrix.shape[1]), dtype=object)
    answer = read_answer(copy_table(labels[matrix.argmax(axis=1)], "y_true"), "y_true")
    return replace(answer, index=truth.index, order=labels.tolist(), one_hot=True)


def _column_order(
    answers: list[Answer],
    truth: Answer | None,
    positive: object,
    classes: list[Any] | None,
    notes: list[Message],
) -> list[Any]:
    for answer in answers:
        check_probabilities(answer)
    if classes is None:
        matrices = [answer for answer in answers if answer.matrix is not None]
        hard = [a for a in answers if a.matrix is None and not a.is_probability]
        for answer in hard:
            tasks.refuse_non_labels(answer)
        classes = find_classes(matrices, [truth, *hard] if truth else hard, positive, notes)
    limits.check_classes(len(classes))
    return classes


def _classification(
    order: list[Any], answers: list[Answer], task: str | None, positive: object, *, given: bool
) -> tuple[Task, list[Any]]:
    if len(order) == 2 and task != "multiclass":
        # classes= names the columns of a matrix; with no matrix its order has one meaning left.
        ordered = given and all(answer.matrix is None for answer in answers)
        return "binary", negative_then_positive(order, positive, ordered=ordered)
    if task == "binary" or positive is not None:
        asked = "task='binary'" if task == "binary" else "positive="
        raise ValueError(
            f"{asked} is for a binary task, but this one has {len(order)} classes "
            f"({listing(order, 8)}); drop it, or reduce the labels to two, as y == label does, and "
            "make a code for unknown missing"
        )
    return "multiclass", order


def _truth_values(truth: Answer, outcomes: Outcomes) -> Floats:
    if outcomes.task == "regression":
        values = truth.as_quantities()
    else:
        positions = positions_in(truth, outcomes.classes)
        values = np.where(positions < 0, np.nan, positions)
    values.flags.writeable = False
    return values
