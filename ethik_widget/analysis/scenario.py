"""One stress, solved: its weights and all that can be read from them."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis import rows
from ethik_widget.analysis.caveats import caveat
from ethik_widget.analysis.contributions import contributions
from ethik_widget.analysis.differences import Difference, changes, of_versus
from ethik_widget.analysis.moments import feature_means
from ethik_widget.analysis.origins import Matched, Origin, Searched, origin_of, with_origin
from ethik_widget.analysis.readings import read_solution
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.tables import between_column, in_user_units, key_columns, status_column
from ethik_widget.analysis.weighing import weigh
from ethik_widget.cache import cached_property
from ethik_widget.engine.arrays import Floats
from ethik_widget.indicators.stability import Deciles, stability_index
from ethik_widget.indicators.status import STATUSES, status_codes
from ethik_widget.indicators.versus import Versus
from ethik_widget.inference.intervals import check_level
from ethik_widget.inputs.table.segment import Segment
from ethik_widget.messages import Message
from ethik_widget.progress import Checkpoint, no_op
from ethik_widget.stress.constraints import observed_mean
from ethik_widget.stress.plan import Plan
from ethik_widget.stress.solution import Solution, solve
from ethik_widget.stress.specs import Spec

_LINES_SHOWN = 12


class Scenario:
    """A stressed sample: the reweighting nearest to the original that meets a spec.

    Made by `Audit.stress`, `match`, `worst_shift` and `breaking_point`.

    >>> X, y_pred, y_true = ew.datasets.adult()
    >>> ew.Audit(X, y_pred, y_true=y_true).stress({"sex=Female": 0.5})
    sex=Female share (slider at τ=+0.5): 33.1% → 66.5%
    """

    def __init__(
        self, study: Study, plan: Plan, solution: Solution, notes: Sequence[Message] = ()
    ) -> None:
        self._study, self._plan, self._solution, self._notes = study, plan, solution, tuple(notes)
        self._held_out: Difference | None = None
        self._held_out_line = ""
        self._balance: pd.DataFrame | None = None
        self._origin: Origin | None = None

    @property
    def spec(self) -> Spec:
        """What was asked; `audit.stress(scenario.spec)` gives the scenario again.

        >>> ew.Audit(*ew.datasets.adult()[:2]).stress({"age": 0.5}).spec
        {'age': 0.5}
        """
        return self._plan.spec

    @property
    def weights(self) -> pd.Series:
        """Each row's weight, with mean 1 and the index of X; for a Dask table, a Dask series.

        >>> scenario = ew.Audit(*ew.datasets.adult()[:2]).stress({"age": 0.5})
        >>> print(f"{scenario.weights.mean():.3f}")
        1.000
        """
        return self._study.table.as_series(self._solution.weights, "weight")  # type: ignore[no-any-return]

    @property
    def kl(self) -> float:
        """The size of the change: the Kullback-Leibler divergence from the original, in nats.

        >>> round(ew.Audit(*ew.datasets.adult()[:2]).stress({"age": 0.5}).kl, 3)
        0.355
        """
        return float(self._solution.tilt.kl)

    @property
    def ess(self) -> float:
        """The effective sample size (Σλ)² / Σλ²: how many equal rows the weights are worth.

        >>> round(ew.Audit(*ew.datasets.adult()[:2]).stress({"age": 0.5}).ess)
        15576
        """
        return float(self._solution.tilt.ess)

    @property
    def status(self) -> str:
        """`"ok"`, `"few rows"`, `"outlier"` or `"long tail"`, for the sample as a whole.

        >>> ew.Audit(*ew.datasets.adult()[:2]).stress({"age": 0.5}).status
        'ok'
        """
        fit = self._solution.regression
        return str(
            STATUSES[
                status_codes(self.ess, self.kl, fit.diagnostics, clusters=fit.effective_clusters)
            ]
        )

    @property
    def notes(self) -> list[str]:
        """What a match or a search could not do.

        >>> ew.Audit(*ew.datasets.adult()[:2]).stress({"age": 0.5}).notes
        []
        """
        return list(map(str, self._notes))

    @property
    def held_out(self) -> Difference | None:
        """For a search, its indicator's change on rows that the search had not seen; else None.

        >>> X, y_pred, y_true = ew.datasets.adult()
        >>> worst = ew.Audit(X, y_pred, y_true=y_true).worst_shift("accuracy", features="age")
        >>> worst.held_out.high < 0
        True
        """
        return self._held_out

    def value(
        self, indicator: Any, *, model: str | None = None, label: Any = None, group: Any = None
    ) -> float:
        """One indicator under the stress; NaN if it is undefined there.

        >>> X, y_pred, y_true = ew.datasets.adult()
        >>> round(ew.Audit(X, y_pred, y_true=y_true).stress({"age": 0.5}).value("observed"), 3)
        0.288
        """
        measures = self._study.single(indicator, model=model, label=label, group=group)
        return float(measures.evaluate(self._solution.weights)[0])

    def difference(
        self,
        indicator: Any,
        *,
        models: Sequence[str] | None = None,
        label: Any = None,
        group: Any = None,
        model: str | None = None,
        band: float | None = 0.95,
    ) -> Difference:
        """Stressed minus unstressed; or with `models=(a, b)`, a minus b under the stress.

        The band is paired, since both values come from the same rows.

        >>> X, y_pred, y_true = ew.datasets.adult()
        >>> scenario = ew.Audit(X, y_pred, y_true=y_true).stress({"age": 0.5})
        >>> round(scenario.difference("observed").value, 3)
        0.047
        """
        study, solution, level = self._study, self._solution, check_level(band)
        if models is None:
            measures = study.single(indicator, model=model, label=label, group=group)
            return changes(measures, solution, study.unstressed, level)[0]
        if model is not None:
            raise ValueError("pass model= for one model's change, or models= for two; not both")
        if isinstance(models, str) or not isinstance(models, Sequence) or len(models) != 2:
            raise ValueError(f'models names two models, such as ("new", "old"), not {models!r}')
        measures = study.single(Versus(indicator, *models), model=None, label=label, group=group)
        return of_versus(measures, solution, level)[0]

    def contributions(
        self,
        indicator: Any,
        *,
        model: str | None = None,
        label: Any = None,
        group: Any = None,
        band: float | None = 0.95,
    ) -> pd.DataFrame:
        """Each constrained column's part in the change, largest first. They sum to the change.

        >>> audit = ew.Audit(*ew.datasets.adult()[:2])
        >>> audit.stress({"age": 0.2, "hours-per-week": -0.1}).contributions("mean")["column"][0]
        'age'
        """
        measures = self._study.single(indicator, model=model, label=label, group=group)
        return contributions(self._study, self._solution, measures, check_level(band))

    def balance(self) -> pd.DataFrame:
        """For a match, each mean and its `gap` from the new table's, in standard deviations.

        >>> X, y_pred, _ = ew.datasets.adult()
        >>> ew.Audit(X, y_pred).match(X[X["age"] > 50], features="age").balance().columns.tolist()
        ['feature', 'baseline', 'value', 'target', 'gap']
        """
        if self._balance is None:
            raise ValueError(
                "only a match that was just made has a balance; for other scenarios, see shifts()"
            )
        columns = ["baseline", "value", "target"]
        return in_user_units(self._balance.drop(columns="sd"), self._study.table, columns)

    def caveat(
        self, indicator: Any = None, *, model: Any = None, label: Any = None, group: Any = None
    ) -> str:
        """Why an indicator's status, or the scenario's, is not "ok", and what to do; else "".

        >>> ew.Audit(np.arange(20.0), np.arange(20.0)).stress({}).caveat()
        'Too few rows to measure this: about 20, and it takes 30. Only more data can help.'
        """
        if indicator is None:
            return str(caveat(self._study, self._solution, self.status))
        measures = self._study.single(indicator, model=model, label=label, group=group)
        status = STATUSES[read_solution(measures, self._solution).status[0]]
        return str(caveat(self._study, self._solution, status, measures))

    def indicators(self, band: float | None = None, *, names: Any = None) -> pd.DataFrame:
        """Every indicator, or those in `names`, before and after. `band=0.95` fills the band.

        >>> scenario = ew.Audit(*ew.datasets.adult()[:2]).stress({"age": 0.5})
        >>> scenario.indicators()["indicator"].tolist()
        ['mean', 'variance', 'positive_rate']
        """
        return indicator_table(self, self._study.indicators if names is None else names, band)

    def shifts(self) -> pd.DataFrame:
        """Every feature's mean before and after, the largest shift (in standard deviations) first.

        `psi` is its population stability index, over ten bins of its unstressed values.

        >>> scenario = ew.Audit(*ew.datasets.adult()[:2]).stress({"age": 0.5})
        >>> scenario.shifts()["feature"].head(2).tolist()
        ['age', 'marital-status=Never-married']
        """
        table = shift_table(self)
        rows = zip(table["feature"], table["baseline"], table["value"], strict=True)
        table["psi"] = self._study.each(lambda row: _stability(self, *row), rows)
        return in_user_units(table, self._study.table, ["baseline", "value"])

    def rows(self, n: int = 10) -> pd.DataFrame:
        """The `n` heaviest rows of X, with their weight, their prediction and their truth.

        >>> ew.Audit(*ew.datasets.adult()[:2]).stress({"age": 0.5}).rows(2)["age"].tolist()
        [90, 90]
        """
        return rows.heaviest(self._study.sample, self._solution.weights, n)

    def resample(self, n: int | None = None, *, seed: Any = None) -> pd.DataFrame:
        """`n` rows of X (as many as it has, by default) drawn with replacement by weight.

        They keep their index, so `y_pred.loc[sample.index]` gives their predictions.

        >>> ew.Audit(*ew.datasets.adult()[:2]).stress({"age": 0.5}).resample(100, seed=0).shape
        (100, 14)
        """
        return rows.resample(self._study.table, self._solution.weights, n, seed)

    def weigh(self, X_other: Any) -> pd.Series:
        """The same tilt on other rows, such as the training set's: their weights, with mean 1.

        >>> X, y_pred, _ = ew.datasets.adult()
        >>> older = ew.Audit(X[:9000], y_pred[:9000]).stress({"age": ew.Mean(45)})
        >>> round(np.average(X["age"][9000:], weights=older.weigh(X[9000:])))
        45
        """
        return weigh(self._study, self._plan, X_other)

    @cached_property
    def _lines(self) -> list[str]:
        study, sides = self._study, (self._study.base_weights, self._solution.weights)
        return study.each(
            lambda line: f"{line.caption}: {' → '.join(study.each(line.read, sides))}",
            self._plan.lines,
        )

    def __repr__(self) -> str:
        lines = self._lines[:_LINES_SHOWN] or ["no stress"]
        if len(self._lines) > _LINES_SHOWN:
            lines.append(f"… and {len(self._lines) - _LINES_SHOWN} more")
        if self._held_out:
            lines.append(self._held_out_line)
        return "\n".join([*lines, *(f"note: {note}" for note in self._notes)])


def stress(
    study: Study, spec: Any, *, start: Scenario | None = None, notes: Sequence[Message] = ()
) -> Scenario:
    """Solve a spec. `start`, a nearby scenario, only makes it quicker."""
    plan = study.plan(study.checked(spec))
    warm = start._solution if start is not None and start._study is study else None
    solution = solve(plan.constraints, study.sample, start=warm, n_jobs=study.n_jobs)
    scenario, origin = Scenario(study, plan, solution, notes), origin_of(spec)
    if isinstance(origin, Searched) and origin.held_out:
        *ends, status = origin.held_out
        value, low, high = (np.nan if end is None else end for end in ends)
        checked = Difference(value, low, high, status), f"when it was found, {origin.check}"
        return amended(scenario, held_out=checked, origin=origin)
    return amended(scenario, origin=origin) if origin else scenario


def amended(
    scenario: Scenario,
    *,
    plan: Plan | None = None,
    notes: Sequence[Message] | None = None,
    held_out: tuple[Difference, str] | None = None,
    origin: Origin | None = None,
) -> Scenario:
    """The same weights, described otherwise."""
    other = copy(scenario)
    if plan is not None:
        other._plan = plan
        other.__dict__.pop("_lines", None)
    other._notes = scenario._notes if notes is None else tuple(notes)
    if held_out is not None:
        other._held_out, other._held_out_line = held_out
    other._origin = origin or scenario._origin
    if isinstance(origin, Matched):
        # The targets were read from a sample too, and the bands count that.
        other._solution = replace(other._solution, drawn=origin.drawn_for(other._study.sample))
    return other


def is_match(scenario: Scenario | None) -> bool:
    return scenario is not None and isinstance(scenario._origin, Matched)


def kept_spec(scenario: Scenario) -> Spec:
    """Its spec, with where it came from."""
    return with_origin(scenario.spec, scenario._origin)


def check_lines(scenario: Scenario) -> list[str]:
    """For a search's result, what unseen rows say of it, and its notes; as sentences."""
    notes = (note.screen for note in scenario._notes)
    lines = [scenario._held_out_line, *notes] if scenario.held_out else []
    return [f"{line[:1].upper()}{line[1:]}." for line in lines]


def row_weights(scenario: Scenario) -> Floats:
    """The weights with no copy, so not to be changed."""
    return scenario._solution.weights


def lines_of(scenario: Scenario) -> list[str]:
    """What was done, one line per thing asked."""
    return list(scenario._lines)


def mean_of(scenario: Scenario, feature: str) -> float:
    if not scenario._solution.constraints:
        return scenario._study.sliders[feature].mean
    return observed_mean(scenario._study.table.values(feature), row_weights(scenario))


def indicator_table(
    scenario: Scenario,
    indicators: Any,
    band: Any = None,
    *,
    checkpoint: Checkpoint = no_op,
    **selectors: Any,
) -> pd.DataFrame:
    measures = scenario._study.measures(indicators, **selectors)
    read = partial(read_solution, measures, scenario._solution, check_level(band), checkpoint)
    readings, baseline = scenario._study.together(read, lambda: measures.baseline)
    numbers = {name: np.array(getattr(readings, name)) for name in ("value", "low", "high")}
    keys = key_columns(measures.keys, np.arange(len(measures.keys)))
    status = status_column(readings.status)
    last = {"status": status, **between_column(measures, readings)}
    return pd.DataFrame({**keys, "baseline": baseline, **numbers, **last})


def _stability(scenario: Scenario, name: str, before: float, after: float) -> float:
    """A level has two bins, which its share gives. A number's are of the rows that have it."""
    table = scenario._study.table
    if table.features[name].kind != "number":
        return stability_index(*np.clip([[before, 1 - before], [after, 1 - after]], 0, 1))
    values = table.values(name)
    deciles = Deciles.of(values, scenario._study.sample.weights)
    shares = deciles.shares_under(values, row_weights(scenario) * ~np.isnan(values))
    return stability_index(deciles.shares, shares)


def shift_table(scenario: Scenario) -> pd.DataFrame:
    """`Scenario.shifts`, with no `psi`, and with dates and durations as seconds."""
    table, (before, sds) = scenario._study.table, scenario._study.moments
    after = feature_means(table, row_weights(scenario))
    names = list(table.features)
    for name in (key for key in scenario.spec if isinstance(key, Segment)):
        slider = scenario._study.sliders[name]
        before, sds = np.append(before, slider.mean), np.append(sds, slider.sd)
        names, after = [*names, name], np.append(after, mean_of(scenario, name))
    shift = np.divide(after - before, sds, out=np.zeros_like(sds), where=sds > 0)
    columns = {"feature": names, "baseline": before, "value": after, "shift": shift}
    # Rounded, so that the two levels of one column keep their order.
    order = np.argsort(-np.abs(shift).round(9), kind="stable")
    return pd.DataFrame(columns).iloc[order].reset_index(drop=True)
