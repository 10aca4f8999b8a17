"""Which indicators a sample offers, and for which models, classes and groups."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ethik_widget.indicators.catalog import CATALOG
from ethik_widget.indicators.custom import custom_indicator
from ethik_widget.indicators.indicator import Indicator
from ethik_widget.inputs.names import text_of, unknown
from ethik_widget.inputs.sample import Sample


class Key(NamedTuple):
    """What one value is of; a part that does not apply is None."""

    model: str | None
    label: Any
    group: str | None
    indicator: str


class Everything:
    """The selector that keeps every model, class or group."""


ALL: Any = Everything()


def available_indicators(sample: Sample) -> list[str]:
    return [name for name, indicator in CATALOG.items() if not _obstacle(sample, indicator)]


def find_indicator(sample: Sample, asked: Any) -> Indicator:
    if isinstance(asked, Indicator):
        return asked
    if callable(asked):
        return custom_indicator(asked, sample.outcomes.truth is not None)
    if not isinstance(asked, str):
        raise TypeError(
            "an indicator is a name or a function f(y_true, y_pred, sample_weight=…), "
            f"not {asked!r}; the names are {', '.join(available_indicators(sample))}"
        )
    if asked not in CATALOG:
        raise unknown("indicator", asked, available_indicators(sample))
    if obstacle := _obstacle(sample, CATALOG[asked]):
        raise ValueError(f"the indicator {asked!r} {obstacle}")
    return CATALOG[asked].adapted(sample.outcomes)


def _obstacle(sample: Sample, indicator: Indicator) -> str | None:
    outcomes = sample.outcomes
    if outcomes.task not in indicator.tasks:
        fitting = (name for name, other in CATALOG.items() if outcomes.task in other.tasks)
        return (
            f"does not apply to a {outcomes.task} task; choose among {', '.join(fitting)}, "
            "or pass task=… if the task was misread"
        )
    lacking = []
    if indicator.needs_truth and outcomes.truth is None:
        lacking.append("the true outcomes: pass y_true=…")
    if indicator.across_groups and sample.groups is None:
        lacking.append("groups to compare: pass group_by=…, a column's name or an array")
    if indicator.needs_scores and any(model.hard for model in outcomes.models.values()):
        lacking.append("probabilities, not hard labels: pass the output of predict_proba")
    return "needs " + "; and ".join(lacking) if lacking else None


def keys_of(
    sample: Sample, indicator: Indicator, *, model: Any = ALL, label: Any = ALL, group: Any = ALL
) -> list[Key]:
    """The indicator's keys. None selects every model or class, but the whole sample as group.

    A class or a group is ignored by an indicator that has none.
    """
    models = list(sample.outcomes.models)
    if model is not ALL and model is not None:
        models = [_named("model", model, models, "pass y_pred as a dict of models")]

    labels: list[Any] = [None]
    if sample.outcomes.task == "multiclass" and indicator.per_class:
        labels = sample.outcomes.classes
        if label is not ALL and label is not None:
            labels = [labels[sample.outcomes.class_position(label)]]

    groups: list[str | None] = [None]
    if not indicator.across_groups and group is not None:
        levels = sample.groups.levels if sample.groups else []
        chosen = group is not ALL
        groups = [_named("group", group, levels, "pass group_by=…")] if chosen else [None, *levels]

    return [Key(m, c, g, indicator.name) for m in models for c in labels for g in groups]


def single_key(sample: Sample, indicator: Indicator, *, model: Any, label: Any, group: Any) -> Key:
    """The one key that these choices leave, with an error if they leave several or none."""
    keys = keys_of(sample, indicator, model=model, label=label, group=group)
    for part in ("model", "label"):
        choices = list(dict.fromkeys(getattr(key, part) for key in keys))
        if len(choices) > 1:
            raise ValueError(
                f"{indicator.name!r} has one value per {part}; "
                f"pass {part}=, one of {', '.join(map(repr, choices))}"
            )
    (key,) = keys
    if group is not None and key.group is None:
        raise ValueError(f"{indicator.name!r} compares all the groups; leave out group=")
    if label is not None and key.label is None and not _is_positive(sample, label):
        raise ValueError(
            f"{indicator.name!r} has no value for the class {label!r} in this "
            f"{sample.outcomes.task} audit; leave out label="
        )
    return key


def _is_positive(sample: Sample, label: Any) -> bool:
    return sample.outcomes.task == "binary" and sample.outcomes.class_position(label) == 1


def _named(kind: str, asked: Any, names: Iterable[str | None], fix: str) -> str:
    known = [name for name in names if name is not None]
    if not known:
        raise KeyError(f"no {kind} {asked!r}: this audit has no {kind}s by name; {fix}")
    if text_of(asked) not in known:
        raise unknown(kind, asked, known)
    return text_of(asked)
