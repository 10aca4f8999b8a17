"""`Change`: why an indicator differs between two audits."""

import pandas as pd

from ethik_widget.analysis.differences import Difference, change_words
from ethik_widget.analysis.matching.change import ACCOUNTING, Account
from ethik_widget.analysis.study import Study
from ethik_widget.charts.figure import Figure
from ethik_widget.charts.views.changes import waterfall_chart
from ethik_widget.stress import formats

_LINES_SHOWN = 6


class Change:
    """An indicator `before` and `after`, with a `table` of the parts that sum to the difference.

    Made by `Audit.explain_change`. `status` is the worse of the match's and the later sample's, and
    `notes` say what could not be matched.

    >>> X, y_pred, _ = ew.datasets.adult()
    >>> old = X["age"] > 30
    >>> change = ew.Audit(X[["age"]], y_pred).explain_change(ew.Audit(X[old], y_pred[old]), "mean")
    >>> round(change.before, 2), round(change.after, 2), change.table["column"][0]
    (0.24, 0.32, 'age')
    """

    def __init__(self, study: Study, account: Account) -> None:
        self._study, self._account = study, account
        self.before, self.after = account.before, account.after
        self.status, self.notes = account.status, list(map(str, account.notes))

    @property
    def table(self) -> pd.DataFrame:
        """`column, value, low, high`: the columns, then "(combinations)" and "(unexplained)".

        >>> audit = ew.Audit({"x": np.arange(99.0)}, np.arange(99.0))
        >>> len(audit.explain_change(audit, "mean").table)
        3
        """
        return self._account.table.copy()

    def figure(self) -> Figure:
        """A waterfall from before to after.

        >>> audit = ew.Audit({"x": np.arange(99.0)}, np.arange(99.0))
        >>> audit.explain_change(audit, "mean").figure()
        <Figure: 1 panel, 3 rows of data>
        """
        return Figure(waterfall_chart(self._study, self._account), self.table)

    def __repr__(self) -> str:
        indicator = self._account.measures.indicators[0]
        rows = list(self._account.table.itertuples(index=False))
        if len(rows) > _LINES_SHOWN:
            last = max(sum(row[0] not in self._study.table.columns for row in rows[-4:]), 2)
            rows = rows[: _LINES_SHOWN - last] + rows[-last:]
        lines = [f"{indicator.name}: {formats.change(self.before, self.after, indicator.unit)}"]
        lines += [
            f"  {r[0]}: {change_words(Difference._make([*r[1:], '']), indicator.unit)}"
            for r in rows
        ]
        lines += [f"status: {self.status}"] * (self.status != "ok")
        return "\n".join([*lines, *(f"note: {note}" for note in self.notes), ACCOUNTING])
