"""Where a scenario came from, beyond what it asks: a match or a search. A suite keeps that."""

from dataclasses import dataclass
from typing import Any

from ethik_widget.inference.regression import Drawn
from ethik_widget.inputs.sample import Sample
from ethik_widget.stress.specs import Spec


@dataclass(frozen=True)
class Matched:
    """The later table that the targets were read from, which decides their sampling error."""

    rows: int
    effective_rows: float
    #: By the name of each of its clusterings: the others in a row's cluster, or the rows a second.
    densities: tuple[tuple[str, float], ...] = ()

    def drawn_for(self, audited: Sample) -> Drawn:
        theirs, readings = dict(self.densities), (one.reading for one in audited.clusters)
        crowding = (
            theirs[one.name] / own if one.name in theirs and (own := one.density()) else 1.0
            for one in readings
        )
        return Drawn(self.effective_rows, tuple(crowding))

    @property
    def words(self) -> str:
        return f"matched to a later sample of {self.rows:,} rows"


@dataclass(frozen=True)
class Searched:
    """What was `sought`, as in "the lowest accuracy"; and the held-out check, once it is made."""

    sought: str
    check: str = ""
    #: The value, the two ends of its band (None where it has none), and the status.
    held_out: tuple[Any, Any, Any, str] | None = None

    @property
    def words(self) -> str:
        return f"a search for {self.sought}"


Origin = Matched | Searched


class KeptSpec(Spec):
    """A spec that remembers its `origin`, and otherwise equals any other."""

    def __init__(self, entries: Any, origin: Origin) -> None:
        super().__init__(entries)
        self.origin = origin

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self), self.origin)


def origin_of(spec: Any) -> Origin | None:
    return spec.origin if isinstance(spec, KeptSpec) else None


def with_origin(spec: Spec, origin: Origin | None) -> Spec:
    return KeptSpec(spec, origin) if origin else spec
