"""What a report says, section by section."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.caveats import caveat
from ethik_widget.analysis.differences import change_words
from ethik_widget.analysis.matching.change import account
from ethik_widget.analysis.matching.later import Later
from ethik_widget.analysis.ranking import ranking
from ethik_widget.analysis.scenario import Scenario, lines_of, shift_table
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.suites.files import suite_text
from ethik_widget.analysis.suites.results import Results
from ethik_widget.analysis.suites.reverse import LARGEST_KL, Breach, breaches, on_unseen_rows
from ethik_widget.analysis.suites.suite import BASELINE, Suite
from ethik_widget.analysis.suites.verdicts import (
    FAIL,
    PASS,
    UNCLEAR,
    is_judged,
)
from ethik_widget.charts.cut_offs import cut_off_words, with_cut_off
from ethik_widget.charts.description import Chart
from ethik_widget.charts.screen.panel import headline
from ethik_widget.charts.screen.privacy import (
    FEWEST_ROWS,
    WITHHELD,
    check_enough_rows,
    rare_labels,
    scenario_reveals_rows,
    shown_features,
    too_few,
)
from ethik_widget.charts.screen.readers import (
    shared_ranking,
    shared_results,
    shared_scenario,
    shared_spec,
    shared_study,
)
from ethik_widget.charts.terms import capital, precision
from ethik_widget.charts.verdicts import SIGNS, cell, exact, limit_words, line_title, reason
from ethik_widget.charts.views.changes import waterfall_chart
from ethik_widget.charts.views.distribution import distribution_chart, distribution_table
from ethik_widget.charts.views.ranking import ranking_chart
from ethik_widget.charts.views.scenarios import scenarios_chart
from ethik_widget.charts.views.shifts import shifts_chart
from ethik_widget.charts.wording import show_mean
from ethik_widget.indicators.status import status_label
from ethik_widget.inputs.names import listing
from ethik_widget.progress import no_op, progress, stages
from ethik_widget.report.blocks import (
    Banner,
    Block,
    Cell,
    Heading,
    Items,
    Listing,
    Paragraph,
    Picture,
    Table,
)
from ethik_widget.report.fingerprint import fingerprint
from ethik_widget.report.omissions import omissions
from ethik_widget.stress import formats
from ethik_widget.stress.specs import Spec
from ethik_widget.stress.wording import describe
from ethik_widget.version import __version__

# Scenarios side by side in one table, lines in a list, and findings on the first page.
_ACROSS, _MOST_LINES, _FIRST_FINDINGS = 7, 12, 10
_PANELS_A_FIGURE, _MOST_WATERFALLS, _FIRST_CAUTIONS = 6, 3, 3
# Of a shift that breaks a limit: the moves in its row, and those under the table.
_FIRST_MOVES, _MOST_MOVES = 3, 200
METHOD = (
    "A scenario reweights the rows of the test set, by the least change that makes it true (the "
    "least Kullback–Leibler divergence, KL). No row is edited and the model is not run again. "
    "Columns that a scenario does not name move along with those that it does.",
    "A band shows how far a value could move on another test set of the same size. A limit passes "
    "if the whole band lies within it, and fails if the whole band lies outside. Otherwise it is "
    "unclear, as it is when a value rests on too few rows, on one row, or on extreme values. "
    "A value that leaves out a group or some outcomes is incomplete, and never passes. Each "
    "band holds on its own, so among many a few will miss. "
    "Limits apply to all the rows, and not to each group.",
    "The results are associations, and not causes. They assume that rows which look alike will "
    "behave alike under the stress, and they say nothing of cases that the test set lacks.",
    f"This report holds averages only. It withholds a number that would single out fewer than "
    f"{FEWEST_ROWS} rows, and the names of groups and levels so small. It rounds what is one "
    "row's value, such as a value at risk or the edge of a bin.",
)


class Sections:
    def __init__(
        self,
        study: Study,
        suite: Suite,
        results: Results,
        level: float,
        *,
        reverse: bool,
        later: Later | None,
    ) -> None:
        self._study, self._suite, self._results, self._level = study, suite, results, level
        self._reverse, self._later = reverse, later
        self._keys, self._indicators = results.measures.keys, results.measures.indicators

    @cached_property
    def _withheld(self) -> tuple[pd.DataFrame, list[int]]:
        return shared_results(self._study, self._results)

    @cached_property
    def _readers(self) -> Study:
        return shared_study(self._study)

    @cached_property
    def _asked(self) -> dict[str, tuple[Spec, bool]]:
        """Each scenario's spec as it may be printed, and whether that lacks some of it."""
        specs = self._suite.scenarios.items()
        return {name: shared_spec(self._study, spec, self._features) for name, spec in specs}

    @property
    def shown(self) -> pd.DataFrame:
        """The results' table, less what would give a row away."""
        table, named = self._withheld
        table = table[np.isin(np.arange(len(table)) % len(self._keys), named)]
        return with_cut_off(table, self._study)

    @cached_property
    def _rows(self) -> dict[str, list[Any]]:
        """Each scenario's row for each key."""
        rows, count = list(self._withheld[0].itertuples()), len(self._keys)
        return {
            name: rows[at * count : (at + 1) * count] for at, name in enumerate(self._results.runs)
        }

    @cached_property
    def _main(self) -> list[int]:
        """The keys that a limit could apply to, those that have one first."""
        keys = [k for k in self._withheld[1] if is_judged(self._keys[k].group, self._indicators[k])]
        return sorted(keys, key=lambda k: not self._limit(k))

    @cached_property
    def _features(self) -> list[str]:
        return shown_features(self._study)

    def whole(self) -> list[Block]:
        check_enough_rows(self._study)
        names = self._suite.scenarios
        with stages("Report") as up_to:
            up_to(0.1)
            blocks = [*self.first_page(), *self._against_limits()]
            for name in progress(names, len(names), "Scenarios"):
                blocks += self._scenario(name)
            up_to(0.85 if self._reverse else 0.1)
            blocks += self._reverse_tests()
            up_to(1.0)
            last = self._since, self._rankings, self._groups, self._models, self._appendix
            for section in progress(last, len(last), "Sections"):
                blocks += section()
        return blocks

    def first_page(self) -> list[Block]:
        verdict, findings = self._results.verdict, self.findings()
        table = self._results.table
        counts = Counter(table["verdict"][table[["limit_low", "limit_high"]].notna().any(axis=1)])
        words = {FAIL: "failed", UNCLEAR: "unclear", PASS: "passed"}
        detail = ", ".join(
            f"{counts[name]:,} {word}" for name, word in words.items() if counts[name]
        )
        text = f"{SIGNS[verdict]} Overall verdict: {verdict}" if verdict else "No verdict"
        detail = f"Checks: {detail}." if detail else "The suite sets no limits."
        count = len(self._suite.scenarios)
        about = f"{headline(self._study)} · {count} scenario{'s' * (count != 1)} and the baseline"
        about = " · ".join(filter(None, [about, cut_off_words(self._study)]))
        blocks: list[Block] = [Paragraph(about, True), Banner(verdict or "", text, detail)]
        if findings:
            more = len(findings) - _FIRST_FINDINGS
            rest = [f"And {more:,} more, marked in the tables."] * (more > 0)
            blocks.append(Items([*findings[:_FIRST_FINDINGS], *rest]))
        blocks += [Paragraph(line) for line in self.omissions()]
        blocks += self._matrix(self._main)
        key = "  ".join(f"{sign} {name}" for name, sign in SIGNS.items()) + ". " if verdict else ""
        return [
            *blocks,
            Paragraph(f"{key}Under each value is its {100 * self._level:g}% band.", True),
        ]

    def findings(self) -> list[str]:
        """What failed, what could not be run, and then what is unclear."""
        found: dict[str, list[str]] = {FAIL: [], "": [], UNCLEAR: []}
        reasons = iter(self._results.reasons)
        for name, run in self._results.runs.items():
            own = list(islice(reasons, len(self._keys)))
            which = formats.shorten(name, 60)
            if run.scenario is None:
                problem = run.problem.shared.rstrip(".")
                found[""].append(f"Unclear: “{which}” could not be run: {problem}.")
                continue
            for k, row in enumerate(self._rows[name]):
                if row.verdict in (FAIL, UNCLEAR):
                    title = (
                        self._title(k)
                        if k in self._withheld[1]
                        else capital(self._indicators[k].title)
                    )
                    why = reason(row, self._indicators[k].unit, (cause := own[k]) and cause.shared)
                    why = "it rests on too few rows to be shown" if row.status == WITHHELD else why
                    found[row.verdict].append(
                        f"{capital(row.verdict)}: “{which}”, {title}: {why}"
                        + "." * (why[-1] != "?")
                    )
        return [line for lines in found.values() for line in lines]

    def omissions(self) -> list[str]:
        """What the numbers leave out, and what casts doubt on them all."""
        cautions = [note.shared for note in self._study.sample.notes if note.kind == "caution"]
        return [*omissions(self._study, self._results), *cautions[:_FIRST_CAUTIONS]]

    def _title(self, k: int) -> str:
        return line_title(self._keys[k], self._indicators[k])

    def _limit(self, k: int) -> str:
        key, indicator = self._keys[k], self._indicators[k]
        limit = self._results.limits.get(key.indicator) if is_judged(key.group, indicator) else None
        return limit_words(limit, indicator.unit)

    def _matrix(self, keys: Sequence[int]) -> Iterator[Table]:
        titles = {
            k: Cell(self._title(k), self._limit(k) and f"limit {self._limit(k)}") for k in keys
        }
        return self._across_scenarios(titles, self._value)

    def _across_scenarios(
        self, titles: dict[int, Cell], cell_of: Callable[[str, int], Cell]
    ) -> Iterator[Table]:
        """Keys down and scenarios across, in as many tables as that takes."""
        names = list(self._rows)
        for part in np.array_split(np.arange(len(names)), -(-len(names) // _ACROSS)):
            across = [names[at] for at in part]
            rows = [[title, *(cell_of(name, k) for name in across)] for k, title in titles.items()]
            header = ["Indicator", *(formats.shorten(name, 48) for name in across)]
            yield Table(header, rows, [1.7, *[1.0] * len(across)])

    def _value(self, name: str, k: int) -> Cell:
        row = self._rows[name][k]
        shown = cell(row, self._indicators[k].unit)
        text = shown["value"] if self._results.runs[name].scenario else "not run"
        notes = [shown["band"], shown["between"], status_label(row.status)]
        sign = SIGNS.get(shown["verdict"], "")
        return Cell(f"{sign} {text}".strip(), " · ".join(filter(None, notes)), shown["verdict"])

    def _against_limits(self) -> Iterator[Block]:
        keys = [k for k in self._main if self._limit(k)] or self._main[:_PANELS_A_FIGURE]
        if self._suite.scenarios and keys:
            yield Heading("The scenarios side by side", new_page=True)
            size = _PANELS_A_FIGURE if len(self._rows) <= 8 else 4
            for first in range(0, len(keys), size):
                own = keys[first : first + size]
                yield _picture(scenarios_chart(self._results, self._withheld[0], own, self._level))

    def _scenario(self, name: str) -> Iterator[Block]:
        scenario, problem = self._results.runs[name].scenario, self._results.runs[name].problem
        spec, is_cut = self._asked[name]
        asked = _first([describe(key, asks) for key, asks in spec.items()])
        asked += ["shares of levels that are too rare, or absent, to be named"] * is_cut
        yield Heading(f"Scenario: {name}")
        yield Paragraph("Asked: " + ("; ".join(asked) or "no stress") + ".")
        if scenario is None:
            yield Banner(UNCLEAR, f"{SIGNS[UNCLEAR]} Not run, so unclear", capital(problem.shared))
            return
        if scenario_reveals_rows(scenario):
            yield Paragraph("Its numbers are withheld, since they would single out a few rows.")
            return
        scenario = shared_scenario(scenario, self._readers, self._features)
        yield Paragraph("Reached: " + ("; ".join(_first(lines_of(scenario))) or "no change") + ".")
        yield Paragraph(f"{capital(_cost(scenario))}. {_caveat(scenario)}".strip())
        rows = []
        for k in self._main:
            row, shown = self._rows[name][k], cell(self._rows[name][k], self._indicators[k].unit)
            before = cell(self._rows[BASELINE][k], self._indicators[k].unit)["value"]
            verdict = f"{SIGNS.get(shown['verdict'], '')} {shown['verdict']}".strip()
            change, _, band = shown["change"].rstrip(")").partition(" (")
            cells = [
                Cell(self._title(k), shown["between"]),
                Cell(before),
                Cell(shown["value"], shown["band"]),
            ]
            cells += [Cell(change, band), Cell(self._limit(k))]
            rows.append([*cells, Cell(verdict, status_label(row.status), shown["verdict"])])
        header = ["Indicator", "Baseline", "Stressed", "Change", "Limit", "Verdict"]
        yield Table(header, rows, [2.2, 1, 1.5, 1.5, 1.1, 1])
        if scenario.spec:
            yield Heading("What else moved, and the predictions", 2)
            shifts = shifts_chart(self._shifts(scenario), self._study, scenario, top=6)
            table = distribution_table(self._readers, scenario, model=None, label=None, group=None)
            predictions = distribution_chart(table, self._readers, scenario)
            if len(predictions.panels) == 1:
                yield _picture(shifts, predictions)
            else:
                yield from map(_picture, (shifts, predictions))

    def _shifts(self, scenario: Scenario) -> pd.DataFrame:
        shifts = shift_table(scenario)
        return shifts[shifts["feature"].isin(self._features)]

    def _reverse_tests(self) -> Iterator[Block]:
        if not (self._reverse and self._results.limits and self._features):
            return
        yield Heading("The smallest shift that would break each limit")
        yield Paragraph(
            "This is reverse stress testing. A search can fit noise, so each shift is checked on "
            "rows that the search had not seen. For scale, keeping half of the rows costs KL 0.7.",
            True,
        )
        found = breaches(self._study, self._results, self._features)
        found = [one for one in found if self._keys.index(one.key) in self._main]
        rows = list(map(self._breach, found))
        yield Table(["Limit", "Smallest shift", "On unseen rows"], rows, [1.2, 2.2, 1.4], "left")
        for (limit, *_), breach in zip(rows, found, strict=True):
            if len(moves := self._moves(breach)) > _FIRST_MOVES:
                rest = f"; and {len(moves) - _MOST_MOVES:,} more" * (len(moves) > _MOST_MOVES)
                whole = "; ".join(moves[:_MOST_MOVES]) + rest
                yield Paragraph(f"The whole shift for {limit.text}: {whole}.", True)

    def _moves(self, breach: Breach) -> list[str]:
        """Of the features that its shift sets, the largest first."""
        scenario, sliders = breach.scenario, self._study.sliders
        if scenario is None or scenario_reveals_rows(scenario, by_leverage=False):
            return []
        return [
            f"{name} {' → '.join(show_mean(sliders[name], mean) for mean in means)}"
            for name, *means, _ in self._shifts(scenario).itertuples(index=False)
            if name in scenario.spec
        ]

    def _breach(self, breach: Breach) -> list[Cell]:
        k, scenario = self._keys.index(breach.key), breach.scenario
        unit, now = self._indicators[k].unit, self._rows[BASELINE][k]
        first = Cell(
            f"{self._title(k)} at {exact(breach.limit, unit)}", f"now {cell(now, unit)['value']}"
        )
        if now.status == WITHHELD:
            return [first, Cell("Withheld: it would single out a few rows"), Cell("")]
        if scenario is None:
            text = f"None was found, up to KL {LARGEST_KL:g}."
            text = "None is needed: its value is past the limit now." if breach.is_broken else text
            return [first, Cell(text), Cell("")]
        moves = self._moves(breach)
        shift = "; ".join(moves[:_FIRST_MOVES]) or "Withheld: it would single out a few rows"
        if len(moves) > _FIRST_MOVES:
            shift += f"; and {len(moves) - _FIRST_MOVES:,} more, listed below. It takes them all"
        held = scenario.held_out
        assert held is not None
        needed = formats.difference(breach.limit - now.value, unit)
        check = f"{change_words(held, unit)}, of the {needed} needed"
        check += f" · {status_label(held.status)}" * (held.status != "ok")
        return [first, Cell(shift, _cost(scenario)), Cell(on_unseen_rows(breach), check)]

    def _since(self) -> Iterator[Block]:
        if self._later is None or too_few(self._later.ess):
            return
        yield Heading("What has changed in the later sample")
        for k in self._main[:_MOST_WATERFALLS]:
            if self._rows[BASELINE][k].status == WITHHELD:
                continue
            study = self._study.on_same_rows(is_shared=True)
            indicator = study.indicator(self._study.asked_as(self._indicators[k]))
            found = account(
                study, self._later, study.measures_at([(self._keys[k], indicator)]), self._level
            )
            yield Picture([waterfall_chart(self._study, found)])

    def _rankings(self) -> Iterator[Block]:
        """For the mean prediction, and for the first quick indicator that has a limit."""
        limited = (self._indicators[k] for k in self._main if self._limit(k))
        quick = [one for one in limited if one.is_quick and not one.comparison]
        study = self._readers if rare_labels(self._study) else self._study
        for indicator in dict.fromkeys([study.indicator("mean"), *quick[:1]]):
            table = ranking(study, indicator, by="feature", group=None, checkpoint=no_op)
            measures = study.measures(indicator, group=None)
            table = shared_ranking(study, table, measures, self._features)
            if len(table):
                yield Heading(f"The ranking: what moves the {indicator.title} most")
                yield Picture([ranking_chart(table, study, top=10)])

    def _groups(self) -> Iterator[Block]:
        if keys := [k for k in self._withheld[1] if k not in self._main]:
            yield Heading("By group")
            yield from self._matrix(keys)

    def _models(self) -> Iterator[Block]:
        first, *others = self._study.sample.outcomes.models
        if not others:
            return
        yield Heading("Model against model")
        yield Paragraph(
            f"Each model minus {first}, on the same rows, with the band of that difference.", True
        )
        titles = {k: Cell(self._title(k)) for k in self._main if self._keys[k].model != first}
        yield from self._across_scenarios(titles, partial(self._against_model, first))

    def _against_model(self, other: Any, name: str, k: int) -> Cell:
        scenario, (model, label, group, _) = self._results.runs[name].scenario, self._keys[k]
        if not scenario or self._rows[name][k].status == WITHHELD:
            return Cell("–")
        indicator, pair = self._indicators[k], (str(model), other)
        found = scenario.difference(
            indicator, models=pair, label=label, group=group, band=self._level
        )
        return Cell(*change_words(found, indicator.unit).rstrip(")").split(" ("))

    def _appendix(self) -> Iterator[Block]:
        study = self._study
        of_indicators = (note for one in self._results.measures.indicators for note in one.notes)
        if notes := dict.fromkeys([*study.sample.notes, *of_indicators]):
            yield from (Heading("Notes on the data"), Items([note.shared for note in notes]))
        yield Heading("The method, and its limits")
        yield from map(Paragraph, METHOD)
        yield Heading("What was audited")
        yield Items(
            [
                f"{headline(study)}.",
                f"{len(study.table.columns):,} columns: {listing(study.table.columns, 60)}.",
                f"Fingerprint of the data (SHA-256): {fingerprint(study)}",
                f"ethik-widget {__version__}, "
                f"with alpha={study.alpha:g} and scale={study.scale!r}.",
            ]
        )
        yield Heading("The suite", 2)
        specs = {name: spec for name, (spec, _) in self._asked.items()}
        if any(spec != self._suite.scenarios[name] for name, spec in specs.items()):
            yield Paragraph(
                "Rare levels are left out here, and edges are rounded. Run it from its own file.",
                True,
            )
        try:
            yield Listing(suite_text(replace(self._suite, scenarios=specs)))
        except ValueError:
            # A function has no stored form, and its repr would hold an address.
            yield Listing(suite_text(Suite(specs)))
            yield Items([f"{self._title(k)} {self._limit(k)}".strip() for k in self._main])


def _picture(*charts: Chart) -> Picture:
    """The text around it says what the captions would."""
    return Picture([replace(chart, caption=()) for chart in charts])


def _first(lines: list[str]) -> list[str]:
    shown = [formats.shorten(line, 160) for line in lines[:_MOST_LINES]]
    return shown + [f"and {len(lines) - _MOST_LINES:,} more"] * (len(lines) > _MOST_LINES)


def _cost(scenario: Scenario) -> str:
    rows, kl = scenario._study.table.n_rows, formats.number(scenario.kl, 2)
    return f"{precision(rows, scenario.ess)} (KL {kl})"


def _caveat(scenario: Scenario) -> str:
    return caveat(scenario._study, scenario._solution, scenario.status).shared
