import numpy as np
import pandas as pd
import pytest

import ethik_widget as ew
from tests.people import people

X, SCORE, TRUTH = people()


@pytest.fixture(scope="module")
def scenario():
    return ew.Audit(X, SCORE).stress({"age": 0.5})


def test_weights_have_the_index_of_the_table_and_are_the_callers_to_change(scenario):
    before, weights = scenario.value("mean"), scenario.weights
    assert weights.index.equals(X.index)
    assert weights.mean() == pytest.approx(1)
    weights.iloc[:300] = 0
    assert scenario.value("mean") == before


def test_shifts_are_in_standard_deviations_and_largest_first(scenario):
    table = scenario.shifts()
    assert table["shift"].abs().round(9).is_monotonic_decreasing
    columns = {
        "income": X["income"],
        "income=(missing)": 1.0 * X["income"].isna(),
        "town=west": 1.0 * (X["town"] == "west"),
    }
    for name, values in columns.items():
        values = values.dropna()
        after = np.average(values, weights=scenario.weights[values.index])
        expected = values.mean(), after, (after - values.mean()) / values.std(ddof=0)
        assert tuple(table.set_index("feature").loc[name, :"shift"]) == pytest.approx(expected)


def test_the_heaviest_rows_are_the_users_own(scenario):
    rows = scenario.rows(3)
    pd.testing.assert_frame_equal(rows[list(X)], X.nlargest(3, "age"))
    np.testing.assert_array_equal(rows["weight"], scenario.weights.nlargest(3))


def test_a_column_named_weight_is_not_overwritten():
    rows = ew.Audit({"weight": [60, 70, 80]}, [0.1, 0.2, 0.3]).stress({"weight": 0.5}).rows()
    assert list(rows) == ["stress weight", "weight", "prediction"]
    assert rows["weight"].tolist() == [80, 70, 60]


def test_a_resample_is_seeded_and_follows_the_stress(scenario):
    sample = scenario.resample(20_000, seed=0)
    pd.testing.assert_frame_equal(sample, scenario.resample(20_000, seed=0))
    target = np.average(X["age"], weights=scenario.weights)
    assert sample["age"].mean() == pytest.approx(target, abs=4 * sample["age"].sem())
    assert len(scenario.resample()) == len(X)
