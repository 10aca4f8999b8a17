"""Which task the predictions are for, what its classes are, and which one is positive."""

from collections.abc import Iterable, Mapping, Set
from typing import Any, Literal

from ethik_widget.inputs import limits
from ethik_widget.inputs.names import listing, plain, quoted, text_of
from ethik_widget.inputs.predictions.answers import MOST_WHOLE_CLASSES, Answer, class_key

Task = Literal["regression", "binary", "multiclass"]
TASKS = ("regression", "binary", "multiclass")
# How far rounding may take a probability past 0 or 1.
SLACK = 1e-6


def is_score(answer: Answer) -> bool:
    """Whether it is one column of probabilities, as opposed to labels."""
    if answer.numbers is None:
        return False
    low, high = answer.span
    return low >= -SLACK and high <= 1 + SLACK and not answer.is_whole


def is_regression(models: list[Answer], truth: Answer | None) -> bool:
    """Infer whether the predictions are quantities. All the models must agree."""
    quantities = [model for model in models if _is_quantity(model, truth)]
    others = [model for model in models if model not in quantities]
    if quantities and others:
        raise ValueError(
            f"the models disagree on the task: {quantities[0].argument} looks like a regression "
            f"({quantities[0].described()}) and {others[0].argument} like a classification "
            f"({others[0].described()}); mend the odd one, or pass task="
        )
    return bool(quantities)


def _is_quantity(model: Answer, truth: Answer | None) -> bool:
    if model.numbers is None or (truth is not None and truth.numbers is None):
        return False
    if truth is not None and not _is_two_classes(truth):
        return not (_is_few_and_whole(model) and _is_few_and_whole(truth))
    # Two true values make classes, whatever the predictions: logits are refused later.
    return truth is None and not (
        is_score(model)
        or _is_two_classes(model)
        or (_is_few_and_whole(model) and len(model.labels) > 2)
    )


def _is_two_classes(answer: Answer) -> bool:
    """Two values, or just one of 0 and 1."""
    return answer.has_at_most(2) and (len(answer.labels) == 2 or answer.labels[0] in (0, 1))


def _is_few_and_whole(answer: Answer) -> bool:
    return answer.is_whole and answer.has_at_most(MOST_WHOLE_CLASSES)


def checked_classes(classes: Any) -> list[Any]:
    """The classes that the user gave."""
    if isinstance(classes, str | Set | Mapping) or not isinstance(classes, Iterable):
        raise TypeError(f"classes must be a list, such as model.classes_, not {quoted(classes)}")
    labels = [plain(label) for label in classes]
    if len({text_of(label) for label in labels}) != len(labels) or len(labels) < 2:
        raise ValueError(f"classes must be two or more different labels, not {listing(labels)}")
    return labels


def find_classes(models: list[Answer], truth: Answer | None, positive: object) -> list[Any]:
    """The classes, in the order of a matrix's columns if there is one, and else sorted."""
    for model in models:
        if model.matrix is None and not is_score(model):
            refuse_non_labels(model, truth)
    hard = [model for model in models if model.matrix is None and not is_score(model)]
    labelled = ([truth] if truth is not None else []) + hard
    for answer in labelled:
        limits.check_classes(len(answer.labels))
    matrices = [model for model in models if model.matrix is not None]
    for model in matrices:
        if model.column_labels is not None:
            return model.column_labels
    seen = _union(labelled)
    if matrices:
        return _name_columns(matrices[0], seen)
    if len(seen) >= 2:
        return seen
    if all(
        class_key(label) in ("0", "1") for label in [*seen, 1 if positive is None else positive]
    ):
        return [False, True] if any(isinstance(label, bool) for label in seen) else [0, 1]
    if positive is not None:
        others = [label for label in seen if class_key(label) != class_key(positive)]
        return [others[0] if others else f"not {text_of(positive)}", plain(positive)]
    raise ValueError(
        f"{labelled[0].argument} holds only the class {listing(seen)}; "
        "name both with classes=[negative, positive]"
    )


def refuse_non_labels(model: Answer, truth: Answer | None) -> None:
    """A classifier's one column is either probabilities or labels. Logits are neither."""
    if model.numbers is None or model.has_at_most(2):
        return
    two_classes = truth is not None and truth.has_at_most(2)
    if model.is_whole and not (two_classes and not model.has_at_most(MOST_WHOLE_CLASSES)):
        return
    raise ValueError(
        f"{model.argument} holds {model.described()}, which are neither probabilities (0 to 1) nor "
        "labels. For logits pass scipy.special.expit(y_pred), for percentages y_pred / 100, "
        "and for quantities task='regression'"
    )


def _union(answers: list[Answer]) -> list[Any]:
    """The sorted labels of all, spelt as in the first that has them."""
    found: dict[Any, Any] = {}
    for answer in answers:
        own = {class_key(label): label for label in answer.labels}
        if found:
            _refuse_strangers(answers[0], answer, found, own)
        new = [label for label in answer.labels if class_key(label) not in found]
        # A category may hold both "a" and "A": they stay two classes.
        for label in new:
            found[class_key(label) if class_key(label) not in found else (label,)] = label
    return in_order(list(found.values()))


def in_order(labels: list[Any]) -> list[Any]:
    """Sorted as scikit-learn sorts classes, or by their text if they are of mixed types."""
    try:
        return sorted(labels)
    except TypeError:
        return sorted(labels, key=text_of)


def _refuse_strangers(
    first: Answer, other: Answer, found: dict[Any, Any], own: dict[Any, Any]
) -> None:
    def bare(keys: Iterable[Any]) -> set[str]:
        return {str(key).strip(".'\" ") for key in keys}

    is_constant_pair = len(found) == len(own) == 1 and found.keys() | own.keys() == {"0", "1"}
    disjoint = not (found.keys() & own.keys() or is_constant_pair)
    if disjoint or bare(found.keys() - own.keys()) & bare(own.keys() - found.keys()):
        raise ValueError(
            f"{first.argument} ({first.described()}) and {other.argument} ({other.described()}) "
            f"{'share no label' if disjoint else 'spell a label in two ways'}; make them the same "
            "(with Series.map, say), or pass task='regression' if they are quantities"
        )
    if first.argument == "y_true" and len(found) == len(own) == 2 and found.keys() != own.keys():
        raise ValueError(
            f"y_true ({first.described()}) and {other.argument} ({other.described()}) have two "
            "labels each, but not the same two; map one pair to the other, or, if there are "
            "three classes, name them with classes="
        )


def _name_columns(model: Answer, seen: list[Any]) -> list[Any]:
    """As in scikit-learn, columns with no names follow the sorted classes."""
    assert model.matrix is not None
    count = model.matrix.shape[1]
    if len(seen) == count:
        return seen
    if {class_key(label) for label in seen} <= {str(position) for position in range(count)}:
        return list(range(count))
    raise ValueError(
        f"{model.argument} has {count} columns, but there are {len(seen)} classes in the labels "
        f"({listing(seen, 8)}); name the columns with classes=, such as classes=model.classes_"
    )


def positions_of(labels: list[Any], classes: list[Any]) -> list[int | None]:
    """Where each label is among the classes: by its exact text first, else however it is spelt."""
    finder = {class_key(label): at for at, label in enumerate(classes)}
    finder |= {text_of(label): at for at, label in enumerate(classes)}
    return [finder.get(text_of(label), finder.get(class_key(label))) for label in labels]


def negative_then_positive(classes: list[Any], positive: object, *, ordered: bool) -> list[Any]:
    """Two classes with the positive one last: the one named, or the last if `ordered` or sorted."""
    if positive is not None:
        [position] = positions_of([positive], classes)
        if position is None:
            raise ValueError(
                f"positive={quoted(positive)} is not a class; the classes are {listing(classes)}"
            )
        return [classes[1 - position], classes[position]]
    return classes if ordered else in_order(classes)
