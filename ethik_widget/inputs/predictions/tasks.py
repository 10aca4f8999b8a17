"""Which task the predictions are for, and which of them are ranking scores."""

from dataclasses import replace
from typing import Literal

import numpy as np

from ethik_widget.inputs.predictions.answers import MOST_WHOLE_CLASSES, Answer, class_key

Task = Literal["regression", "binary", "multiclass"]
TASKS = ("regression", "binary", "multiclass")
# Two of these are another coding of the labels, and not a score with two values.
_LABEL_CODES = {"-1", "0", "1", "2"}


def is_ranking_score(model: Answer, truth: Answer | None, *, binary: bool, named: bool) -> bool:
    """Whether one column of numbers ranks the rows of a binary task, and is no probability.

    `binary` says that the options ask for such a task, and `named` that they name a positive class.
    """
    if model.words is not None and all(level.isdecimal() for level in model.words.levels):
        model = replace(model, words=None, numbers=model.as_numbers("(scores)"))
    if model.numbers is None or model.is_probability:
        return False
    if truth is None:
        if model.has_at_most(2):
            return False
        return binary or (named and not _is_few_and_whole(model))
    if not (_is_two_classes(truth) or ((binary or named) and truth.has_at_most(2))):
        return False
    if model.has_at_most(2):
        own = set(map(class_key, model.labels))
        return not (own <= _LABEL_CODES or own & set(map(class_key, truth.labels)))
    return binary or named or not (_is_few_and_whole(model) and _names_the_truth(model, truth))


def _names_the_truth(model: Answer, truth: Answer) -> bool:
    """Whether each true class is mostly predicted as itself, as by a model with more classes."""
    (said, own), (true, labels) = model.coded, truth.coded
    code_of = {class_key(label): code for code, label in enumerate(own)}
    return all(
        np.mean(said[true == code] == code_of.get(class_key(label), -1)) > 0.5
        for code, label in enumerate(labels)
    )


def is_regression(models: list[Answer], truth: Answer | None) -> bool:
    """Infer whether the predictions are quantities. All the models must agree."""
    quantities = [model for model in models if _is_quantity(model, truth)]
    others = [model for model in models if model not in quantities]
    if quantities and others:
        raise ValueError(
            f"the models disagree on the task: {quantities[0].argument} looks like a regression "
            f"({quantities[0].described()}) and {others[0].argument} like a classification "
            f"({others[0].described()}); mend the odd one, or pass task= (task='binary' for "
            "ranking scores)"
        )
    return bool(quantities)


def _is_quantity(model: Answer, truth: Answer | None) -> bool:
    if model.numbers is None or (truth is not None and truth.numbers is None):
        return False
    if truth is not None and not _is_two_classes(truth):
        return not (_is_few_and_whole(model) and _is_few_and_whole(truth))
    return truth is None and not (
        model.is_probability
        or _is_two_classes(model)
        or (_is_few_and_whole(model) and len(model.labels) > 2)
    )


def _is_two_classes(answer: Answer) -> bool:
    """Two values, or just one that is a word, 0 or 1."""
    if not answer.has_at_most(2):
        return False
    return len(answer.labels) == 2 or answer.words is not None or answer.labels[0] in (0, 1)


def _is_few_and_whole(answer: Answer) -> bool:
    return answer.is_whole and answer.has_at_most(MOST_WHOLE_CLASSES)


def refuse_non_labels(model: Answer) -> None:
    """Refuse a column that must hold labels, but holds fractions."""
    if model.numbers is None or model.has_at_most(2) or model.is_whole:
        return
    raise ValueError(
        f"{model.argument} holds {model.described()}, which are neither probabilities (0 to 1) nor "
        "labels. A ranking score needs a y_true of two classes, and quantities need "
        "task='regression'. For the probabilities of logits pass scipy.special.expit(y_pred), "
        "and of percentages y_pred / 100"
    )
