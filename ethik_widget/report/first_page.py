"""A report's first page: the verdicts, why, the results at a glance, and lines to sign on."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

from ethik_widget.analysis.differences import change_words
from ethik_widget.analysis.suites.results import NOT_AS_AGREED
from ethik_widget.analysis.suites.verdicts import (
    FAIL,
    PASS,
    UNCLEAR,
)
from ethik_widget.charts.cut_offs import cut_off_text
from ethik_widget.charts.screen.panel import headline
from ethik_widget.charts.screen.privacy import (
    WITHHELD,
)
from ethik_widget.charts.terms import capital
from ethik_widget.charts.verdicts import (
    SIGNS,
    denoised,
    problem_lines,
    reason,
)
from ethik_widget.indicators.keys import models_with
from ethik_widget.inputs.names import counted
from ethik_widget.report.blocks import (
    Banner,
    Block,
    Cell,
    Heading,
    Items,
    Paragraph,
    Signatures,
    Table,
)
from ethik_widget.report.omissions import omissions
from ethik_widget.report.shown import Shown, for_a_reader
from ethik_widget.stress import formats

_MOST_FINDINGS, _MOST_CAUTIONS = 10, 3


class FirstPage:
    def __init__(self, shown: Shown, conclusion: str, signatures: Sequence[str]) -> None:
        self._shown, self._conclusion, self._signatures = shown, conclusion, signatures
        self._study, self._results = shown.study, shown.results

    def blocks(self) -> list[Block]:
        findings, count = self.findings(), len(self._shown.suite.scenarios)
        about = f"{headline(self._study)} · {counted(count, 'scenario')} and the baseline"
        blocks: list[Block] = [Paragraph(about, True), self._banner(), *self._by_model()]
        if cut := cut_off_text(self._study):
            blocks.append(Paragraph(f"A row counts as positive from the cut-off {cut}."))
        if findings:
            more = len(findings) - _MOST_FINDINGS
            rest = [f"And {more:,} more, marked in the tables."] * (more > 0)
            blocks.append(Items([*findings[:_MOST_FINDINGS], *rest]))
        blocks += map(Paragraph, self.omissions())
        if self._conclusion.strip():
            blocks.append(Heading("Conclusion", 2))
            blocks += map(Paragraph, filter(str.strip, self._conclusion.splitlines()))
        if self._signatures:
            blocks.append(Signatures(self._signatures))
        return [*blocks, *self._comparison(), *self._results_at_a_glance()]

    def findings(self) -> list[str]:
        """What failed, what could not be run or measured, and then what is unclear."""
        shown = self._shown
        found = {FAIL: [], "": problem_lines(self._results, for_a_reader), UNCLEAR: []}
        verdicts = iter(self._results.verdicts)
        repeated = set(shown.withheld[1]) - set(shown.listed)
        for name, run in self._results.runs.items():
            own, which = list(islice(verdicts, len(shown.keys))), formats.shorten(name, 60)
            if run.scenario is None:
                problem = for_a_reader(run.problem).rstrip(".")
                found[""].append(f"Unclear: “{which}” could not be run: {problem}.")
                continue
            for k, (row, verdict) in enumerate(zip(shown.rows[name], own, strict=True)):
                if (
                    row.verdict in (FAIL, UNCLEAR)
                    and k not in repeated
                    and verdict.why != NOT_AS_AGREED
                ):
                    indicator = shown.indicators[k]
                    title = shown.title(k) if k in shown.listed else capital(indicator.title)
                    why = reason(
                        row, indicator.unit, verdict, verdict.why and for_a_reader(verdict.why)
                    )
                    why = "it rests on too few rows to be shown" if row.status == WITHHELD else why
                    end = "." * (why[-1] != "?")
                    found[row.verdict].append(
                        f"{capital(row.verdict)}: “{which}”, {title}: {why}{end}"
                    )
        return [line for lines in found.values() for line in lines]

    def omissions(self) -> list[str]:
        """What the numbers leave out, and what casts doubt on them all."""
        cautions = [for_a_reader(one) for one in self._study.sample.notes if one.kind == "caution"]
        return [*omissions(self._study, self._results), *cautions[:_MOST_CAUTIONS]]

    def _banner(self) -> Banner:
        verdict = self._results.verdict
        text = f"{SIGNS[verdict]} Overall verdict: {verdict}" if verdict else "No verdict"
        counts = self._counts(range(len(self._shown.keys)))
        return Banner(
            verdict or "", text, f"Checks: {counts}." if counts else "The suite sets no limits."
        )

    def _counts(self, keys: Collection[int]) -> str:
        results, width = self._results, len(self._shown.keys)
        counts = Counter(
            one.word for at, one in enumerate(results.verdicts) if one.limit and at % width in keys
        )
        counts.update(results.with_unmeasured(results.table[:0])["verdict"])
        words = {FAIL: "failed", UNCLEAR: "unclear", PASS: "passed"}
        return ", ".join(f"{counts[name]:,} {word}" for name, word in words.items() if counts[name])

    def _by_model(self) -> Iterator[Block]:
        if len(verdicts := self._results.by_model) < 2 or not self._results.verdict:
            return
        rows = []
        for model, word in verdicts.items():
            own = set(self._results.keys_of(model))
            said = Cell(f"{SIGNS[word]} {word}", verdict=word) if word else Cell("no limit")
            rows.append([Cell(str(model)), said, Cell(self._counts(own))])
        yield Table(["Model", "Verdict", "Checks"], rows, [1.7, 1, 2.5], "left")

    def _results_at_a_glance(self) -> Iterator[Block]:
        shown = self._shown
        yield Heading("Results", 2)
        yield from shown.matrix(shown.main)
        signs = "  ".join(f"{sign} {name}" for name, sign in SIGNS.items()) + ". "
        words = (
            signs * bool(self._results.verdict)
            + f"Under each value is its {100 * shown.level:g}% band."
        )
        estimates = " ≈ marks an estimate for a later sample, made without its outcomes."
        yield Paragraph(words + estimates * any(map(shown.is_estimate, shown.rows)), True)

    def _comparison(self) -> Iterator[Block]:
        shown, sample = self._shown, self._study.sample
        first = next(iter(sample.models), None)
        keys = [
            k
            for k in shown.main
            if shown.keys[k].model != first
            and first in models_with(sample, shown.indicators[k])
            and shown.depends_on_model(k)
        ]
        limited = {shown.keys[k].indicator for k in shown.main if shown.limit(k)}
        keys = [k for k in keys if shown.keys[k].indicator in limited] or keys
        if not keys:
            return
        yield Heading("Model against model", 2)
        yield Paragraph(
            f"Each model minus {first}, on the same rows, with the band of that difference. "
            "“≈ 0” says that the two cannot be told apart.",
            True,
            True,
        )
        titles = {k: Cell(shown.title(k)) for k in keys}
        yield from shown.across_scenarios(titles, partial(self._against_model, first))

    def _against_model(self, other: Any, name: str, k: int) -> Cell:
        shown, scenario = self._shown, self._results.runs[name].scenario
        (model, label, group, _), row = shown.keys[k], shown.rows[name][k]
        if not scenario or row.status == WITHHELD:
            return Cell("–")
        indicator, pair = shown.indicators[k], (str(model), other)
        found = scenario.difference(
            indicator, models=pair, label=label, group=group, band=shown.level
        )
        value, low, high = (denoised(one, row.value) for one in found[:3])
        found = found._replace(value=value, low=low, high=high)
        text, _, band = change_words(found, indicator.unit).rstrip(")").partition(" (")
        is_close = bool(band) and found.may_be_zero
        return Cell(f"{text} ≈ 0" if is_close and value else text, band)
