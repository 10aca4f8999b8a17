from functools import partial

import numpy as np
import pytest

from ethik_widget.stress import formats


@pytest.mark.parametrize(
    ("unit", "span"), [("share", np.inf), ("number", np.inf), ("number", 0.01), ("duration", 9.0)]
)
def test_many_values_read_as_each_does_alone(unit, span):
    rng = np.random.default_rng(0)
    ties, near_one = np.arange(2000) / 2000, 1 - np.geomspace(1e-9, 1e-2, 400)
    wide = rng.normal(size=1594) * 10.0 ** rng.integers(-12, 12, 1594)
    odd = [np.nan, np.nan, np.inf, -np.inf, -0.0, 5e-324]
    values = np.r_[ties, ties + 1e-13, rng.normal(0.1, 0.002, 2000), near_one, wide, odd]
    word = partial(formats.quantity, unit=unit, span=span)
    worded = formats.each(word, values.reshape(4, -1))
    assert worded.shape == (4, 2000)
    assert worded.ravel().tolist() == list(map(word, values.tolist()))


@pytest.mark.parametrize(
    ("low", "high", "word", "unit", "words"),
    [
        (0.143951, 0.144038, formats.quantity, "share", "14.395% to 14.404%"),
        (38.58, 38.61, formats.quantity, "number", "38.58 to 38.61"),
        (0.12001, 0.12004, formats.difference, "share", "+12.001 pts to +12.004 pts"),
        (0.25, 0.25 + 1e-15, formats.quantity, "share", "25.0% to 25.0%"),
    ],
)
def test_a_narrow_bands_ends_read_apart(low, high, word, unit, words):
    assert formats.band(low, high, word, unit) == words
