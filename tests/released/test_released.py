"""A program written against an earlier release keeps working, and gives the same results.

What may change: new names, new optional arguments, new columns after the old, more indicators to
choose from, and better bands and statuses.
"""

import json

import numpy as np
import pytest

from tests.released import long_program, program

RECORDED = json.loads(program.RESULTS.read_text("utf-8"))
MAY_BE_CORRECTED = {"low", "high", "status"}


def differences(old, new, place):
    if isinstance(old, dict) and "set" in old:
        yield from (f"{place} lacks {item}" for item in set(old["set"]) - set(new["set"]))
    elif isinstance(old, dict) and "table" in old:
        old, new = old["table"], new["table"]
        if list(new)[: len(old)] != list(old):
            yield f"{place} has the columns {list(new)}, and had {list(old)}"
        # In a histogram, which has no status, `low` and `high` are the edges of the bins.
        fixed = old.keys() - MAY_BE_CORRECTED if "status" in old else old
        yield from differences({name: old[name] for name in fixed}, new, place)
    elif isinstance(old, dict) and isinstance(new, dict):
        for name in old:
            if name in new:
                yield from differences(old[name], new[name], f"{place} / {name}")
            else:
                yield f"{place} lacks {name}"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for position, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{place}[{position}]")
    elif new != (pytest.approx(old, rel=1e-6, abs=1e-8) if isinstance(old, float) else old):
        yield f"{place} is {new!r}, and was {old!r}"


def accepts_every_old_call(old, new):
    def by_position(parameters):
        return [p for p in parameters if not p.startswith("*")]

    def same(was, now):
        # A default may be added. That of `threshold` may be a marker which stands for the old one.
        return was in (now, now.partition("=")[0]) or ("threshold=" in was and "threshold=" in now)

    in_order = by_position(old), by_position(new)
    by_keyword = [p.removeprefix("*, ") for p in new]
    added = [now for now in by_keyword if not any(same(p.removeprefix("*, "), now) for p in old)]
    return (
        len(in_order[0]) <= len(in_order[1])
        and all(map(same, *in_order))
        and all(any(same(was.removeprefix("*, "), now) for now in by_keyword) for was in old)
        and all("=" in p or p.startswith("*") for p in added)
    )


@pytest.mark.filterwarnings("ignore:1 of 9 stresses cannot be met")
@pytest.mark.parametrize("part", [p for p in program.PARTS if p is not program.signatures])
def test_results_are_those_of_the_release(part):
    name = part.__name__
    assert list(differences(RECORDED[name], program.results_of(part), name)) == []


@pytest.mark.filterwarnings("ignore:.* stresses cannot be met")
@pytest.mark.parametrize("part", long_program.PARTS)
def test_results_and_bands_on_a_long_table_are_those_of_the_release(part):
    old = json.loads(long_program.RESULTS.read_text("utf-8"))[part.__name__]
    new = program.results_of(part)
    assert list(differences(old, new, part.__name__)) == []
    for name in old:
        was, now = old[name]["table"], new[name]["table"]
        assert now["status"] == was["status"], name
        ends = (
            [own["some"] if isinstance(own, dict) else own for own in (one["low"], one["high"])]
            for one in (was, now)
        )
        was, now = (np.array(one, float) for one in ends)
        # As a share of the band's width.
        assert np.array_equal(np.isnan(was), np.isnan(now)), name
        assert not (np.abs(now - was) > 0.003 * (was[1] - was[0]) + 1e-9).any(), name


def test_every_released_name_takes_its_released_arguments():
    old, new = RECORDED["signatures"], program.results_of(program.signatures)
    assert old.keys() - new.keys() == set()
    called = [name for name in old if old[name] is not None]
    assert [name for name in called if not accepts_every_old_call(old[name], new[name])] == []


@pytest.mark.parametrize(
    ("new", "accepted"),
    [
        (["X", "n=1", "more=2", "*, band=None", "*, new=0"], True),
        (["X", "n=1", "band=None"], True),
        (["n=1", "X", "*, band=None"], False),
        (["X", "*, n=1", "*, band=None"], False),
        (["X", "n=2", "*, band=None"], False),
        (["X", "n=1"], False),
        (["X", "n=1", "*, band=None", "*, required"], False),
    ],
)
def test_a_break_of_a_signature_is_noticed(new, accepted):
    assert accepts_every_old_call(["X", "n=1", "*, band=None"], new) == accepted


@pytest.mark.parametrize(
    ("new", "accepted"),
    [
        ({"value": [0.5], "status": ["long tail"], "new": [1]}, True),
        ({"value": [0.5], "new": [1], "status": ["ok"]}, False),
        ({"value": [0.50001], "status": ["ok"]}, False),
        ({"value": [0.5, 0.5], "status": ["ok", "ok"]}, False),
    ],
)
def test_a_break_of_a_table_is_noticed(new, accepted):
    old = {"table": {"value": [0.5], "status": ["ok"]}}
    assert (not list(differences(old, {"table": new}, ""))) == accepted
