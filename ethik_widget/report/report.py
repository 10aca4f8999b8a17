"""`Report`: a suite's results on an audit, to test, show and hand in."""

import html
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from ethik_widget.analysis.matching.later import Later
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.suites.results import run_suite
from ethik_widget.analysis.suites.suite import Suite
from ethik_widget.charts.figure import checked_title
from ethik_widget.charts.files import to_csv
from ethik_widget.charts.screen.privacy import check_enough_rows
from ethik_widget.files import write_whole
from ethik_widget.inference.intervals import check_level
from ethik_widget.progress import stages
from ethik_widget.report.blocks import Block
from ethik_widget.report.first_page import FirstPage
from ethik_widget.report.sections import Sections
from ethik_widget.report.shown import Shown
from ethik_widget.report.typeset import pdf_writer, to_html

FORMATS = ("html", "pdf", "csv")


class Report:
    """Made by `Audit.report`. In a cell it shows its first page.

    >>> X, y_pred, y_true = ew.datasets.adult()
    >>> suite = ew.Suite({"older": {"age": ew.Plus(5)}}, limits={"accuracy": (0.9, None)})
    >>> print(ew.Audit(X, y_pred, y_true=y_true).report(suite).verdict)
    fail
    """

    def __init__(
        self,
        study: Study,
        suite: Suite,
        *,
        title: Any,
        band: Any,
        reverse: bool,
        later: Later | None,
        conclusion: Any = None,
        signatures: Any = (),
    ) -> None:
        if not isinstance(suite, Suite):
            raise TypeError(
                f"a report takes a Suite, not {type(suite).__name__}; write ew.Suite({{…}}), or "
                "ew.Suite.load(path)"
            )
        if (level := check_level(band)) is None:
            raise ValueError("a verdict rests on a band, so a report needs one; pass band=0.95")
        self.title = checked_title(title) or "Stress test report"
        signatures = [signatures] if isinstance(signatures, str) else list(signatures or ())
        if not all(isinstance(one, str) for one in [conclusion or "", *signatures]):
            raise TypeError(
                'conclusion is text, and signatures a list of names, as in ["Validator"]'
            )
        self.suite, self._results = suite, run_suite(study, suite, level)
        self._shown = shown = Shown(study, suite, self._results, level)
        self._first_page = FirstPage(shown, conclusion or "", signatures)
        self._sections = Sections(shown, reverse=reverse, later=later)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each scenario and indicator, with its band, its change and its verdict.

        >>> audit = ew.Audit(*ew.datasets.adult()[:2])
        >>> suite = ew.Suite({"older": {"age": 0.5}}, indicators="mean")
        >>> audit.report(suite).table["scenario"].tolist()
        ['baseline', 'older']
        """
        return self._results.with_unmeasured(self._results.table)

    @property
    def verdict(self) -> str | None:
        """The worst verdict: "fail", then "unclear", then "pass". None if there is none to give.

        >>> audit = ew.Audit(*ew.datasets.adult()[:2])
        >>> audit.report(ew.Suite({"richer": {"income": 0.5}})).verdict
        'unclear'
        """
        return self._results.verdict

    @property
    def verdicts(self) -> dict[str | None, str | None]:
        """The worst verdict of each model, by its name; that of a lone model is None.

        >>> X, y_pred, y_true = ew.datasets.adult()
        >>> audit = ew.Audit(X, {"ours": y_pred, "flat": y_pred / 4}, y_true=y_true)
        >>> audit.report(ew.Suite({}, limits={"accuracy": (0.8, None)})).verdicts
        {'ours': 'pass', 'flat': 'fail'}
        """
        return self._results.by_model

    @property
    def problems(self) -> dict[str, str]:
        """What could not be run or measured, or is not as agreed; in words that may quote a cell.

        Its keys are scenarios, indicators, or "threshold", "positive", "classes" and "models".

        >>> list(ew.Audit(*ew.datasets.adult()[:2]).report(ew.Suite({"a": {"pay": 1}})).problems)
        ['a']
        """
        runs, (_, unmeasured, _, objections) = self._results.runs, self._results.checks
        not_run = {name: run.problem for name, run in runs.items() if not run.scenario}
        found: dict[str, str] = {}
        for name, why in [*not_run.items(), *unmeasured.items(), *objections.items()]:
            found[name] = f"{found[name]}; {why}" if name in found else str(why)
        return found

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a .html, .pdf or .csv file. If saving fails, a file already there stays whole.

        >>> ew.Audit(*ew.datasets.adult()[:2]).report(ew.Suite({})).save("results.csv").name
        'results.csv'
        """
        kind = Path(path).suffix[1:].lower()
        if kind not in FORMATS:
            raise ValueError(f"cannot save {os.fspath(path)!r}: end it in .html, .pdf or .csv")
        return write_whole(path, self._to_bytes(kind))

    def _to_bytes(self, kind: str) -> bytes:
        if kind == "csv":
            return to_csv(self._shown.table)
        write = pdf_writer() if kind == "pdf" else to_html
        with stages("Report") as up_to:
            up_to(0.85)
            blocks = self._blocks
            up_to(1.0)
            document = write(self.title, blocks)
        return document.encode(errors="replace") if isinstance(document, str) else document

    @cached_property
    def _blocks(self) -> list[Block]:
        check_enough_rows(self._shown.study)
        return [*self._first_page.blocks(), *self._sections.blocks()]

    def __repr__(self) -> str:
        count = len(self.suite.scenarios)
        lines = [
            f"{self.title}: {self.verdict or 'no limits'} ({count} scenario{'s' * (count != 1)})"
        ]
        return "\n".join([*lines, *self._first_page.findings(), *self._first_page.omissions()])

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles from the notebook, and the notebook's from the page.
        blocks = self._first_page.blocks()
        lines = (
            len(self._results.measures.keys),
            len(self._first_page.findings()) + 2 * len(self._first_page.omissions()),
        )
        height = min(330 + 46 * lines[0] + 24 * lines[1], 900)
        page = html.escape(to_html(self.title, blocks))
        return (
            f'<iframe title="Report" sandbox srcdoc="{page}" '
            f'style="width:100%;height:{height}px;border:0"></iframe>'
        )
