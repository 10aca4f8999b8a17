"""Metrics, `Versus`, a regression's Gini and `psi` on a table in partitions."""

import numpy as np
import pytest

import ethik_widget as ew
from tests.partitions.tables import assert_same, in_parts, loans, twins
from tests.questions import A_MINUS_B, METRICS, questions

TABLE = questions(12_000)


def test_metrics_and_their_comparisons_give_the_numbers_of_the_table_in_memory():
    audits = twins(TABLE, None, metrics=METRICS, group_by="language")
    names = [*METRICS, A_MINUS_B, ew.Gap(ew.Versus("judge", "A", "B"))]
    assert_same(*(audit.curves("length", names, taus=3) for audit in audits))
    spec = {"length": 0.4, "topic=code": 0.2}
    assert_same(*(audit.stress(spec).indicators(0.95, names=names) for audit in audits), 1e-5)
    assert_same(*(audit.figure("models", stress=spec).data for audit in audits), 1e-5)
    assert audits[1].breaking_point(A_MINUS_B, 0).value(A_MINUS_B) == pytest.approx(0, abs=1e-4)


def test_a_metric_may_be_a_dask_series_and_an_infinite_one_is_refused():
    table = in_parts(TABLE)
    scenario = ew.Audit(table, metrics={"quick": table["latency"] < 2}).stress({})
    assert scenario.value("quick") == pytest.approx((TABLE["latency"] < 2).mean())
    marks = TABLE["a_mark"].mask(TABLE.index == 7000, np.inf)
    with pytest.raises(Exception, match="is infinite"):
        ew.Audit(in_parts(TABLE.assign(a_mark=marks)), metrics=["a_mark"]).stress({}).value(
            "a_mark"
        )


def test_gini_psi_and_their_comparisons_are_near_those_in_memory():
    table = loans(12_000).assign(flat=lambda t: t["age"] / 100 + 0.2)
    options = {"y_true": "default", "task": "regression", "exposure": "loan"}
    audits = twins(table, {"a": "score", "b": "flat"}, **options)
    scenarios = [audit.stress({"age": 0.4}) for audit in audits]
    names = ["gini", ew.Versus("gini", "a", "b")]
    assert_same(*(one.indicators(0.95, names=names) for one in scenarios), 1e-4)
    assert_same(*(one.indicators(0.95, names="psi") for one in scenarios))
    assert audits[1].figure("lorenz").data["outcome"].iloc[-1] == pytest.approx(1)
