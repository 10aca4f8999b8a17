"""A later table is read as the audit read its own, and its time is no trait of its population."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import ethik_widget as ew

TRAITS = ["age", "town"]


def accounts(n=900, seed=0, ageing=0.0):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "age": rng.normal(45 + ageing, 10, n).round(),
            "town": rng.choice(["Albi", "Brest", "Caen"], n),
            "shop": [f"shop {at}" for at in np.minimum(rng.geometric(0.08, n), 45)],
            "years": rng.uniform(0.1, 1, n),
            "copies": rng.integers(1, 5, n),
            "lot": np.arange(n) * 3 // n,
        }
    )
    rows["score"] = expit((rows["age"] - 45) / 10 + (rows["town"] == "Albi") - 0.5)
    rows["late"] = (rng.random(n) < rows["score"]).astype(int)
    return rows


OLD, NEW = accounts(), accounts(seed=1)


def audit_of(rows=OLD, more=(), **options):
    return ew.Audit(rows[[*TRAITS, *more]], rows["score"], y_true=rows["late"], **options)


def monitored(audit, rows=NEW, by="lot", **options):
    return audit.monitor(rows, by=by, **{"y_pred": "score", "y_true": "late"} | options)


def accuracy(rows, by="lot"):
    return ((rows["score"] >= 0.5) == rows["late"]).groupby(rows[by]).mean().tolist()


def saved(rows):
    return pd.read_csv(io.StringIO(rows.to_csv(index=False)))


SCORE, LATE = OLD["score"].to_numpy(), OLD["late"].to_numpy()
WORDS = np.where(LATE, "bad", "good")
THREE = np.c_[SCORE / 2, 1 - SCORE, SCORE / 2]
READINGS = [
    (SCORE, LATE, {"threshold": 0.3}),
    (1 - SCORE, LATE, {"positive": 0}),
    (np.c_[SCORE, 1 - SCORE], WORDS, {"positive": "bad"}),
    (np.c_[SCORE, 1 - SCORE], LATE, {"classes": [1, 0]}),
    (np.where(SCORE > 0.5, "bad", "good"), WORDS, {}),
    (600 + 100 * SCORE, LATE, {"threshold": 640}),
    ({"a": SCORE, "b": np.c_[1 - SCORE**2, SCORE**2]}, LATE, {"threshold": {"b": 0.2}}),
    (THREE, np.array(["x", "y", "z"])[OLD["copies"] % 3], {"classes": ["z", "x", "y"]}),
    (3 * SCORE, np.where(OLD["lot"] == 1, np.nan, LATE * 2.5), {"task": "regression"}),
]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    reading=st.sampled_from(READINGS),
    weights=st.sampled_from([None, "copies"]),
    exposure=st.sampled_from([None, "years"]),
    groups=st.sampled_from([None, "town", "shop", ["town", "lot"]]),
    max_levels=st.sampled_from([{}, {"max_levels": 4}]),
    as_series=st.booleans(),
)
def test_the_audited_table_handed_back_needs_no_weights_and_observes_its_baseline(
    reading, weights, exposure, groups, max_levels, as_series
):
    y_pred, y_true, options = reading
    X = OLD.drop(columns=["score", "late"])
    named = {"sample_weight": weights, "exposure": exposure, "group_by": groups}
    named = {name: X[own] if own and as_series else own for name, own in named.items()}
    audit = ew.Audit(X, y_pred, y_true=y_true, **options, **named, **max_levels)
    matched = audit.match(X, y_pred=y_pred)
    np.testing.assert_allclose(matched.weights, audit.stress({}).weights, rtol=1e-7)

    wanted = ["mean", "total", "accuracy", "rmse", "auc", "observed", "parity_gap"]
    names = [name for name in wanted if name in audit.indicators]
    table = audit.monitor(X, by=[0] * len(X), y_pred=y_pred, y_true=y_true, indicators=names)
    for column in ("observed", "value"):
        np.testing.assert_allclose(table[column], table["baseline"], rtol=1e-6, atol=1e-9)


def test_weights_in_a_named_column_count_in_a_match_or_are_said_to_be_absent():
    audit = ew.Audit(OLD[[*TRAITS, "copies"]], SCORE, sample_weight="copies")
    mean = np.average(OLD["age"], weights=audit.match(NEW).weights)
    assert mean == pytest.approx(np.average(NEW["age"], weights=NEW["copies"]))
    assert "no column 'copies' of weights" in audit.match(NEW[TRAITS]).notes[0]


def test_an_exposure_on_one_side_observes_nothing():
    table = monitored(audit_of(exposure=OLD["years"].to_numpy()), y_true=None, indicators="total")
    assert table["observed"].isna().all()
    assert "exposure" in table.attrs["notes"][0]
    with pytest.raises(ValueError, match="X_new has an exposure, and the audit none"):
        monitored(audit_of(), exposure="years")


def test_rows_with_no_exposure_leave_a_total_known():
    rows = OLD.assign(years=OLD["years"].mask(OLD.index % 100 == 0, 0))
    claims = rows["late"] * (rows["years"] > 0)
    rows["late"] = claims / rows["years"]
    table = monitored(
        audit_of(rows, ["years"], exposure="years"), rows, indicators="observed_total"
    )
    np.testing.assert_allclose(table["observed"], claims.groupby(rows["lot"]).sum())


def test_groups_keep_the_audits_spelling_and_one_of_them_is_enough():
    audit, shouted = audit_of(group_by="town"), NEW.assign(town=NEW["town"].str.upper())
    in_albi = NEW[NEW["town"] == "Albi"]
    for rows in (shouted, in_albi):
        table = monitored(audit, rows, indicators=["accuracy", ew.Gap("accuracy")])
        assert table[table["group"] == "Albi"]["observed"].tolist() == pytest.approx(
            accuracy(in_albi)
        )
    change = audit.explain_change(audit_of(shouted, group_by="town"), "mean", group="Albi")
    assert change.after == pytest.approx(in_albi["score"].mean())


def test_a_gap_that_leaves_out_a_new_group_is_incomplete():
    new = NEW.assign(town=NEW["town"].mask(NEW.index % 5 == 0, "Dijon"))
    audit = ew.Audit(OLD[["age"]], SCORE, group_by=OLD["town"])
    table = audit.monitor(new, by="lot", y_pred="score", group_by="town", indicators="parity_gap")
    assert set(table["status"]) == {"incomplete"}
    assert "180 rows of X_new have a group that X lacks ('Dijon')" in table.attrs["notes"][0]


def test_outcomes_that_have_not_come_leave_the_rest_observed():
    table = monitored(audit_of(), NEW.assign(late=np.nan), indicators=["accuracy", "mean"])
    assert table["observed"][::2].isna().all()
    np.testing.assert_allclose(table["observed"][1::2], NEW.groupby("lot")["score"].mean())


def test_outcomes_alone_are_observed_with_no_predictions():
    table = monitored(audit_of(), y_pred=None, indicators="observed")
    np.testing.assert_allclose(table["observed"], NEW.groupby("lot")["late"].mean())


def test_later_predictions_are_of_the_audited_kind():
    for wrong in (NEW["late"], NEW["score"] * 100):
        with pytest.raises(ValueError, match="audited predictions are probabilities"):
            audit_of().match(NEW, y_pred=wrong)
    with pytest.raises(ValueError, match="audited predictions are labels"):
        ew.Audit(OLD[TRAITS], LATE).match(NEW, y_pred="score")
    # Probabilities that happen to be 0 and 1 are still those of the positive class.
    audit = ew.Audit(OLD[TRAITS], 1 - SCORE, y_true=LATE, positive=0)
    table = monitored(audit, y_pred=(NEW["age"] > 55) * 1.0, indicators="mean")
    np.testing.assert_allclose(table["observed"], (NEW["age"] > 55).groupby(NEW["lot"]).mean())


@pytest.mark.parametrize(
    ("before", "after", "mean"),
    [
        (["1.234,5", "2.000,0", "3.100,5"], ["2.000", "3.000"], 2500),
        (["true", "false"], ["true"], 1),
        ([f"{kilos} kg" for kilos in range(60, 90)], ["70 kg", "80 kg"], 75),
    ],
)
def test_text_that_the_audit_settled_is_read_alike(before, after, mean):
    audit = ew.Audit({"x": np.resize(before, 900)}, SCORE)
    balance = audit.match({"x": np.resize(after, 300)}).balance()
    assert balance["target"].item() == pytest.approx(mean)


@pytest.mark.parametrize(
    ("before", "after"), [("branch", "web"), (0, 7), (np.nan, 2.5), (None, "web"), (1.5, np.nan)]
)
def test_a_column_that_never_varied_and_now_does_leaves_a_period_unmatched(before, after):
    audit = audit_of(OLD.assign(channel=before), ["channel"])
    new = NEW.assign(channel=pd.Series([before, before, after])[NEW["lot"]].to_numpy())
    assert monitored(audit, new)["status"].tolist() == ["ok", "ok", "unmatched"]
    assert audit.match(new).notes[0].startswith("channel was not matched: it is")
    assert audit.match(OLD.assign(channel=before)).notes == []


def test_new_gaps_are_no_change_of_correlation():
    old, new = (rows.assign(twin=rows["age"] + 5 * rows["copies"]) for rows in (OLD, NEW))
    notes = audit_of(old, ["twin"]).match(new.assign(age=new["age"].mask(new.index % 2 == 0))).notes
    assert "are missing, and no row of X is" in " ".join(notes)
    assert "correlation" not in " ".join(notes)


DAYS = pd.date_range("2023-07-01", periods=1800, freq="5h")


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("opened", DAYS),
        ("opened", DAYS.strftime("%Y-%m-%d")),
        ("issued", DAYS.strftime("%b-%Y")),
        ("stamp", DAYS.to_numpy("datetime64[s]").astype(float)),
        ("ticket", np.r_[np.arange(900)[::-1], np.arange(900, 1800)]),
        ("scoreYear", np.repeat([2023, 2024], 900)),
        ("as of", np.repeat(DAYS[[0, -1]], 900)),
    ],
)
def test_a_column_that_marks_time_changes_no_match(name, cells):
    old, new = OLD.assign(**{name: cells[:900]}), accounts(seed=1, ageing=3)
    new[name] = cells[900:]
    audit, plain = audit_of(old, [name]), audit_of().match(new)
    matched = audit.match(new)
    np.testing.assert_allclose(matched.weights, plain.weights, rtol=1e-7)
    added = [note for note in matched.notes if note not in plain.notes]
    assert len(added) == (old[name].nunique() > 1)
    assert all(note.startswith(f"{name} was left out, since it only marks") for note in added)
    assert set(monitored(audit, new)["status"]) == {"ok"}


def test_a_date_of_birth_and_a_quantity_that_left_its_range_are_traits():
    def with_births(rows):
        return rows.assign(born=pd.Timestamp("2024") - pd.to_timedelta(365 * rows["age"], "D"))

    older = with_births(accounts(seed=1, ageing=8))
    assert ew.Audit(with_births(OLD)[["born"]], SCORE).match(older).value("mean") == pytest.approx(
        older["score"].mean(), abs=0.02
    )
    table = monitored(audit_of(more=["years"]), NEW.assign(years=NEW["years"] * 365))
    assert set(table["status"]) == {"unmatched"}


def test_the_column_of_the_periods_is_not_matched_unless_it_is_asked_for():
    audit = audit_of(more=["lot"])
    assert monitored(audit)["ess"].min() > 600
    assert monitored(audit, features=["lot"])["ess"].max() <= 300


@pytest.mark.parametrize(
    "names",
    [
        ["30/11/2023", "31/12/2023", "31/01/2024"],
        ["01/11/2023", "01/12/2023", "01/01/2024"],
        ["Nov 2023", "Dec 2023", "Jan 2024"],
        ["Nov-23", "Dec-23", "Jan-24"],
        ["9/2023", "10/2023", "1/2024"],
        ["Q3 2023", "Q4 2023", "Q1 2024"],
        ["2023-W9", "2023-W10", "2024-W1"],
        ["November", "December", "January"],
        ["week 8", "week 9", "week 10"],
    ],
)
@pytest.mark.parametrize("dtype", [str, "category"])
def test_periods_as_text_run_in_the_order_of_time(names, dtype):
    by = pd.Series(np.array(names)[NEW["lot"]]).astype(dtype)
    table = monitored(audit_of(), by=by, band=None)
    assert table["period"].tolist() == names
    assert table["observed"].tolist() == pytest.approx(accuracy(NEW))


def test_categories_keep_an_order_of_their_own_and_an_order_in_doubt_is_refused():
    stages = ["pilot", "launch", "after"]
    assert (
        monitored(audit_of(), by=pd.Categorical.from_codes(NEW["lot"], stages))["period"].tolist()
        == stages
    )
    with pytest.raises(ValueError, match="day could be first or second"):
        monitored(audit_of(), by=np.array(["01/03/2024", "02/02/2024", "03/01/2024"])[NEW["lot"]])


@pytest.mark.parametrize(
    "form",
    [
        lambda times: times,
        lambda times: times.astype(str),
        lambda times: times.astype(str).astype("category"),
        lambda times: np.array([pd.Timestamp(text) for text in times.astype(str)], object),
        lambda times: times.strftime("%Y-%m"),
    ],
)
def test_periods_are_cut_by_the_clock_of_the_datas_zone(form):
    times = pd.date_range("2024-03-01", periods=900, freq="h", tz="Pacific/Auckland")
    table = monitored(audit_of(), NEW.assign(at=form(times)), by="at", freq="M")
    assert table["rows"].tolist() == [31 * 24, 900 - 31 * 24]


def test_empty_rows_belong_to_no_period():
    spaced = NEW.set_axis(2 * NEW.index).reindex(range(1800))
    assert monitored(audit_of(), spaced)["observed"].tolist() == pytest.approx(accuracy(NEW))


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (NEW[:0], "X_new has no rows"),
        (NEW[:0].reindex(range(3)), "X_new has no rows"),
        (pd.concat([NEW, pd.DataFrame({"town": ["Total"], "late": [400]})]), "skipfooter=1"),
        (pd.concat([pd.DataFrame({"age": ["years"], "score": ["%"]}), NEW]), r"skiprows=\[1\]"),
    ],
)
def test_a_misread_file_is_blamed_and_not_its_arguments(rows, words):
    audit = audit_of(group_by="town")
    with pytest.raises(ValueError, match=words):
        monitored(audit, saved(rows))
    with pytest.raises(ValueError, match=words):
        audit.match(saved(rows))


def test_a_level_called_total_is_no_sum():
    rows = OLD.assign(town=OLD["town"].mask(OLD.index > 800, "Total"))
    assert audit_of(rows).match(rows).kl == pytest.approx(0, abs=1e-12)


def test_a_note_tells_the_ends_of_a_range_apart():
    west = np.r_[np.linspace(-122.45, -122.3, 450), np.linspace(-121.9, -121.6, 450)]
    scenario = ew.Audit({"west": west}, SCORE).match({"west": np.linspace(-122.45, -121.6, 500)})
    assert re.search("between −122.30+ and −121.90+,", " ".join(scenario.notes))


def test_many_columns_that_cannot_all_be_met_are_relaxed_together():
    rng = np.random.default_rng(0)
    old, new = (pd.DataFrame(rng.integers(4, size=(2000, 12))).add_prefix("c") for _ in range(2))
    # In X each twin repeats its column. In X_new one row in a hundred is otherwise.
    old = old.join(old.add_suffix(" twin"))
    new = new.join(new.mask(rng.random(new.shape) < 0.01, 0).add_suffix(" twin"))
    audit = ew.Audit(old, rng.random(2000))
    scenario = audit.match(new)
    assert list(scenario.spec) == list(old)
    assert scenario.balance()["gap"].abs().max() < 0.02
    np.testing.assert_allclose(audit.stress(scenario.spec).weights, scenario.weights, rtol=1e-6)
