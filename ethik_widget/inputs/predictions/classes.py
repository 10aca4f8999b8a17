"""A classifier's classes: which there are, which column is which, and which one is positive."""

from collections.abc import Callable, Iterable, Mapping, Set
from typing import Any

import numpy as np

from ethik_widget.inputs import limits
from ethik_widget.inputs.names import listing, plain, quoted, text_of
from ethik_widget.inputs.predictions.answers import Answer, class_key
from ethik_widget.inputs.table.levels import level_key
from ethik_widget.messages import Message, advice, say

# One order of the columns rules out another from this likelihood ratio and these standard errors.
_LIKELIHOOD_RATIO = 100
_STANDARD_ERRORS = 3
# A floor on probabilities, so that a few confident mistakes decide nothing.
_LEAST_PROBABILITY = 1e-3
_NAME_THEM = "name the columns with classes=, such as classes=model.classes_"


def checked_classes(classes: Any) -> list[Any]:
    """The classes that the user gave."""
    if isinstance(classes, str | Set | Mapping) or not isinstance(classes, Iterable):
        raise TypeError(f"classes must be a list, such as model.classes_, not {quoted(classes)}")
    labels = [plain(label) for label in classes]
    if len({text_of(label) for label in labels}) != len(labels) or len(labels) < 2:
        raise ValueError(f"classes must be two or more different labels, not {listing(labels)}")
    return labels


def find_classes(
    matrices: list[Answer], labelled: list[Answer], positive: object, notes: list[Message]
) -> list[Any]:
    """The classes, in the order of a matrix's columns if there is one, and else sorted.

    `labelled` is the truth, if any, and then the models that give labels.
    """
    for answer in labelled:
        limits.check_classes(len(answer.labels))
    named = [model for model in matrices if model.column_labels is not None]
    bare = [model for model in matrices if model.column_labels is None]
    if named and not bare:
        return _shared_names(named)
    seen = in_order(_shared_names(named)) if named else _union(labelled)
    if named and (not labelled or len(seen) != bare[0].n_columns):
        return seen
    if bare:
        return _name_columns(bare[0], seen, labelled, notes)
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


def _shared_names(named: list[Answer]) -> list[Any]:
    first, *others = (model.column_labels or [] for model in named)
    for model, labels in zip(named[1:], others, strict=True):
        if set(map(class_key, labels)) != set(map(class_key, first)):
            raise ValueError(
                f"the models disagree on the classes: {named[0].argument} has "
                f"{listing(first, 8)} and {model.argument} has {listing(labels, 8)}; "
                "give their columns the same names"
            )
    return first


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


def _name_columns(
    model: Answer, seen: list[Any], labelled: list[Answer], notes: list[Message]
) -> list[Any]:
    """The classes of columns that have no names.

    They follow a one-hot truth's columns, or else scikit-learn's `classes_`, unless the labels rule
    that out in favour of another order that they suggest.
    """
    count = model.n_columns
    if not labelled:
        return list(range(count))
    labels = labelled[0]
    as_scikit_learn = _scikit_learn_sorter(labels)
    if len(seen) == count:
        classes = seen
    elif declared := _declared(seen, count, labels, model):
        classes = in_order(declared)
    else:
        classes = _numbered(model, seen, labels, as_scikit_learn, notes)
    carried = [classes[at] for at in positions_of(labels.order or [], classes) if at is not None]
    carried = carried if sorted(map(text_of, carried)) == sorted(map(text_of, classes)) else []
    best = usual = carried if carried and labels.one_hot else as_scikit_learn(classes)
    rivals = [carried, as_scikit_learn(classes), in_order(classes), sorted(classes, key=level_key)]
    if all(text_of(label).isdecimal() for label in classes):
        rivals.append(sorted(classes, key=lambda label: int(text_of(label))))
    for rival in rivals:
        if rival and _rules_out(rival, best, model, labels):
            best = rival
    if carried and carried != best and not _rules_out(best, carried, model, labels):
        raise _two_readings(model, best, carried)
    if best != usual:
        notes.append(
            say(
                "caution",
                f"The columns of {model.argument} are read as {listing(best, 8)}, since "
                f"{labels.argument} rules out {listing(usual, 8)}",
                advice(f"; to be sure, {_NAME_THEM}"),
                ".",
            )
        )
    return best


def _scikit_learn_sorter(labels: Answer) -> Callable[[list[Any]], list[Any]]:
    """scikit-learn sorts labels as they are written, so that "10" comes before "2"."""
    if labels.spellings is None:
        return in_order
    written = dict(zip(map(text_of, labels.labels), labels.spellings, strict=True))
    return lambda classes: sorted(classes, key=lambda c: written.get(text_of(c), text_of(c)))


def _declared(seen: list[Any], count: int, *answers: Answer) -> list[Any] | None:
    """The classes that an input lists, if they are as many as the columns."""
    for answer in answers:
        order = answer.order or []
        if len(order) == count and None not in positions_of(seen, order):
            return order
    return None


def _numbered(
    model: Answer,
    seen: list[Any],
    labels: Answer,
    as_scikit_learn: Callable[[list[Any]], list[Any]],
    notes: list[Message],
) -> list[Any]:
    """0, 1, 2…, for labels that lack a class, unless the count may start elsewhere."""
    count, keys = model.n_columns, {class_key(label) for label in seen}
    if not keys <= set(map(str, range(count))):
        unknown_outcome = ". If a label means 'unknown', make it missing" * (len(seen) > count)
        raise ValueError(
            f"{model.argument} has {count} columns, but there are {len(seen)} classes in the "
            f"labels ({listing(seen, 8)}); {_NAME_THEM}{unknown_outcome}"
        )
    from_zero = list(range(count))
    if labels.boolean and count == 2:
        return from_zero
    ours = as_scikit_learn(from_zero)
    if "0" not in keys:
        from_one = as_scikit_learn(list(range(1, count + 1)))
        if not _rules_out(ours, from_one, model, labels):
            raise _two_readings(model, ours, from_one)
    elif len(keys) > 1 and str(count - 1) not in keys:
        from_minus_one = as_scikit_learn(list(range(-1, count - 1)))
        if _rules_out(from_minus_one, ours, model, labels):
            raise _two_readings(model, ours, from_minus_one)
    absent = [label for label in from_zero if str(label) not in keys]
    notes.append(
        say(
            "read",
            f"The columns of {model.argument} are read as the classes 0 to {count - 1}, of which "
            f"{labels.argument} lacks {listing(absent)}",
            advice(f"; if they are others, {_NAME_THEM}"),
            ".",
        )
    )
    return from_zero


def _rules_out(order: list[Any], other: list[Any], model: Answer, labels: Answer) -> bool:
    """Whether the labels are far likelier with the columns in this order than in the other."""
    if order == other:
        return False
    gain = _log_likelihoods(order, model, labels) - _log_likelihoods(other, model, labels)
    chance = _STANDARD_ERRORS * gain.std() * np.sqrt(len(gain))
    return bool(gain.sum() > max(chance, np.log(_LIKELIHOOD_RATIO)))


def _log_likelihoods(order: list[Any], model: Answer, labels: Answer) -> np.ndarray:
    """Of each row's label, given that it is among those that occur: a class may be filtered out."""
    assert model.matrix is not None
    codes, found = labels.coded[0], positions_of(labels.labels, order)
    rows = np.flatnonzero(codes >= 0)
    if None in found:
        return np.zeros(len(rows))
    rows = rows[:: max(len(rows) * len(order) // 2_000_000, 1)]
    scores = np.maximum(model.matrix[np.ix_(rows, np.array(found))], _LEAST_PROBABILITY)
    among = scores.sum(axis=1) if len(found) > 1 else 1.0
    return np.asarray(np.log(scores[np.arange(len(rows)), codes[rows]] / among))


def _two_readings(model: Answer, one: list[Any], other: list[Any]) -> ValueError:
    return ValueError(
        f"the columns of {model.argument} could be the classes {listing(one, 8)} or "
        f"{listing(other, 8)}; {_NAME_THEM}"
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
