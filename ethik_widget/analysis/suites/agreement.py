"""How the predictions were read when a suite's limits were agreed, against how they are now."""

from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

from ethik_widget.inputs.names import listing, quoted, text_of
from ethik_widget.inputs.predictions.classes import positions_of
from ethik_widget.inputs.predictions.outcomes import Outcomes
from ethik_widget.messages import Message, in_python, private, say

AGREED = ("threshold", "positive", "classes")


def agreed_on(outcomes: Outcomes) -> dict[str, Any]:
    """The keywords of a `Suite` that record how these are read."""
    cuts = {name: m.threshold for name, m in outcomes.models.items() if m.threshold is not None}
    is_shared = len(cuts) == len(outcomes.models) and len(set(cuts.values())) == 1
    return {
        "threshold": next(iter(cuts.values())) if is_shared else cuts or None,
        "positive": outcomes.classes[1] if outcomes.task == "binary" else None,
        "classes": list(outcomes.classes) or None,
    }


def checked_threshold(threshold: Any) -> Any:
    def number(cut: Any) -> float:
        if isinstance(cut, bool) or not isinstance(cut, Real) or not abs(float(cut)) < float("inf"):
            raise TypeError(
                f"threshold is a number, or a dict of those by model; not {quoted(cut)}"
            )
        return float(cut)

    if isinstance(threshold, Mapping):
        return {text_of(name): number(cut) for name, cut in threshold.items()}
    return None if threshold is None else number(threshold)


def disagreements(suite: Any, outcomes: Outcomes) -> dict[str, Message]:
    """By the suite's keyword, why these predictions are not read as its limits expect."""
    return {part: say("caution", *words, subject=part) for part, *words in _found(suite, outcomes)}


def _found(suite: Any, outcomes: Outcomes) -> Iterator[tuple[str, ...]]:
    classes, agreed = outcomes.classes, "the limits were agreed "
    if suite.classes is not None:
        places = positions_of(suite.classes, classes) if classes else [None] * len(suite.classes)
        absent = [one for one, place in zip(suite.classes, places, strict=True) if place is None]
        new = [one for place, one in enumerate(classes) if place not in places]
        changes = [
            say("part", verb, private(listing(own, 8), f"{len(own):,}"))
            for verb, own in (("lack ", absent), ("add ", new))
            if own
        ]
        if changes:
            fix = in_python("; give the audit the suite's classes=", "")
            both = changes if len(changes) == 1 else [changes[0], " and ", changes[1]]
            yield (
                "classes",
                agreed,
                f"for {len(suite.classes):,} classes, and these data ",
                *both,
                fix,
            )
    if suite.positive is not None and not (
        outcomes.task == "binary" and positions_of([suite.positive], classes) == [1]
    ):
        now = f"“{text_of(classes[1])}”" if outcomes.task == "binary" else "none"
        words = f"with “{text_of(suite.positive)}” as the positive class, and this audit has {now}"
        yield "positive", agreed, words, in_python("; give it the suite's positive=", "")
    for name, model in outcomes.models.items() if suite.threshold is not None else ():
        is_by_model = isinstance(suite.threshold, Mapping)
        cut = suite.threshold.get(name, model.threshold) if is_by_model else suite.threshold
        if cut != model.threshold and not model.hard:
            now = "none" if model.threshold is None else f"{model.threshold:.12g}"
            whose = f" for {name}" * is_by_model
            words = f"at a cut-off of {cut:.12g}{whose}, and this audit has {now}"
            yield "threshold", agreed, words, in_python("; give it the suite's threshold=", "")
            return
