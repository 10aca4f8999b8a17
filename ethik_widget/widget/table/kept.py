"""The scenarios that a widget keeps: the page's edits of its suite."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from ethik_widget.analysis.holds import split_holds
from ethik_widget.analysis.origins import origin_of
from ethik_widget.analysis.scenario import Scenario, kept_spec, stress
from ethik_widget.analysis.suites.agreement import AGREED, agreed_on
from ethik_widget.analysis.suites.limits import (
    BASELINE,
    CHANGE,
    RELATIVE_CHANGE,
    VALUE,
    Limit,
    is_plain,
    limits_of,
    tightest,
)
from ethik_widget.analysis.suites.suite import Suite, checked_name
from ethik_widget.analysis.suites.verdicts import checked_limit, limit_doubt
from ethik_widget.charts.asked import is_name_for, name_for
from ethik_widget.charts.screen.snapshot import Snapshot
from ethik_widget.charts.verdicts import (
    exact,
    limits_words,
)
from ethik_widget.stress import formats
from ethik_widget.stress.specs import Spec
from ethik_widget.widget.table.moves import UnreadableValue, read_value

_MOST_UNDOS = 200
_OF_LIMITS = ("low", "high", "limit")


class Undo(NamedTuple):
    """One edit of the suite. `words` say what undoing it does."""

    before: Suite
    after: Suite
    words: str


class Editor:
    """Makes one edit on a snapshot's suite."""

    def __init__(self, snapshot: Snapshot, undos: tuple[Undo, ...], found: Scenario | None) -> None:
        self._snapshot, self._found, self._undos = snapshot, found, undos
        self._scenarios = list(snapshot.state.suite.scenarios.items())
        self._indicators = list(snapshot.state.suite.indicators)
        suite, self._study = snapshot.state.suite, snapshot.state.study
        self._limits = {asked: limits_of(own) for asked, own in suite.limits.items()}
        self._agreed = {part: getattr(suite, part) for part in AGREED}

    def make(self, edit: dict[str, Any]) -> tuple[dict[str, Any], tuple[Undo, ...]]:
        """The settings that it changes, and the edits that can then be undone."""
        op, name, text = (str(edit.get(part, "")) for part in ("op", "name", "text"))
        before, undos = self._snapshot.state.suite, self._undos
        if op == "restore":
            spec = Spec() if name == BASELINE else self._scenarios[self._place(name)][1]
            return self._restored(spec), undos
        if op == "undo":
            return {"suite": undos[-1].before} if undos else {}, undos[:-1]
        words = self._change(op, name, text, edit)
        is_recorded = any(one is not None for one in self._agreed.values())
        # Once there are limits, only the user may say that they hold at another cut-off.
        if op == "agree" or not before.limits or (op in _OF_LIMITS and not is_recorded):
            self._agreed = agreed_on(self._study.sample.outcomes)
        limits = {asked: own for asked, own in self._limits.items() if own}
        after = Suite(
            dict(self._scenarios), indicators=self._indicators, limits=limits, **self._agreed
        )
        if after == before:
            return {}, undos
        return {"suite": after}, (*undos[-_MOST_UNDOS:], Undo(before, after, words))

    def _change(self, op: str, name: str, text: str, edit: dict[str, Any]) -> str:
        snapshot, scenarios, which = self._snapshot, self._scenarios, formats.shorten(name)
        match op:
            case "keep" | "keep found":
                if (scenario := snapshot.scenario if op == "keep" else self._found) is not None:
                    self._keep(scenario)
                return "remove what was just kept"
            case "update":
                if not snapshot.scenario.spec:
                    raise UnreadableValue(
                        f"no slider is set, so “{which}” would become the baseline. Press Show, "
                        "move the sliders, and then press Update."
                    )
                at, spec = self._place(name), kept_spec(snapshot.scenario)
                is_automatic = is_name_for(name, self._study, scenarios[at][1])
                scenarios[at] = name, spec
                if is_automatic and not is_name_for(name, self._study, spec):
                    self._rename(name, self._unused(name_for(self._study, spec)))
                return f"put “{which}” back as it was"
            case "rename":
                if text.strip() in dict(scenarios):
                    raise UnreadableValue(
                        f"there is a scenario “{text.strip()}” already; choose another name."
                    )
                self._rename(name, checked_name(text.strip()))
                return f"call it “{which}” again"
            case "remove":
                self._rename(name, None)
                return f"bring back “{which}”"
            case "low" | "high":
                self._set_limit(asked := self._asked(name), op == "high", text)
                return f"put back the limit of {self._study.indicator(asked).title}"
            case "limit":
                self._add_limit(asked := self._asked(name), edit)
                return f"remove the new limit of {self._study.indicator(asked).title}"
            case "unlimit":
                own = self._limits.get(asked := self._asked(name), [])
                unit = self._study.indicator(asked).unit
                self._limits[asked] = [one for one in own if limits_words([one], unit) != text]
                return f"put back the limit of {self._study.indicator(asked).title}"
            case "agree":
                return "go back to the limits as they were agreed"
            case "drop":
                limit = self._limits.pop(asked := self._asked(name), None)
                self._indicators = [one for one in self._indicators if one != asked]
                title = snapshot.state.study.indicator(asked).title
                return f"bring back {title}" + ", with its limit" * bool(limit)
        raise ValueError("the page sent an edit that the widget does not understand")

    def _keep(self, scenario: Scenario) -> None:
        self._indicators.append(self._snapshot.state.indicator)
        spec = kept_spec(scenario)
        if spec and all(other != spec for _, other in self._scenarios):
            self._scenarios.append((self._unused(name_for(self._study, spec)), spec))

    def _rename(self, name: str, new: str | None) -> None:
        """In the limits too. With no `new` name it goes, with the limits that are on it alone."""
        at = self._place(name)
        self._scenarios[at : at + 1] = [(new, self._scenarios[at][1])] if new else []

        def renamed(limit: Limit) -> list[Limit]:
            names = [new if one == name else one for one in limit.scenarios or ()]
            kept = list(filter(None, names))
            return [replace(limit, scenarios=kept or None)] if kept or not names else []

        for asked, own in self._limits.items():
            self._limits[asked] = [one for limit in own for one in renamed(limit)]

    def _restored(self, spec: Spec) -> dict[str, Any]:
        """Held means go back to being the option that held them. A match or search stays whole."""
        scenario = stress(self._study, spec)
        if origin_of(spec):
            return {"stress": scenario, "hold_others": False, "let_move": ()}
        scenario, hold = split_holds(scenario)
        let_move = hold.but if hold else ()
        return {"stress": scenario.spec, "hold_others": bool(hold), "let_move": let_move}

    def _set_limit(self, asked: Any, is_high: bool, text: str) -> None:
        """One side of the plain limit."""
        own = self._limits.get(asked, [])
        ends = [*tightest(filter(is_plain, own))]
        ends[is_high] = self._end(asked, VALUE, text)
        plain = [self._checked(asked, ends)] if ends != [None, None] else []
        self._limits[asked] = plain + [one for one in own if not is_plain(one)]

    def _add_limit(self, asked: Any, edit: dict[str, Any]) -> None:
        on = str(edit.get("on", VALUE))
        ends = [self._end(asked, on, str(edit.get(side, ""))) for side in ("low", "high")]
        if ends == [None, None]:
            raise UnreadableValue("type at least one end of the limit.")
        if on != VALUE and edit.get("scenario") == BASELINE:
            raise UnreadableValue("the baseline has no change; choose another scenario.")
        scope = {"scenarios": edit.get("scenario") or None, "models": edit.get("model") or None}
        self._limits.setdefault(asked, []).append(self._checked(asked, ends, on=on, **scope))

    def _end(self, asked: Any, on: str, text: str) -> float | None:
        indicator = self._study.indicator(asked)
        is_share = on == RELATIVE_CHANGE or (indicator.is_ratio and "%" in text)
        text = text.replace("pts", "%") if on == CHANGE else text
        return (
            float(read_value(text, "share" if is_share else indicator.unit))
            if text.strip()
            else None
        )

    def _checked(self, asked: Any, ends: list[Any], **options: Any) -> Limit:
        indicator = self._study.indicator(asked)
        if None not in ends and ends[0] > ends[1]:
            raise UnreadableValue(
                "the lower limit would be above the upper one; change that one first."
            )
        limit = Limit(*ends, **options)
        try:
            checked_limit(indicator, limit)
        except ValueError:
            low, high = (exact(bound, indicator.unit) for bound in indicator.bounds)
            fix = "type a limit there." if limit.on == VALUE else "it cannot change by so much."
            raise UnreadableValue(f"{indicator.title} lies in {low} to {high}: {fix}") from None
        values = self._study.measures(indicator, group=None).baseline
        if doubt := limit_doubt(indicator, limit, values):
            raise UnreadableValue(doubt)
        self._indicators.append(asked)
        return limit

    def _asked(self, name: str) -> Any:
        for one in [*self._indicators, self._snapshot.state.indicator]:
            with suppress(KeyError, ValueError):
                if self._study.indicator(one).name == name:
                    return one
        raise ValueError(f"the indicator {name!r} is no longer listed")

    def _place(self, name: str) -> int:
        names = [kept for kept, _ in self._scenarios]
        if name not in names:
            raise ValueError(f"the scenario {name!r} is no longer kept")
        return names.index(name)

    def _unused(self, name: str) -> str:
        taken = dict(self._scenarios)
        return next(
            n for i in range(1, len(taken) + 2) if (n := name + f" ({i})" * (i > 1)) not in taken
        )
