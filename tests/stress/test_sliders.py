"""The τ rule, against NumPy's quantiles and the definitions written out."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata

from ethik_widget.engine.summaries import quantiles
from ethik_widget.inputs.table.reading import read_table
from ethik_widget.stress.sliders import Sliders

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "sorted": lambda rng, n: np.sort(rng.normal(size=n)),
    "log-normal": lambda rng, n: rng.lognormal(0, 3, n),
    "zero-inflated": lambda rng, n: rng.lognormal(size=n) * (np.arange(n) % 29 < 2),
    "mirrored": lambda rng, n: -rng.lognormal(size=n) * (np.arange(n) % 29 < 1),
    "counts": lambda rng, n: (np.arange(n) % 3 + rng.poisson(2, n)).astype(float),
    "two values": lambda rng, n: np.where(np.arange(n) % 17 == 1, 5.0, 2.0),
    # The evenly spaced probes of a long column see none of the spread.
    "periodic": lambda rng, n: rng.normal(size=n) * np.where(np.arange(n) % 12, 1, 1e3),
}


def slider_of(values, weights=None, **options):
    return Sliders(read_table(pd.DataFrame({"x": values})), weights, **options)["x"]


def upper_end(values, quantile, alpha):
    """max(q, T − 9·max(q − m, 0)), with the row on the cut counting in part."""
    shares = np.clip(alpha * len(values) - np.arange(len(values)), 0, 1)
    top = np.average(np.sort(values)[::-1], weights=shares)
    if len(np.unique(values)) == 2:
        return top
    return max(quantile, top - 9 * max(quantile - values.mean(), 0))


def assert_ends(slider, values, alpha, method):
    low, high = np.quantile(values, [alpha, 1 - alpha], method=method)
    expected = -upper_end(-values, -low, alpha), values.mean(), upper_end(values, high, alpha)
    assert (slider.lo, slider.centre, slider.hi) == pytest.approx(expected, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize(("n", "alpha"), [(3, 0.05), (40, 0.05), (999, 0.49), (25_000, 0.05)])
@pytest.mark.parametrize("shape", SHAPES)
def test_ends_follow_the_tail_rule(shape, n, alpha):
    values = SHAPES[shape](np.random.default_rng(0), n)
    slider = slider_of(values, alpha=alpha)
    assert_ends(slider, values, alpha, "linear")
    assert (slider.minimum, slider.maximum) == (values.min(), values.max())
    assert slider.sd == pytest.approx(values.std(), rel=1e-12)


@pytest.mark.parametrize("alpha", [0.0001, 0.00316, 0.05, 0.333333, 0.49])
@pytest.mark.parametrize("shape", SHAPES)
def test_ends_that_are_only_partly_sorted_give_the_same_tails(shape, alpha, monkeypatch):
    monkeypatch.setattr(quantiles, "_SORTED_WHOLE", 0)
    values = SHAPES[shape](np.random.default_rng(0), 100_000)
    assert_ends(slider_of(values, alpha=alpha), values, alpha, "linear")
    found, ordered, few = quantiles.spread(values, None, alpha), np.sort(values), 316
    assert (found.low.extreme, found.high.extreme) == (ordered[0], ordered[-1])
    excesses = ordered[few] - ordered[:few].mean(), ordered[-few:].mean() - ordered[-few - 1]
    assert (found.low.excess, found.high.excess) == pytest.approx(excesses, rel=1e-9)


@pytest.mark.parametrize("n", [50, 6000])
@pytest.mark.parametrize("shape", SHAPES)
def test_whole_weights_act_as_repeated_rows_with_the_inverted_cdf(shape, n):
    rng = np.random.default_rng(0)
    values, counts = SHAPES[shape](rng, n), np.resize([1, 3, 0, 2, 4], n)
    slider = slider_of(values, counts / counts.mean())
    # α falls exactly between two rows here, which is where rounding would pick the wrong one.
    repeated = np.sort(values.repeat(counts))
    cut = len(repeated) // 20
    low, high = repeated[cut - 1], repeated[-cut - 1]
    expected = -upper_end(-repeated, -low, 0.05), upper_end(repeated, high, 0.05)
    assert (slider.lo, slider.hi) == pytest.approx(expected, rel=1e-9, abs=1e-12)
    assert (slider.minimum, slider.maximum) == (repeated[0], repeated[-1])


@pytest.mark.parametrize("shape", SHAPES)
def test_without_the_tail_rule_a_side_may_stay_at_the_mean(shape):
    values = SHAPES[shape](np.random.default_rng(0), 500)
    slider = slider_of(values, tail_rule=False)
    low, high = np.quantile(values, [0.05, 0.95])
    expected = min(low, values.mean()), max(high, values.mean())
    assert (slider.lo, slider.hi) == pytest.approx(expected, rel=1e-12)


def test_a_common_level_runs_from_none_to_all_and_a_rare_one_to_twenty_times_its_share():
    table = read_table(pd.DataFrame({"c": ["a"] * 60 + ["b"] * 35 + ["z"] + [None] * 4}))
    sliders = Sliders(table, None)
    assert (sliders["c=a"].lo, sliders["c=a"].centre, sliders["c=a"].hi) == (0, 0.6, 1)
    assert (sliders["c=z"].lo, sliders["c=z"].hi) == (0, pytest.approx(0.2))
    assert sliders["c=(missing)"].hi == pytest.approx(0.8)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("ones", [1, 4, 5, 6, 50, 94, 95, 96])
def test_a_levels_counts_give_the_spread_of_its_column(ones, weighted):
    values = (np.arange(100) < ones).astype(float)
    counted = quantiles.share_spread(ones, 100 - ones, 0.05, weighted=weighted)
    method = "inverted_cdf" if weighted else "linear"
    expected = np.quantile(values, [0.05, 0.95], method=method)
    assert (counted.low.quantile, counted.high.quantile) == pytest.approx(expected)
    assert (counted.mean, counted.sd) == pytest.approx((values.mean(), values.std()))


def test_missing_rows_are_left_out_of_the_mean_and_the_quantiles():
    values = np.random.default_rng(0).normal(size=200)
    assert_ends(slider_of(np.append(values, [np.nan] * 50)), values, 0.05, "linear")


def test_on_ranks_the_slider_spans_mid_ranks_but_still_describes_the_values():
    values = np.random.default_rng(0).lognormal(size=300).round(1)
    slider = slider_of(values, scale={"x": "rank"})
    assert_ends(slider, (rankdata(values) - 0.5) / 300, 0.05, "linear")
    assert slider.ranked
    assert slider.mean == pytest.approx(values.mean())


def test_weighted_mid_ranks_are_those_of_repeated_rows():
    values, counts = np.array([3.0, 1, 3, 7]), np.array([1, 2, 3, 4])
    expected = (rankdata(values.repeat(counts)) - 0.5) / 10
    assert quantiles.mid_ranks(values, counts / 2.5).repeat(counts) == pytest.approx(expected)


def test_tau_and_target_are_inverses_and_exact_at_the_ends():
    slider = slider_of(np.random.default_rng(0).gamma(2, size=100))
    assert [slider.target(tau) for tau in (-1, 0, 1)] == [slider.lo, slider.centre, slider.hi]
    assert slider.target(0.5) == pytest.approx((slider.centre + slider.hi) / 2)
    taus = np.array([-1, -0.3, 0, 0.8])
    assert slider.tau(slider.target(taus)) == pytest.approx(taus)
    assert slider.tau(2 * slider.hi - slider.centre) == pytest.approx(2)
    assert slider_of([0.0] * 99 + [1], tail_rule=False).tau(0.5) == 0


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"alpha": 0.5}, ValueError, "below 0.5"),
        ({"alpha": float("nan")}, ValueError, "above 0"),
        ({"alpha": "5%"}, TypeError, "such as 0.05"),
        ({"scale": "log"}, ValueError, "'value', 'rank'"),
        ({"scale": {"x": "log"}}, ValueError, "'value', 'rank'"),
        ({"scale": {"y": "rank"}}, KeyError, "no feature 'y'"),
    ],
)
def test_bad_options_are_named(options, error, message):
    with pytest.raises(error, match=message):
        slider_of([1.0, 2.0, 4.0], **options)
