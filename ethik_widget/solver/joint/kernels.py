"""The array operations in the solver's inner loop, each on a block of rows that fits the cache."""

import math
from collections.abc import Iterator

import numpy as np

from ethik_widget.solver.arrays import Floats

# Up to this many constraints, second moments cost little more than first ones.
NARROW = 8
SMALL_EXPONENT = 0.02
_BLOCK_VALUES = 80_000


def runs(columns: np.ndarray) -> list[slice]:
    k, n = columns.shape
    size = max(512, _BLOCK_VALUES // (k + 2))
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def centred_blocks(columns: np.ndarray, centre: Floats) -> Iterator[tuple[slice, Floats]]:
    """Runs of rows, centred. The array that is yielded is scratch, overwritten by the next."""
    blocks = runs(columns)
    by_row = len(columns) > NARROW and columns.flags.f_contiguous
    scratch = np.empty((len(columns), blocks[0].stop), order="F" if by_row else "C")
    for block in blocks:
        z = scratch[:, : block.stop - block.start]
        if columns.dtype == float:
            np.subtract(columns[:, block], centre[:, None], out=z)
        else:
            z[...] = columns[:, block]
            z -= centre[:, None]
        yield block, z


def outer_sum(z: Floats, weights: Floats) -> Floats:
    """Σ w zzᵀ. May overwrite z."""
    if len(z) > NARROW:
        z *= np.sqrt(weights)
        return z @ z.T  # BLAS does half the work for a product with its own transpose
    # A matrix product this thin spends its time packing; a row at a time is twice as quick.
    products = np.empty((len(z), len(z)))
    for j, column in enumerate(z):
        products[j, : j + 1] = products[: j + 1, j] = z[: j + 1] @ (column * weights)
    return products


def small_exp(values: Floats, reach: float) -> Floats:
    """exp to 1e-14, for values within ±reach, itself at most `SMALL_EXPONENT`."""
    degree = 1
    while reach ** (degree + 1) > 1e-14 * math.factorial(degree + 1):
        degree += 1
    series = values * (1 / math.factorial(degree))
    for power in range(degree - 1, 0, -1):
        series += 1 / math.factorial(power)
        series *= values
    series += 1
    return series
