"""A spec, checked and turned into constraints."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ethik_widget.solver.arrays import Floats
from ethik_widget.stress.constraints import Constraint
from ethik_widget.stress.specs import Spec, asks_of
from ethik_widget.stress.specs.ask import Context, Line
from ethik_widget.stress.subjects import Subjects


class Plan(NamedTuple):
    """A checked spec, its constraints, and the lines of its summary."""

    spec: Spec
    constraints: list[Constraint]
    lines: list[Line]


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
        for ask in asks_of(key, entry):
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
        part
        for key, asks in context.asks.items()
        for ask in asks
        for part in ask._pose(ask._subject(subjects, key), context)
    ]
    constraints = [part for part in posed if isinstance(part, Constraint)]
    return Plan(spec, constraints, [part for part in posed if isinstance(part, Line)])
