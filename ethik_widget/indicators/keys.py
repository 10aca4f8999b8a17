"""Which indicators a sample offers, and for which models, classes and groups."""

import difflib
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from ethik_widget.engine.rows.vectors import on_subsample
from ethik_widget.indicators import custom
from ethik_widget.indicators.catalog import CATALOG, catalog_for, of_metric
from ethik_widget.indicators.indicator import Indicator, IndicatorSpec
from ethik_widget.indicators.terms import ModelRows
from ethik_widget.inputs.names import UnknownName, text_of, unknown
from ethik_widget.inputs.predictions.scores import Prediction
from ethik_widget.inputs.sample import Sample
from ethik_widget.messages import Message, advice, joined, private, say


class Key(NamedTuple):
    """What one value is of; a part that does not apply is None."""

    model: str | None
    label: Any
    group: str | None
    indicator: str


class Everything:
    """The selector that keeps every model, class or group."""


ALL: Any = Everything()


class _Unasked(str):
    """A default, which can be told from the same name when the user passes it."""


USUAL_INDICATOR: str = _Unasked("mean")


def available_indicators(sample: Sample) -> list[str]:
    """The built-in ones that apply."""
    return [
        name for name, one in catalog_for(sample.outcomes).items() if not _obstacle(sample, one)
    ]


def plainest(sample: Sample) -> str:
    """An indicator that every row bears on: the mean prediction, or else the first metric."""
    return "mean" if sample.outcomes.models else next(iter(sample.metrics))


def check_metric_names(sample: Sample) -> None:
    for name in sample.metrics.keys() & CATALOG.keys():
        if name in available_indicators(sample):
            raise ValueError(
                f"the predictions have an indicator {name!r} already; give that metric another name"
            )


def find_indicator(sample: Sample, asked: Any) -> Indicator:
    """The indicator that a name, a function or a recipe stands for on this sample."""
    if isinstance(asked, Indicator):
        return asked
    if callable(asked) or isinstance(asked, custom.Indicator):
        function = getattr(asked, "f", asked)
        sample.table.require_rows(f"the function {getattr(function, '__name__', function)}")
    if callable(asked):
        asked = custom.from_function(asked, sample.outcomes)
    found = asked._define(sample) if isinstance(asked, IndicatorSpec) else _by_name(asked, sample)
    if obstacle := _obstacle(sample, found):
        raise ValueError(say("refusal", private(f"the indicator {found.name!r}", "it"), obstacle))
    return found.adapted(sample.outcomes)


def carried_over(indicator: Indicator, audited: Sample, later: Sample) -> Indicator:
    """An audit's indicator on a later sample. A gap compares the same groups there."""
    if obstacle := _obstacle(later, indicator):
        raise ValueError(f"on the later rows, the indicator {indicator.name!r}{obstacle}")
    if not indicator.against_baseline:
        return custom.on_rows_of(indicator, later)
    side = indicator.side and replace(indicator.side, audited=audited)
    return replace(indicator, side=side, audited=audited)


def check_name(name: Any, choices: Iterable[str] = CATALOG) -> None:
    if not (isinstance(name, str) and name.strip()):
        raise TypeError(
            "an indicator is a name or a function f(y_true, y_pred, sample_weight=…), "
            f"not {name!r}; the names are {', '.join(choices)}"
        )


def _by_name(name: Any, sample: Sample) -> Indicator:
    name = plainest(sample) if name is USUAL_INDICATOR else name
    if isinstance(name, str) and name in sample.metrics:
        return of_metric(name, sample.metrics[name])
    if isinstance(name, str) and name in CATALOG:
        return catalog_for(sample.outcomes)[name]
    check_name(name, choices := [*available_indicators(sample), *sample.metrics])
    # One letter can make another indicator, so only a slip in a long name gets a suggestion.
    known = {one.casefold(): one for one in [*CATALOG, *sample.metrics]}
    near = difflib.get_close_matches(name.casefold(), known, n=1, cutoff=0.92)
    hint = f"did you mean {known[near[0]]!r}? The" if near else "the"
    words = f"no indicator {name!r}; {hint} choices are {', '.join(choices)}"
    raise UnknownName(say("refusal", private(words, "this audit has no indicator of that name")))


def _obstacle(sample: Sample, indicator: Indicator) -> Message | None:
    outcomes = sample.outcomes
    if not (indicator.metric or outcomes.models):
        fix = f": pass y_pred, or choose among {', '.join(sample.metrics)}"
        return say("part", " needs predictions", advice(fix))
    if outcomes.task not in indicator.tasks:
        fitting = (n for n, one in catalog_for(outcomes).items() if outcomes.task in one.tasks)
        fix = f"; choose among {', '.join(fitting)}, or pass task=… if the task was misread"
        return say("part", f" does not apply to a {outcomes.task} task", advice(fix))
    lacking = []
    if indicator.needs_truth and outcomes.truth is None:
        lacking.append(_need("the true outcomes", "pass y_true=…"))
    if indicator.of_groups and sample.groups is None:
        lacking.append(_need("groups to compare", "pass group_by=…, a column's name or an array"))
    for name, model in () if indicator.metric else outcomes.models.items():
        if indicator.pair and name not in indicator.pair:
            continue
        argument = "y_pred" if name is None else f"y_pred[{name!r}]"
        lack = _lack(indicator, argument, model)
        if not lacking and indicator.out_of_domain:
            rows = ModelRows(outcomes, model, None)
            if outside := indicator.out_of_domain(on_subsample(rows), argument):
                lack = private(outside + sample.table.count_caveat, "values that these data lack")
        if lack:
            lacking.append(lack)
    return say("part", " needs ", joined(lacking, "; and ")) if lacking else None


def _need(what: str, fix: str) -> Message:
    return say("part", what, advice(f": {fix}"))


def _lack(indicator: Indicator, argument: str, model: Prediction) -> Message | None:
    """What the indicator reads and this model does not give."""
    proba = "pass predict_proba's output"
    if model.ranking and indicator.reads.endswith("probabilities"):
        return _need(f"probabilities, and {argument} is a ranking score", proba)
    if model.hard and indicator.reads == "soft probabilities":
        return _need(f"probabilities, and {argument} holds hard labels", proba)
    if model.ranking and model.predicted is None and indicator.reads == "decisions":
        own = ', or give your function the scores with ew.Indicator(f, on="scores")'
        fix = "pass threshold=…, the score from which a row is positive"
        return _need(
            f"decisions, and {argument} is a ranking score", fix + own * indicator.needs_bootstrap
        )
    return None


def models_with(sample: Sample, indicator: Indicator) -> list[str | None]:
    """The models that have a value of it each. A lone one is None, and so is a pair."""
    if indicator.side:
        return [None]
    own = sample.metrics[indicator.metric].values if indicator.metric else sample.outcomes.models
    return list(own)


def keys_of(
    sample: Sample, indicator: Indicator, *, model: Any = ALL, label: Any = ALL, group: Any = ALL
) -> list[Key]:
    """The indicator's keys. None selects every model or class, but the whole sample as group.

    A model, a class or a group is ignored by an indicator that has no value for it.
    """
    models = models_with(sample, indicator)
    if model is not ALL and model is not None:
        chosen = _named("model", model, sample.models, "pass y_pred as a dict of models")
        models = [chosen] if chosen in models else models

    labels: list[Any] = [None]
    if sample.outcomes.task == "multiclass" and indicator.per_class:
        labels = sample.outcomes.classes
        if label is not ALL and label is not None:
            labels = [labels[sample.outcomes.class_position(label)]]

    groups: list[str | None] = [None]
    if not indicator.across_groups and group is not None:
        levels = sample.groups.levels if sample.groups else []
        is_one = group is not ALL
        groups = [_named("group", group, levels, "pass group_by=…")] if is_one else [None, *levels]
    if (comparison := indicator.of_groups) and comparison.reference is not None:
        others: Any = [name for name in comparison.groups or () if name != comparison.reference]
        groups = groups if groups[0] in others else others

    return [Key(m, c, g, indicator.name) for m in models for c in labels for g in groups]


def single_key(sample: Sample, indicator: Indicator, *, model: Any, label: Any, group: Any) -> Key:
    """The one key that these choices leave, with an error if they leave several or none."""
    keys = keys_of(sample, indicator, model=model, label=label, group=group)
    if model is not None and keys[0].model != text_of(model):
        fix = "leave out model=" if keys[0].model is None else "choose another"
        raise ValueError(f"{indicator.name!r} has no value for the model {model!r} alone; {fix}")
    if group is not None and keys[0].group not in (None, text_of(group)):
        raise ValueError(
            f"{indicator.name!r} has no value for the group {group!r}, which is its reference or "
            "has too few rows; choose another"
        )
    for part in ("model", "label", "group"):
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
