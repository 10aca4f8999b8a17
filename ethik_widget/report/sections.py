"""What a report says, section by section."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.caveats import caveat
from ethik_widget.analysis.differences import change_words
from ethik_widget.analysis.matching.change import account
from ethik_widget.analysis.matching.later import Later
from ethik_widget.analysis.origins import Matched, origin_of, with_origin
from ethik_widget.analysis.ranking import ranking
from ethik_widget.analysis.scenario import Scenario, is_match, lines_of, shift_table
from ethik_widget.analysis.search.selection import READABLE
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.suites.files import suite_text
from ethik_widget.analysis.suites.limits import BASELINE
from ethik_widget.analysis.suites.reverse import LARGEST_KL, Breach, breaches, on_unseen_rows
from ethik_widget.analysis.suites.suite import Suite
from ethik_widget.analysis.suites.verdicts import (
    UNCLEAR,
)
from ethik_widget.charts.asked import asked_words
from ethik_widget.charts.description import Chart
from ethik_widget.charts.screen.panel import headline
from ethik_widget.charts.screen.privacy import (
    FEWEST_ROWS,
    WITHHELD,
    rare_labels,
    scenario_reveals_rows,
    shown_features,
    too_few,
)
from ethik_widget.charts.screen.readers import (
    shared_ranking,
    shared_scenario,
    shared_spec,
    shared_study,
)
from ethik_widget.charts.terms import capital, precision
from ethik_widget.charts.verdicts import (
    SIGNS,
    cell,
    exact,
    limits_words,
)
from ethik_widget.charts.views.changes import waterfall_chart
from ethik_widget.charts.views.distribution import distribution_chart, distribution_table
from ethik_widget.charts.views.ranking import ranking_chart
from ethik_widget.charts.views.scenarios import scenarios_chart
from ethik_widget.charts.views.shifts import shifts_chart
from ethik_widget.charts.views.tables import VIEWS, table_figure
from ethik_widget.charts.wording import show_mean
from ethik_widget.indicators.catalog import CATALOG
from ethik_widget.indicators.keys import plainest
from ethik_widget.indicators.status import status_label
from ethik_widget.inputs.names import listing, text_of
from ethik_widget.progress import no_op, progress, stages
from ethik_widget.report.blocks import (
    Attachment,
    Banner,
    Block,
    Cell,
    Heading,
    Items,
    Paragraph,
    Picture,
    Table,
)
from ethik_widget.report.fingerprint import fingerprint
from ethik_widget.report.shown import Shown, for_a_reader
from ethik_widget.report.weak_segments import weak_segments
from ethik_widget.stress import formats
from ethik_widget.stress.specs import Spec
from ethik_widget.version import __version__

_MOST_LINES, _MAIN_MOVES = 12, 5
_PANELS_A_FIGURE, _MOST_WATERFALLS = 6, 3
# Of a shift that breaks a limit: the moves in its row, and those under the table.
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
    """All that follows the first page."""

    def __init__(self, shown: Shown, *, reverse: bool, later: Later | None) -> None:
        self._shown, self._reverse, self._later = shown, reverse, later
        self._study, self._suite, self._results = shown.study, shown.suite, shown.results
        self._keys, self._indicators, self._level = shown.keys, shown.indicators, shown.level

    @cached_property
    def _readers(self) -> Study:
        return shared_study(self._study)

    @cached_property
    def _asked(self) -> dict[str, tuple[Spec, bool]]:
        """Each scenario's spec as it may be printed, and whether that lacks some of it."""
        specs = self._suite.scenarios.items()
        shared = (
            (name, spec, shared_spec(self._study, spec, self._features)) for name, spec in specs
        )
        return {name: (with_origin(own, origin_of(spec)), cut) for name, spec, (own, cut) in shared}

    @cached_property
    def _features(self) -> list[str]:
        asked = (key for spec in self._suite.scenarios.values() for key in spec)
        return shown_features(self._study, asked)

    def blocks(self) -> list[Block]:
        names = self._suite.scenarios
        with stages("Report") as up_to:
            up_to(0.1)
            blocks = list(self._against_limits())
            for name in progress(names, len(names), "Scenarios"):
                blocks += self._scenario(name)
            up_to(0.85 if self._reverse else 0.1)
            blocks += self._reverse_tests()
            up_to(1.0)
            last: list[Any] = [self._since, self._performance, partial(weak_segments, self._shown)]
            last += [self._rankings, self._groups, self._appendix]
            for section in progress(last, len(last), "Sections"):
                blocks += section()
        return blocks

    def _against_limits(self) -> Iterator[Block]:
        keys = [k for k in self._shown.main if self._shown.limit(k)] or self._shown.main[
            :_PANELS_A_FIGURE
        ]
        if self._suite.scenarios and keys:
            yield Heading("The scenarios side by side")
            size = _PANELS_A_FIGURE if len(self._shown.rows) <= 8 else 4
            for first in range(0, len(keys), size):
                own = keys[first : first + size]
                yield _picture(
                    scenarios_chart(self._results, self._shown.withheld[0], own, self._level)
                )

    def _scenario(self, name: str) -> Iterator[Block]:
        scenario, problem = self._results.runs[name].scenario, self._results.runs[name].problem
        yield Heading(f"Scenario: {name}")
        yield Paragraph(f"Asked: {self._asked_words(name)}.", leads=True)
        if scenario is None:
            yield Banner(
                UNCLEAR, f"{SIGNS[UNCLEAR]} Not run, so unclear", capital(for_a_reader(problem))
            )
            return
        if scenario_reveals_rows(scenario):
            yield Paragraph("Its numbers are withheld, since they would single out a few rows.")
            return
        scenario = shared_scenario(scenario, self._readers, self._features)
        yield from (Paragraph(line, leads=True) for line in self._reached(scenario))
        rows = []
        for k in self._shown.main:
            row, shown = self._shown.rows[name][k], self._shown.cell(name, k)
            before = cell(self._shown.rows[BASELINE][k], self._indicators[k].unit)["value"]
            verdict = f"{SIGNS.get(shown['verdict'], '')} {shown['verdict']}".strip()
            change, _, band = shown["change"].rstrip(")").partition(" (")
            cells = [
                Cell(self._shown.title(k), shown["between"]),
                Cell(before),
                Cell(shown["value"], shown["band"]),
            ]
            cells += [Cell(change, band), Cell(self._shown.limit(k, name))]
            rows.append([*cells, Cell(verdict, status_label(row.status), shown["verdict"])])
        header = [
            "Indicator",
            "Baseline",
            "Estimate" if is_match(scenario) else "Stressed",
            "Change",
            "Limit",
            "Verdict",
        ]
        yield Table(header, rows, [2.2, 1, 1.5, 1.5, 1.1, 1])
        if scenario.spec:
            yield Heading(f"What else moved in “{formats.shorten(name, 60)}”", 2)
            shifts = shifts_chart(self._shifts(scenario), self._study, scenario, top=6)
            if not self._study.has("mean"):
                yield _picture(shifts)
                return
            table = distribution_table(self._readers, scenario, model=None, label=None, group=None)
            predictions = distribution_chart(table, self._readers, scenario)
            if len(predictions.panels) == 1:
                yield _picture(shifts, predictions)
            else:
                yield from map(_picture, (shifts, predictions))

    def _asked_words(self, name: str) -> str:
        spec, is_cut = self._asked[name]
        asked = _first(asked_words(self._study, spec))
        hidden = is_cut and not origin_of(spec)
        asked += ["shares of levels that are too rare, or absent, to be named"] * hidden
        return "; ".join(asked) or "no stress"

    def _reached(self, scenario: Scenario) -> Iterator[str]:
        sliders, shifts = self._study.sliders, self._shifts(scenario)
        if origin := scenario._origin:
            own = shifts if is_match(scenario) else shifts[shifts["feature"].isin(scenario.spec)]
            moves = [
                f"{name} {' → '.join(show_mean(sliders[name], mean) for mean in means)}"
                for name, *means, _ in own[:_MAIN_MOVES].itertuples(index=False)
            ]
            yield f"The main moves: {'; '.join(moves) or 'none'}."
            if isinstance(origin, Matched):
                yield (
                    "Its numbers are estimates. They assume that rows which look alike behave "
                    "alike, and their bands count the sampling error of both tables."
                )
            elif origin.check:
                yield f"When it was found, {origin.check}."
        else:
            # A line's own caption may hold a slider's position, which the words above have said.
            lines = [
                re.sub(r" (\(slider at )?τ=\S+?\)?(?=: )", "", one) for one in lines_of(scenario)
            ]
            yield "Reached: " + ("; ".join(_first(lines)) or "no change") + "."
        yield f"{capital(_cost(scenario))}. {_caveat(scenario)}".strip()

    def _performance(self) -> Iterator[Block]:
        offered = VIEWS.tabs_for(self._readers)
        views = [one for one in ("calibration", "roc", "lorenz") if one in offered]
        truth = self._study.sample.outcomes.truth
        is_thin = truth is None or too_few(np.sum(~np.isnan(truth)))
        if not views or rare_labels(self._study) or is_thin:
            return
        yield Heading("Performance, before any stress")
        charts = [table_figure(self._readers, one, group=None).chart for one in views]
        if all(len(one.panels) == 1 for one in charts):
            yield _picture(*charts)
        else:
            yield from map(_picture, charts)

    def _shifts(self, scenario: Scenario) -> pd.DataFrame:
        shifts = shift_table(scenario)
        return shifts[shifts["feature"].isin(self._features)]

    def _reverse_tests(self) -> Iterator[Block]:
        if not (self._reverse and self._results.checks.limits and self._features):
            return
        found = breaches(self._study, self._results, self._features)
        if not (found := [one for one in found if self._keys.index(one.key) in self._shown.main]):
            return
        yield Heading("The smallest shift that would break each limit")
        yield Paragraph(
            "This is reverse stress testing. A search can fit noise, so each shift is checked on "
            "rows that the search had not seen. For scale, keeping half of the rows costs KL 0.7.",
            True,
            leads=True,
        )
        rows = list(map(self._breach, found))
        yield Table(["Limit", "Smallest shift", "On unseen rows"], rows, [1.2, 2.2, 1.4], "left")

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
        unit, now = self._indicators[k].unit, self._shown.rows[BASELINE][k]
        first = Cell(
            f"{self._shown.title(k)} at {exact(breach.limit, unit)}",
            f"now {cell(now, unit)['value']}",
        )
        if now.status == WITHHELD:
            return [first, Cell("Withheld: it would single out a few rows"), Cell("")]
        if scenario is None:
            text = (
                f"None was found that sets {READABLE} features or fewer, up to KL {LARGEST_KL:g}."
            )
            text = "None is needed: its value is past the limit now." if breach.is_broken else text
            return [first, Cell(text), Cell("")]
        moves = self._moves(breach)
        shift = "; ".join(moves) or "Withheld: it would single out a few rows"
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
        for k in self._shown.main[:_MOST_WATERFALLS]:
            if self._shown.rows[BASELINE][k].status == WITHHELD:
                continue
            study = self._study.on_same_rows(is_shared=True)
            indicator = study.indicator(self._study.asked_as(self._indicators[k]))
            found = account(
                study, self._later, study.measures_at([(self._keys[k], indicator)]), self._level
            )
            yield Picture([waterfall_chart(self._study, found)])

    def _rankings(self) -> Iterator[Block]:
        """For the `plainest` indicator, and for the first quick one that has a limit."""
        limited = (self._indicators[k] for k in self._shown.main if self._shown.limit(k))
        quick = [one for one in limited if one.is_quick and not one.of_groups]
        study = self._readers if rare_labels(self._study) else self._study
        for indicator in dict.fromkeys([study.indicator(plainest(study.sample)), *quick[:1]]):
            table = ranking(study, indicator, by="feature", group=None, checkpoint=no_op)
            measures = study.measures(indicator, group=None)
            table = shared_ranking(study, table, measures, self._features)
            if (table["importance"] > table["chance"]).any():
                yield Heading(f"The ranking: what moves {indicator.in_a_sentence} most")
                yield Picture([ranking_chart(table, study, top=10)])

    def _groups(self) -> Iterator[Block]:
        if keys := [k for k in self._shown.listed if k not in self._shown.main]:
            yield Heading("By group")
            yield from self._shown.matrix(keys)

    def _appendix(self) -> Iterator[Block]:
        study = self._study
        of_indicators = (note for one in self._results.measures.indicators for note in one.notes)
        if notes := dict.fromkeys([*study.sample.notes, *of_indicators]):
            yield from (Heading("Notes on the data"), Items(list(map(for_a_reader, notes))))
        yield Heading("The method, and its limits")
        yield from map(Paragraph, METHOD)
        yield Heading("What was audited")
        yield Items(
            [
                f"{headline(study)}.",
                f"{len(study.table.columns):,} columns: {listing(study.table.columns, 60)}.",
                f"Fingerprint of the data (SHA-256): {fingerprint(study)}",
                f"A column's high and low ends are the values with {100 * study.alpha:g}% of the "
                "rows beyond them"
                + ", and some columns move by their ranks" * (study.scale != "value")
                + ".",
                f"Made with ethik-widget {__version__}.",
            ]
        )
        yield from self._the_suite()

    def _the_suite(self) -> Iterator[Block]:
        suite, shown = self._suite, self._shown
        lines = [f"Scenario “{name}”: {self._asked_words(name)}." for name in suite.scenarios]
        limits = self._results.checks.limits
        known = {one.name: k for k, one in reversed(list(enumerate(self._indicators)))}
        for name, own in limits.items():
            indicator = self._indicators[known[name]] if name in known else CATALOG.get(name)
            title = (
                indicator.in_a_sentence if indicator else f"the {self._results.checks.titles[name]}"
            )
            if indicator is None or name not in known or known[name] in shown.withheld[1]:
                words = limits_words(own, indicator.unit if indicator else "number")
                lines.append(f"Limit on {title}: {words}.")
        agreed = [f"“{text_of(suite.positive)}” as the positive class"] * (
            suite.positive is not None
        )
        agreed += [f"{len(suite.classes):,} classes"] if len(suite.classes or ()) > 2 else []
        if suite.threshold is not None:
            cuts = suite.threshold if isinstance(suite.threshold, dict) else {"": suite.threshold}
            each = (
                f"{exact(cut, 'number')}{f' for {name}' * bool(name)}" for name, cut in cuts.items()
            )
            agreed.append(f"the cut-off {', '.join(each)}")
        lines += [f"The limits were agreed with {' and '.join(agreed)}."] * bool(agreed)
        yield from (
            Heading("The suite", 2),
            Items(lines or ["It has no scenario and no limit."], leads=True),
        )
        specs = {name: spec for name, (spec, _) in self._asked.items()}
        # A rare class may be someone's stray text.
        stored = replace(
            suite, scenarios=specs, classes=None if rare_labels(self._study) else suite.classes
        )
        words = "Its file is attached"
        try:
            text = suite_text(stored)
        except ValueError:
            # A function has no stored form, and its repr would hold an address.
            text, words = suite_text(Suite(specs)), "Its scenarios are attached as a file"
        if stored != suite:
            words += ", with rare levels left out and edges rounded. Run it from its own file"
        yield Attachment("suite.json", text, f"{words}.")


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
    return for_a_reader(caveat(scenario._study, scenario._solution, scenario.status))
