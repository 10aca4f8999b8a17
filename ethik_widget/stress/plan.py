"""A spec, checked and turned into constraints."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from ethik_widget.engine.arrays import Floats
from ethik_widget.messages import private, say
from ethik_widget.stress.constraints import Constraint
from ethik_widget.stress.specs import Spec, asks_of
from ethik_widget.stress.specs.ask import Ask, Context, Line, Posed
from ethik_widget.stress.subjects import Subjects
from ethik_widget.stress.wording import show_key


class Plan(NamedTuple):
    """A checked spec, its constraints, and the lines of its summary."""

    spec: Spec
    constraints: list[Constraint]
    lines: list[Line]

    def of_part(self, spec: Spec) -> "Plan":
        """The plan of some of the spec's entries."""
        constraints = [one for one in self.constraints if one.key in spec]
        return Plan(spec, constraints, [one for one in self.lines if one.key in spec])


def checked_spec(subjects: Subjects, spec: Any) -> Spec:
    """`spec` with checked asks under the audit's own names."""
    if spec is None:
        return Spec()
    if not isinstance(spec, Mapping):
        raise TypeError(
            f"a stress maps features to what is asked of them, not {type(spec).__name__}; "
            'write {"age": 0.5}, or pass a scenario\'s .spec'
        )
    entries: dict[Any, list[Any]] = {}
    listed = set()
    for key, entry in spec.items():
        if not (asks := asks_of(key, entry)):
            lack = private(f"nothing is asked of {show_key(key)}", "it asks nothing of a feature")
            raise ValueError(
                say("refusal", lack, ": its list of asks is empty. Fill it, or remove it")
            )
        for ask in asks:
            name = ask._subject(subjects, key).key
            entries.setdefault(name, []).append(ask._written())
            if isinstance(entry, list):
                listed.add(name)
    return Spec(
        (name, asks if len(asks) > 1 or name in listed else asks[0])
        for name, asks in entries.items()
    )


def make_plan(subjects: Subjects, spec: Spec, weights: Floats) -> Plan:
    """The plan of a checked spec; `weights` are the unstressed ones."""
    context = Context({key: asks_of(key, entry) for key, entry in spec.items()}, weights)
    posed = [
        part._replace(key=key) if isinstance(part, Line) else part
        for key, asks in context.asks.items()
        for ask in asks
        for part in _posed(ask, ask._subject(subjects, key), context)
    ]
    constraints = [part for part in posed if isinstance(part, Constraint)]
    return Plan(spec, constraints, [part for part in posed if isinstance(part, Line)])


def _posed(ask: Ask, subject: Any, context: Context) -> Posed:
    """A prediction's or an outcome's mean is the one that the indicators report, by exposure."""
    exposure = ask._exposure(subject)
    for part in ask._pose(subject, context):
        if exposure is None:
            is_unweighted = (
                isinstance(part, Line) and getattr(subject, "exposure", None) is not None
            )
            yield part._replace(caption=f"{part.caption}, by rows") if is_unweighted else part  # type: ignore[union-attr]
        elif isinstance(part, Line):
            yield Line(part.caption, partial(_read_by_exposure, part.read, exposure))
        else:
            yield replace(part, exposure=exposure)


def _read_by_exposure(read: Callable[[Floats], str], exposure: Floats, weights: Floats) -> str:
    return read(weights * exposure)
