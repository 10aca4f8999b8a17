"""The screen, a file, the stored picture and the saved page say the same of every state."""

from itertools import product

import pytest

import ethik_widget as ew
from tests.people import people
from tests.widget.blobs import blobs
from tests.widget.saved_page import SavedPage
from tests.widget.table_page import Page

X, SCORE, TRUTH = people(400)
X = X[["age", "hours", "sex"]]
AUDITS = {
    "models": (
        ew.Audit(X, {"a": SCORE, "b": SCORE**2}, y_true=TRUTH, group_by="sex"),
        {"model": "b"},
    ),
    "classes": (ew.Audit(X[:240], blobs()[1], group_by="sex"), {"label": 1}),
}
STRESSES = [
    ({"age": 0.3}, False),
    ({"age": 0.3}, True),
    ({"age": -0.2, "hours": ew.Mean(41)}, False),
]


@pytest.mark.parametrize(
    ("kind", "group", "stressed"), list(product(AUDITS, [None, "F"], STRESSES))
)
def test_all_four_agree(kind, group, stressed, tmp_path):
    (audit, chosen), (stress, hold) = AUDITS[kind], stressed
    w = ew.explore(
        audit, features=["age", "hours"], stress=stress, hold_others=hold, group=group, **chosen
    )
    live = Page(w).result("summary")["values"][0]
    moved = f"{live['before']} → {live['after']}"
    assert live["after"] == f"{w.scenario.value('mean', group=group, **chosen):.1%}"

    for view in ("surface", "influence"):
        w.view = view
        caption, picture = w.figure().chart.caption, w._picture_chart()
        assert picture.caption == caption
        assert moved in caption[1]
        assert ("Held still" in " ".join(caption)) == hold
        assert picture.panels[-1].marks[1].texts[0] == moved
    assert live["changeBand"] in caption[1]

    page = SavedPage(w, tmp_path / "page.html")
    label = chosen.get("label") and str(chosen["label"])
    assert page.value(-1, "mean", label) == live
    opening = page.answers["figures"][page.variant("mean", label)["figures"]]["opening"]
    assert opening["caption"] == caption
    drawn = Page(w).result("view")["chart"]["panels"]
    for saved, shown in zip(opening["panels"], drawn, strict=True):
        ours, theirs = (
            [m["y"] for m in one["marks"] if m["id"].startswith("marker")] for one in (saved, shown)
        )
        assert ours[0] == pytest.approx(theirs[0])
