"""On worker processes, over loopback."""

import importlib
import os
import signal

import dask.dataframe as dd
import pytest
from dask.distributed import Client, LocalCluster, futures_of

import ethik_widget as ew
from tests.partitions.tables import assert_same, loans

TABLE = loans(12_000)
JOINT = {"age": 0.3, "savings": 0.2, "region=north": 0.1}


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster:
        yield cluster


def test_the_numbers_are_those_in_memory_and_a_closed_client_is_named(cluster, tmp_path):
    dd.from_pandas(TABLE, 5).to_parquet(tmp_path)
    options = {"y_true": "default", "group_by": "region"}
    twin = ew.Audit(TABLE, "score", **options)
    with Client(cluster):
        audit = ew.Audit(dd.read_parquet(tmp_path), "score", **options)
        assert_same(*(one.curves(None, ["mean", "f1"], taus=5) for one in (audit, twin)))
        scenarios = audit.stress(JOINT), twin.stress(JOINT)
        assert_same(*(one.indicators(0.95, names=["auc", "accuracy"]) for one in scenarios), 1e-4)
        assert scenarios[0].weights.max().compute() == pytest.approx(scenarios[1].weights.max())
    with pytest.raises(ValueError, match="client of this audit is closed"):
        audit.stress({"age": 0.1})
    with Client(cluster):
        assert audit.stress({"age": 0.1}).kl == pytest.approx(twin.stress({"age": 0.1}).kl)


def test_a_worker_that_is_killed_within_a_pass_changes_no_number(cluster, tmp_path):
    order, table, tester = tmp_path / "die", TABLE, os.getpid()

    def part(at):
        if at == 5 and order.exists() and os.getpid() != tester:
            order.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return table[at * 1500 : (at + 1) * 1500]

    with Client(cluster):
        audit = ew.Audit(dd.from_map(part, range(8), meta=TABLE[:0]), "score")
        calm = audit.stress(JOINT)
        order.touch()
        struck = audit.stress(JOINT)
        assert not order.exists()
        assert (struck.kl, struck.ess, struck.value("mean")) == (
            calm.kl,
            calm.ess,
            calm.value("mean"),
        )


def test_persisted_rows_that_are_gone_are_named(cluster):
    with Client(cluster) as client:
        table = dd.from_pandas(TABLE, 3).persist()
        audit = ew.Audit(table, "score")
        client.cancel(futures_of(table))
        with pytest.raises(ValueError, match="persisted on Dask's workers, and they no longer"):
            audit.stress(JOINT)
    with pytest.raises(ValueError, match="persisted on Dask's workers"):
        audit.stress(JOINT)


def test_a_scheduler_that_lacks_the_package_is_named(cluster, monkeypatch):
    class Absent:
        def __reduce__(self):
            return importlib.import_module, ("ethik_widget_that_is_not_installed",)

    with Client(cluster):
        audit = ew.Audit(dd.from_pandas(TABLE, 3), "score")
        monkeypatch.setattr("ethik_widget.inputs.partitions.table._Pass", lambda *_: Absent())
        with pytest.raises(ValueError, match="scheduler or a worker lacks ethik-widget"):
            audit.stress(JOINT)
