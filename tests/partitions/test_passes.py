"""How often the table is read, and which of its columns."""

import pickle
import threading

import numpy as np
import pytest

import ethik_widget as ew
from ethik_widget.engine.rows import ordered
from ethik_widget.inputs.partitions import table
from tests.partitions.tables import in_parts, loans
from tests.widget.table_page import Page

# Long enough for a sample to start Newton's method as it does on a table of any length.
TABLE = loans(200_000).assign(hours=lambda own: np.random.default_rng(1).uniform(20, 50, len(own)))
OPTIONS = {"y_true": "default", "group_by": "region"}


@pytest.fixture(autouse=True)
def as_released(monkeypatch):
    monkeypatch.setattr(table, "DRAWN_ROWS", 50_000)
    monkeypatch.setattr(table, "BLOCK_ROWS", 1 << 18)
    monkeypatch.setattr(ordered, "MOST_FETCHED", 1 << 17)


def test_opening_takes_four_passes_and_a_lone_slider_none(passes):
    w = ew.explore(in_parts(TABLE), "score", **OPTIONS)
    assert len(passes) == 4
    page, twin = Page(w), ew.explore(TABLE, "score", features=w.features, **OPTIONS)
    for name in w.features:
        for tau in (-0.8, 0.3):
            page.move(stress={name: tau})
            twin.stress = {name: tau}
            assert w._glance["values"] == twin._glance["values"]
        page.move(stress={name: None})
    assert len(passes) == 4


def test_all_the_curves_take_one_pass_and_a_joint_stress_three(passes):
    audit = ew.Audit(in_parts(TABLE), "score", **OPTIONS)
    passes.clear()
    audit.curves()
    assert len(passes) == 1
    passes.clear()
    audit.stress({"age": 0.3, "hours": -0.2, "owner": 0.1}).value("mean")
    assert passes[:-1] == [["age", "owner", "hours"]] * 2
    assert not {"income", "savings", "loan"} & set(passes[-1])
    passes.clear()
    audit.curves(
        ["hours", "loan"], taus=np.linspace(-0.8, 0.8, 21), given={"owner": 0.1}, band=0.95
    )
    assert len(passes) <= 5


def test_an_audit_and_its_scenario_can_be_pickled():
    import dask.dataframe as dd

    scenario = ew.Audit(dd.from_pandas(TABLE[:5000], 2), "score").stress({"age": 0.3, "owner": 0.1})
    assert pickle.loads(pickle.dumps(scenario)).value("variance") == scenario.value("variance")


def test_cards_start_no_thread_and_keep_the_users_callbacks(monkeypatch):
    import dask
    from dask.callbacks import Callback

    audit, tasks = ew.Audit(in_parts(TABLE[:20_000]), "score"), []
    monkeypatch.setattr("tqdm.tqdm.monitor_interval", 0)
    monkeypatch.setattr(threading.Thread, "start", None)
    with dask.config.set(scheduler="sync"), Callback(posttask=lambda key, *_: tasks.append(key)):
        audit.curves(["hours", "owner"], taus=5, given={"age": 0.1}, band=0.95)
    assert tasks
