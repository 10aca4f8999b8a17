"""Work shared by threads: its order, its errors, and numbers that do not depend on their count."""

import multiprocessing
import threading
import warnings

import numpy as np
import pandas as pd
import pytest

import ethik_widget as ew
from ethik_widget.engine.joint.design import Design
from ethik_widget.engine.threads import SHARED_ROWS, in_threads
from tests.people import people

LONG = SHARED_ROWS + 1001


def mapped(work, items, n_jobs):
    return list(in_threads(work, items, n_jobs))


def test_threads_keep_the_order_of_the_pieces():
    assert mapped(lambda x: x * x, range(20), 3) == [x * x for x in range(20)]


def test_work_within_the_pool_does_not_wait_for_the_pool():
    assert mapped(lambda x: sum(mapped(abs, range(x), 64)), range(70), 64)[-1] == 68 * 69 // 2


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_has_a_pool_of_its_own():
    assert mapped(abs, [-1, -2], 2) == [1, 2]
    child = multiprocessing.get_context("fork").Process(target=mapped, args=(abs, [-1, -2], 2))
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def test_an_error_in_one_piece_reaches_the_caller_and_stops_the_rest():
    started = []

    def work(piece):
        started.append(piece)
        return 1 / (piece - 2)

    with pytest.raises(ZeroDivisionError):
        list(in_threads(work, range(1000), 2))
    assert len(started) < 10


@pytest.mark.parametrize("failing", [0, 1])
def test_an_error_in_any_thread_reaches_the_caller_and_stops_the_rest(failing):
    started, both = [], threading.Barrier(2, timeout=30)

    def work(piece):
        started.append(piece)
        if piece < 2:
            both.wait()
        if piece == failing:
            raise ZeroDivisionError
        threading.Event().wait(0.01)

    with pytest.raises(ZeroDivisionError):
        mapped(work, range(1000), 2)
    assert len(started) < 1000


def test_an_overflow_that_the_caller_expects_is_quiet_in_every_thread():
    both = threading.Barrier(2, timeout=30)

    def work(_):
        both.wait()
        return np.exp(np.array([1e4]))[0]

    with warnings.catch_warnings(action="error"), np.errstate(over="ignore"):
        assert mapped(work, range(2), 2) == [np.inf, np.inf]


@pytest.mark.parametrize("numbers", [0, 1, 3])
def test_passes_over_pieces_give_the_formulas(path, numbers):
    rng = np.random.default_rng(0)
    # Too many pairs of levels for one group of cells.
    levels = [codes == at for codes in rng.integers(21, size=(2, LONG)) for at in range(21)]
    columns = [*rng.normal(size=(numbers, LONG)), *levels]
    design = Design.of(columns, columns[0], n_jobs=3)
    assert len(design.rows.groups) == 2
    xi, centre = rng.normal(0, 0.2, (2, len(columns)))
    z = np.array(columns) - centre[:, None]
    expected = np.exp(xi @ z)
    (moments,) = design.tilted_moments(xi[None], centre[None])
    np.testing.assert_allclose(design.weights(xi, centre), expected, rtol=1e-12)
    np.testing.assert_allclose(moments.first, z @ expected / expected.sum(), atol=1e-12)
    second = design.moments(expected, centre, second=True).second
    np.testing.assert_allclose(second, (z * expected) @ z.T / expected.sum(), atol=1e-12)
    np.testing.assert_allclose(design.along(xi, centre), xi @ z, atol=1e-12)
    basis = rng.normal(size=(len(columns), 2))
    np.testing.assert_allclose(design.squares(basis, centre), ((basis.T @ z) ** 2).sum(0), 0, 1e-9)
    kept = np.flatnonzero(~levels[0] | (np.arange(LONG) % 50 > 0))
    assert len(kept) > SHARED_ROWS
    np.testing.assert_array_equal(
        design.take(kept).rows.values(slice(None)), np.array(columns)[:, kept]
    )
    np.testing.assert_array_equal(design.bounds, [np.min(columns, 1), np.max(columns, 1)])


def test_a_match_and_a_stress_are_the_same_to_the_bit_on_any_number_of_threads(path):
    X, score, truth = people(LONG)
    new = people(LONG, seed=1)[0].eval("hours = hours * 0.9 + 2")
    one, three = (ew.Audit(X, score, y_true=truth, n_jobs=n_jobs) for n_jobs in (1, 3))
    for ask in (lambda a: a.match(new), lambda a: a.stress({"age": 0.4, "income": -0.2})):
        alone, shared = ask(one), ask(three)
        pd.testing.assert_series_equal(alone.weights, shared.weights, check_exact=True)
        pd.testing.assert_frame_equal(
            alone.indicators(band=0.95), shared.indicators(band=0.95), check_exact=True
        )
        assert alone.notes == shared.notes
    weights = three.match(new).weights
    assert np.average(X["hours"], weights=weights) == pytest.approx(new["hours"].mean(), rel=1e-9)
