"""The fast path against a root finder per target over all the rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.stats import rankdata

from ethik_widget.analysis import summaries
from ethik_widget.analysis.summaries import Budget, Features, Summaries, Targets
from ethik_widget.engine import fast
from ethik_widget.engine.summaries import columns as columns_module
from ethik_widget.engine.summaries import tilts
from ethik_widget.engine.summaries.bins import Grid
from ethik_widget.engine.summaries.quantiles import Spread
from ethik_widget.inputs.table.reading import read_table
from ethik_widget.stress.sliders import Sliders

TAUS = np.array([-1, -0.9, -0.35, 0, 0.05, 0.6, 1])
SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "uniform": lambda rng, n: rng.random(n),
    "exponential": lambda rng, n: rng.exponential(size=n),
    "gamma": lambda rng, n: rng.gamma(5, size=n),
    "log-normal": lambda rng, n: rng.lognormal(0, 3, n),
    "left-skewed": lambda rng, n: -rng.lognormal(0, 1, n),
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "u-shaped": lambda rng, n: rng.beta(0.2, 0.2, n),
    "zero-inflated": lambda rng, n: rng.lognormal(0, 1, n) * (rng.random(n) < 0.1),
    "clipped": lambda rng, n: rng.normal(size=n).clip(-1, 1),
    "outlier": lambda rng, n: np.append(rng.normal(size=n - 1), 1e9),
    "counts": lambda rng, n: rng.poisson(4, n).astype(float),
    "tenths": lambda rng, n: rng.normal(size=n).round(1),
    "nearly whole": lambda rng, n: rng.poisson(4, n) + 0.25 * (np.arange(n) == n - 2),
    "two values": lambda rng, n: np.where(rng.random(n) < 0.02, 7.5, -3.0),
    "tiny": lambda rng, n: rng.normal(size=n) * 1e-10,
    "huge": lambda rng, n: rng.normal(size=n) * 1e12,
    "vast": lambda rng, n: rng.normal(size=n) * 1e140,
    "shifted": lambda rng, n: rng.normal(size=n) + 1.7e9,
    "missing": lambda rng, n: np.where(rng.random(n) < 0.3, np.nan, rng.gamma(2, size=n)),
}


class Case:
    """A table with two columns to average and two supports, one of them tied to the feature."""

    def __init__(self, frame, weights=None, **options):
        rng = np.random.default_rng(1)
        self.table = read_table(pd.DataFrame(frame))
        self.features = list(self.table.features.values())
        n = self.table.n_rows
        first = np.nan_to_num(self.table.values(self.features[0].name))
        tied = rankdata(first) / n + rng.normal(0, 0.2, n)
        self.columns = np.array([tied, tied > 0.7])
        self.supports = np.array([tied > 0.7, rng.random(n) < 0.5])
        self.weights = np.ones(n) if weights is None else weights
        self.sliders = Sliders(self.table, weights, **options)

    def summaries(self, n_jobs=1, kept=0):
        return Summaries(Features(self.sliders, n_jobs), self.columns, self.supports, kept)

    def solve(self, points, n_jobs=1):
        return self.summaries(n_jobs).solve(self.features, points)

    def check(self, swept, targets=None):
        for row, feature in enumerate(self.features):
            values = self.sliders.stressed_values(feature.name)
            for point, target in enumerate((swept.targets if targets is None else targets)[row]):
                self.check_point(values, target, [field[row, point] for field in swept])

    def check_point(self, values, target, found):
        _, xi, ess, kl, leverage, feasible, means, support_ess = found[:8]
        assert feasible
        moved = ~np.isnan(values) & (self.weights > 0)
        width = np.ptp(values[moved])
        z, base = (values[moved] - target) / width, self.weights[moved]
        shares = tilt(z, base, xi * width)
        sd = np.sqrt(shares @ z**2)
        # The unstressed mean is only as exact as a float can be.
        assert abs(shares @ z) <= 1e-9 * sd + (xi == 0) * 2 * np.spacing(abs(target)) / width
        if xi != 0:
            shares = tilt(z, base, root(z, base))
        weights = self.weights.copy()
        weights[moved] = shares * base.sum()
        kept = weights > 0
        ratios = weights[kept] / self.weights[kept]
        assert kl == pytest.approx(weights[kept] @ np.log(ratios) / weights.sum(), abs=1e-8)
        assert ess == pytest.approx(effective(weights), rel=1e-7)
        assert means == pytest.approx(self.columns @ weights / weights.sum(), rel=1e-8, abs=1e-9)
        assert support_ess == pytest.approx([effective(weights[s]) for s in self.supports], 1e-7)
        largest = (shares * (1 + (z**2 / sd**2 if sd else 0))).max()
        if xi != 0 and abs(largest - 0.2) > 1e-6:
            assert (leverage > 0.2) == (largest > 0.2)


def tilt(z, weights, xi):
    exponents = np.where(z == 0, 0, -np.inf) if np.isinf(xi) else xi * z
    shares = weights * np.exp(exponents - exponents.max())
    return shares / shares.sum()


def root(z, weights):
    if z.min() == 0 or z.max() == 0:
        return np.inf
    return np.sinh(brentq(lambda a: tilt(z, weights, np.sinh(a)) @ z, -60, 60, xtol=1e-14))


def effective(weights):
    return weights.sum() ** 2 / (weights @ weights) if weights @ weights else 0.0


def some_weights(n):
    rng = np.random.default_rng(2)
    weights = rng.lognormal(0, 1, n) * (rng.random(n) < 0.9)
    return weights / weights.mean()


@pytest.fixture
def no_way_back(monkeypatch):
    def refuse(*_):
        raise AssertionError("the summary should have been enough")

    monkeypatch.setattr(tilts.Tilts, "_solve_on_rows", refuse)


@pytest.mark.usefixtures("no_way_back")
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_summaries_give_what_the_rows_give(shape, weighted):
    n = 3000
    values = SHAPES[shape](np.random.default_rng(0), n)
    case = Case({"x": values}, some_weights(n) if weighted else None)
    case.check(case.solve(TAUS))


@pytest.mark.usefixtures("no_way_back")
@pytest.mark.parametrize("shape", ["normal", "log-normal", "zero-inflated", "nearly whole"])
def test_blocks_of_a_long_column_add_up(shape):
    case = Case({"x": SHAPES[shape](np.random.default_rng(0), 140_000)})
    case.check(case.solve(np.array([-1, 0.9])))


@pytest.mark.parametrize(
    "values", [[0, 1, 2, 1e6], [0, 1, 99, 100], [0] * 99 + [1], [3, 8], [1e-100, 1, 2, 1e100]]
)
def test_short_awkward_columns_hit_their_targets(values):
    case = Case({"x": np.array(values, dtype=float)})
    case.check(case.solve(TAUS))


@pytest.mark.parametrize("weighted", [False, True])
def test_levels_and_being_missing_match_their_own_columns(weighted):
    rng = np.random.default_rng(0)
    levels = rng.choice(np.array(["a", "b", "c", None]), 900, p=[0.6, 0.3, 0.02, 0.08])
    case = Case(
        {"c": levels, "flag": rng.random(900) < 0.3}, some_weights(900) if weighted else None
    )
    assert len(case.features) == 5
    case.check(case.solve(TAUS))


@pytest.mark.parametrize("shape", ["log-normal", "missing", "zero-inflated"])
def test_ranked_features_are_tilted_on_ranks_and_report_their_own_mean(shape):
    values = SHAPES[shape](np.random.default_rng(0), 2000)
    case = Case({"x": values}, scale="rank")
    swept = case.solve(TAUS)
    targets = np.array([case.sliders[f.name].target(TAUS) for f in case.features])
    case.check(swept, targets)
    seen = values[~np.isnan(values)]
    ranks = (rankdata(seen) - 0.5) / len(seen)
    for target, mean in zip(targets[0], swept.targets[0], strict=True):
        z = np.where(np.abs(ranks - target) < 1e-15, 0, ranks - target)
        assert mean == pytest.approx(tilt(z, 1, root(z, 1)) @ seen, rel=1e-8)


def test_targets_near_a_face_on_it_and_beyond_it():
    values = np.random.default_rng(0).normal(size=4000)
    case = Case({"x": values})
    least, most = values.min(), values.max()
    inside = np.array([[least, least + 1e-9, least + 0.01, most - 1e-6, most]])
    swept = case.solve(Targets(inside))
    case.check(swept)
    assert swept.xi[0, [0, -1]].tolist() == [-np.inf, np.inf]
    beyond = case.solve(Targets(np.array([[least - 1e-9, most + 1, np.nan]])))
    assert not beyond.feasible.any()
    assert all(np.isnan(field).all() for field in (beyond.means, beyond.kl, beyond.ess))


def test_a_summary_that_is_too_coarse_gives_way_to_the_rows(monkeypatch):
    coarse = Grid(anchor=0, octaves=1, panels=1, bins=4, degree=1)
    monkeypatch.setattr(columns_module, "grid_for", lambda *_: coarse)
    monkeypatch.setattr(tilts, "fine_grid", lambda *_: coarse)
    case = Case({"x": np.random.default_rng(0).lognormal(size=2000)}, some_weights(2000))
    case.check(case.solve(TAUS))


@pytest.mark.parametrize("shape", ["normal", "log-normal", "zero-inflated", "missing", "outlier"])
def test_a_budget_is_spent_unless_the_boundary_comes_first(shape):
    case = Case({"x": SHAPES[shape](np.random.default_rng(0), 2000)})
    swept = case.solve(Budget(0.2))
    case.check(swept)
    assert (np.sign(swept.xi) == [-1, 1]).all()
    assert swept.kl[np.isfinite(swept.xi)] == pytest.approx(0.2, abs=1e-8)
    assert (swept.kl[np.isinf(swept.xi)] <= 0.2).all()
    assert np.isinf(swept.xi[0, 0]) == (shape == "zero-inflated")


def assert_equal(one, other):
    np.testing.assert_equal(*(own._replace(tails=own.tails.tolist()) for own in (one, other)))


def test_threads_change_no_number(monkeypatch):
    monkeypatch.setattr(summaries, "THREADED_ROWS", 0)
    monkeypatch.setattr(summaries, "BATCH_VARIABLES", 4)
    rng = np.random.default_rng(0)
    case = Case({name: make(rng, 1500) for name, make in SHAPES.items()})
    one, three = (case.solve(TAUS, n_jobs=jobs) for jobs in (1, 3))
    assert_equal(one, three)


@pytest.mark.parametrize("suspects", [1, 256])
def test_a_dominant_row_is_found_though_neither_extreme_nor_heaviest(monkeypatch, suspects):
    monkeypatch.setattr(columns_module, "SUSPECTS", suspects)
    values, weights = np.sort(np.random.default_rng(0).normal(size=1000)), np.ones(1000)
    weights[[500, -8]] = 60, 50
    case = Case({"x": values}, weights / weights.mean())
    swept = case.solve(TAUS)
    case.check(swept)
    assert swept.leverage[0, -1] > 0.2


@pytest.mark.parametrize("weighted", [False, True])
def test_a_drag_reads_no_row(monkeypatch, weighted):
    n = 20_000
    case = Case(
        {"x": np.random.default_rng(0).normal(size=n)}, some_weights(n) if weighted else None
    )
    kept = case.summaries(kept=1 << 24)
    kept.solve(case.features, np.ones(1))
    with monkeypatch.context() as patch:
        patch.setattr(case.sliders, "stressed_values", None)
        swept = kept.solve(case.features, np.array([-0.85, 0.3]))
    case.check(swept)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n", [300, 220_001])
def test_compiled_passes_change_no_number(monkeypatch, n, weighted):
    pytest.importorskip("numba")
    rng = np.random.default_rng(0)
    shapes = "normal", "shifted", "vast", "zero-inflated", "cauchy", "missing"
    frame = {name: SHAPES[name](rng, n) for name in shapes}
    weights = some_weights(n) if weighted else None
    assert fast.load()
    compiled = Case(frame, weights).solve(Budget(0.2))
    monkeypatch.setattr(fast, "_kernels", None)
    assert_equal(compiled, Case(frame, weights).solve(Budget(0.2)))


def test_passing_over_short_tails_changes_no_diagnostics(monkeypatch):
    rng = np.random.default_rng(0)
    frame = {name: make(rng, 2000) for name, make in SHAPES.items()}
    case = Case(frame)
    assert case.sliders["normal"].short_tails == (True, True)
    assert case.sliders["exponential"].short_tails == (True, False)
    passed_over = case.solve(TAUS).diagnostics
    assert passed_over[..., 2].any()
    monkeypatch.setattr(Spread, "short_tails", (False, False))
    np.testing.assert_array_equal(passed_over, Case(frame).solve(TAUS).diagnostics)


def test_a_sweep_needs_no_columns_no_supports_and_no_features():
    case = Case({"x": np.arange(10.0)})
    nothing = Summaries(Features(case.sliders), np.empty((0, 10)), np.empty((0, 10), bool))
    assert nothing.solve(case.features, TAUS).means.shape == (1, 7, 0)
    assert nothing.solve([], TAUS).kl.shape == (0, 7)


def test_kept_summaries_of_several_features_share_their_statistics():
    rng = np.random.default_rng(0)
    case = Case({"x": rng.normal(size=500), "y": rng.gamma(2, size=500)}, some_weights(500))
    kept = case.summaries(kept=1 << 24)
    together = case.solve(TAUS)
    for feature, means in zip(case.features, together.means, strict=True):
        np.testing.assert_allclose(kept.solve([feature], TAUS).means[0], means, atol=1e-8)
    assert len({id(kept.prepare(feature)[1]) for feature in case.features}) == 1
