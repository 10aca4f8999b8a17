"""A sample with its settings: what every analysis starts from."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ethik_widget.analysis.moments import FeatureMoments, feature_moments
from ethik_widget.cache import MB, Cache, Shared, cached_property
from ethik_widget.engine import fast
from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.rows.vectors import alongside, each, each_of_many, ones_like, together
from ethik_widget.engine.threads import thread_count
from ethik_widget.indicators.catalog import CATALOG
from ethik_widget.indicators.custom import with_distinct_names
from ethik_widget.indicators.indicator import Indicator
from ethik_widget.indicators.keys import (
    ALL,
    Key,
    available_indicators,
    find_indicator,
    keys_of,
    single_key,
)
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.omissions import NOTHING, TRUTH, group_sizes
from ethik_widget.indicators.partitioned import measures_of
from ethik_widget.inputs.limits import check_constraints
from ethik_widget.inputs.sample import Sample
from ethik_widget.messages import Message
from ethik_widget.progress import Checkpoint, no_op
from ethik_widget.stress.plan import Plan, checked_spec, make_plan
from ethik_widget.stress.sliders import Sliders
from ethik_widget.stress.solution import Solution, solve
from ethik_widget.stress.specs import Spec
from ethik_widget.stress.subjects import Subjects

_KEPT_MEASURES = 256 * MB
_SAMPLED_ROWS = 20_000
#: Past this many rows, work starts on `Study.sampled`: a curve's first draft, or a search.
LONG_TABLE = 100_000


class Study(Shared):
    """Never changes but for its caches, so threads may share it."""

    def __init__(
        self,
        sample: Sample,
        *,
        alpha: float = 0.05,
        scale: Any = "value",
        n_jobs: int | None = None,
        tail_rule: bool = True,
    ) -> None:
        self.sample = sample
        self.table = sample.table
        self.task = sample.outcomes.task
        self.alpha, self.scale, self._tail_rule = alpha, scale, tail_rule
        self.n_jobs = thread_count(n_jobs)
        fast.load_for(self.table.n_rows, len(self.table.columns))
        weights = sample.weights
        self.sliders = Sliders(self.table, weights, alpha=alpha, scale=scale, tail_rule=tail_rule)

        sliders_for = partial(Sliders, alpha=alpha, tail_rule=tail_rule)
        self.subjects = Subjects(sample, self.sliders, sliders_for)
        self._measures = Cache(_KEPT_MEASURES)
        self._named: dict[str, Indicator] = {}
        self._indicator_notes: frozenset[Message] = frozenset()
        self._asked: dict[str, Any] = {}

    @cached_property
    def indicators(self) -> list[str]:
        """The indicators that are listed unasked."""
        return list(filter(self._is_listed, self.offered))

    @cached_property
    def offered(self) -> list[str]:
        """The metrics, and the built-in indicators that apply; those listed unasked first."""
        names = [*self.sample.metrics, *available_indicators(self.sample)]
        return sorted(names, key=lambda name: not self._is_listed(name))

    def _is_listed(self, name: str) -> bool:
        return name in self.sample.metrics or self.task in CATALOG[name].listed_in

    @cached_property
    def yardsticks(self) -> list[str]:
        """What says how good a model is, the most telling first."""
        return [*self.sample.metrics, *filter(self.has, ("accuracy", "rmse", "auc", "mean"))]

    def has(self, name: str) -> bool:
        """Whether a built-in indicator applies. A metric of that name is another thing."""
        return name in self.offered and name not in self.sample.metrics

    @property
    def notes(self) -> list[Message]:
        """The notes on the input, then those of the indicators used so far, in no call's order."""
        return [*self.sample.notes, *sorted(self._indicator_notes)]

    @cached_property
    def base_weights(self) -> Floats:
        weights = self.sample.weights
        return ones_like(self.table.index) if weights is None else weights

    @cached_property
    def unstressed(self) -> Solution:
        return solve([], self.sample)

    @cached_property
    def moments(self) -> FeatureMoments:
        if self.held is self:
            return feature_moments(self.table, self.base_weights)
        sliders = [self.sliders[name] for name in self.table.features]
        return FeatureMoments(*np.transpose([(slider.mean, slider.sd) for slider in sliders]))

    @property
    def held(self) -> "Study":
        """Itself; or on partitions, the study of the rows that are in memory."""
        return self if self.sample.held is self.sample else self.sampled

    @cached_property
    def sampled(self) -> "Study":
        """That of a sample which is short enough for a quick, provisional answer."""
        return self.of_sample(self.sample.drawn(_SAMPLED_ROWS))

    def each(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        """`map`; on partitions, the items share their passes."""
        return each(function, items, self.table.index)

    def each_of_many(
        self,
        function: Callable[[Any], Any],
        items: Collection[Any],
        title: str,
        checkpoint: Checkpoint | None,
    ) -> list[Any]:
        return each_of_many(function, items, self.table.index, title, checkpoint)

    def together(self, *steps: Callable[[], Any]) -> list[Any]:
        return together(self.table.index, *steps)

    def prepare(self) -> None:
        """On partitions, measure all the sliders and the groups in the same two passes."""
        # A column's levels are counted together.
        firsts = {(f.column, f.kind): name for name, f in self.table.features.items()}
        steps: list[Any] = [partial(self.sliders.__getitem__, name) for name in firsts.values()]
        if self.sample.groups:
            steps += [partial(group_sizes, self.sample, needs) for needs in (NOTHING, TRUTH)]
        alongside(self.table.index, no_op, *steps, lambda: self.unstressed)

    def indicator(self, asked: Any) -> Indicator:
        found = find_indicator(self.sample, asked)
        self._named[found.name] = found
        self._indicator_notes |= set(found.notes)
        if not isinstance(asked, Indicator):
            self._asked[found.name] = asked
        return found

    def asked_as(self, indicator: Indicator) -> Any:
        """The name, function or recipe that gave an indicator, to ask another study for it."""
        is_wrapped = indicator.comparison or indicator.side
        function = None if is_wrapped else getattr(indicator.scorer, "asked", None)
        return function or self._asked[indicator.name]

    def indicator_named(self, name: str) -> Indicator:
        """The indicator behind a name in one of this study's tables, which may be a user's own."""
        return self._named.get(name) or self.indicator(name)

    def measures(
        self, indicators: Any, *, model: Any = ALL, label: Any = ALL, group: Any = ALL
    ) -> Measures:
        """One indicator or several, for the models, classes and groups that `keys_of` selects."""
        several = isinstance(indicators, Iterable) and not isinstance(indicators, str)
        asked = list(indicators) if several else [indicators]
        once = [one for at, one in enumerate(asked) if one not in asked[:at]]
        found = with_distinct_names(list(dict.fromkeys(map(self.indicator, once))))
        self._named |= {indicator.name: indicator for indicator in found}
        if not found:
            raise ValueError(f"no indicator was asked for; choose among {self.offered}")
        entries = tuple(
            (key, indicator)
            for indicator in found
            for key in keys_of(self.sample, indicator, model=model, label=label, group=group)
        )
        return self.measures_at(entries)

    def measures_at(self, entries: Iterable[tuple[Key, Indicator]]) -> Measures:
        listed = tuple(entries)
        return self._measures.get(listed, lambda: measures_of(self.sample, listed))

    def single(self, indicator: Any, *, model: Any, label: Any, group: Any) -> Measures:
        """One value, with an error if these choices leave several or none."""
        found = self.indicator(indicator)
        key = single_key(self.sample, found, model=model, label=label, group=group)
        return self.measures(found, model=key.model, label=key.label, group=key.group)

    def checked(self, spec: Any) -> Spec:
        return checked_spec(self.subjects, spec)

    def plan(self, spec: Spec) -> Plan:
        check_constraints(len(spec), self.table.held_rows)
        return make_plan(self.subjects, spec, self.base_weights)

    def rescaled(self, scale: Any) -> "Study":
        """The same study with τ acting on other scales."""
        return Study(**self.__getstate__() | {"scale": scale})

    def with_threshold(self, threshold: Any) -> "Study":
        """The same study at another cut-off."""
        return self.on_same_rows(outcomes=self.sample.outcomes.with_threshold(threshold))

    def on_same_rows(self, **changes: Any) -> "Study":
        """With other fields of the sample, but for its table and weights, whose sums it shares."""
        other = self.of_sample(replace(self.sample, **changes))
        other.sliders = self.sliders
        shared = ("base_weights", "moments", "unstressed")
        vars(other).update({name: getattr(self, name) for name in shared})
        other.subjects = self.subjects.of_sample(other.sample)
        return other

    def of_sample(self, sample: Sample) -> "Study":
        """The same settings on another sample."""
        options: dict[str, Any] = {**self.__getstate__(), "sample": sample}
        return Study(**options)

    def __getstate__(self) -> dict[str, Any]:
        options = {"alpha": self.alpha, "scale": self.scale, "tail_rule": self._tail_rule}
        return {"sample": self.sample, "n_jobs": self.n_jobs, **options}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Study.__init__(self, **state)
