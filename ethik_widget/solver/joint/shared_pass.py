"""One pass over the rows that gives many tilts' sums.

With x = (1, z), a row's *products* are xᵢxⱼ for i ≤ j, and then each term and each support times x.
A block's weights under all the tilts are W = exp(rates·x), and W times the products is their sums.
"""

from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.progress import Checkpoint, no_op
from ethik_widget.solver.arrays import Floats, Mask
from ethik_widget.solver.fast import compiled
from ethik_widget.solver.sums import add, blocks, tilt
from ethik_widget.solver.threads import in_threads

# A block's widest array stays in the processor's cache. A piece is one thread's turn.
_BLOCK_VALUES, _BLOCKS_A_PIECE = 48_000, 20


class Rows(NamedTuple):
    """Each array is contiguous."""

    phi: Floats  # (k, n)
    prior: Floats | None
    terms: Floats  # (columns, n)
    supports: Mask  # (supports, n)

    def take(self, index: np.ndarray) -> "Rows":
        return Rows(*(None if part is None else part.take(index, -1) for part in self))  # type: ignore[arg-type]


class Regression(NamedTuple):
    """By tilt: what gives the rows' squared distances and residuals."""

    distances: Floats  # times the products xᵢxⱼ
    residuals: Floats  # for each function, times (x, terms)


class Frame(NamedTuple):
    """What a pass needs besides the rows. Φ, and then the terms, are centred and scaled.

    With no `regression` the pass is rough: it gives the `products` alone, leaves out the supports,
    and is in single precision.
    """

    centre: Floats
    scale: Floats
    rates: Floats
    regression: Regression | None
    stride: int  # 2 takes every other block: a fair sample, even of a sorted table
    heaviest: float = 1.0  # the largest sample weight


class Totals(NamedTuple):
    """By tilt. A row has the weight p, the leverage h = p·distance, and q = p / (1 − h).

    With the heaviest sample weight for its own, its leverage would be H.
    """

    products: Floats  # weighted
    squares: Floats  # Σp²·x, and then for each support
    of_rows: Floats  # Σq² and Σq⁴
    of_effects: Floats  # for each residual r: Σu², Σu³ and Σu⁴, where u = q·r
    largest: Floats  # p and H


def joined(first: Totals, second: Totals) -> Totals:
    """Those of two sets of rows together."""
    added: Totals = add(first, second)
    return added._replace(largest=np.maximum(first.largest, second.largest))


def sum_rows(rows: Rows, frame: Frame, n_jobs: int = 1, checkpoint: Checkpoint = no_op) -> Totals:
    size, is_rough = len(rows.phi) + 1, frame.regression is None
    none = Regression(np.empty((0, 0)), np.empty((0, 0, 0)))
    real = np.float32 if is_rough else float
    by_tilt = [np.array(one, real, order="C") for one in (frame.rates, *(frame.regression or none))]
    prior = np.empty(0) if rows.prior is None else rows.prior
    given: Any = rows.phi, prior, rows.terms, rows.supports[:0] if is_rough else rows.supports
    widest = max(len(frame.rates) * max(by_tilt[2].shape[1], 1), size * len(rows.terms), 16)
    block = max(_BLOCK_VALUES // widest, 256)
    given += frame.centre, frame.scale, *by_tilt, frame.heaviest

    marked = len(rows.supports) * size
    products = size * (size + 1) // 2 + len(rows.terms) * size + marked
    ends = np.cumsum([0, products, size + marked, 2, 3 * by_tilt[2].shape[1], 2]).tolist()

    def piece(own: slice) -> Totals:
        checkpoint()
        arguments: Any = *given, own.start, own.stop, block, frame.stride
        with np.errstate(all="ignore"):
            sums = sum_piece(*arguments)
        return Totals(*(sums[:, start:stop] for start, stop in pairwise(ends)))

    pieces = blocks(rows.phi.shape[1], block * _BLOCKS_A_PIECE * frame.stride)
    totals = reduce(joined, in_threads(piece, pieces, n_jobs))
    return totals._replace(of_effects=totals.of_effects.reshape(len(frame.rates), -1, 3))


@compiled
def sum_piece(
    phi: Floats,
    prior: Floats,
    terms: Floats,
    supports: Mask,
    centre: Floats,
    scale: Floats,
    rates: Floats,
    distances: Floats,
    residuals: Floats,
    heaviest: float,
    start: int,
    stop: int,
    block: int,
    stride: int,
) -> Floats:
    """Some rows' `Totals`, side by side. An empty `prior` is 1; no `distances` means rough."""
    size, is_rough, found = len(phi) + 1, not len(distances), []
    pairs = size * (size + 1) // 2
    for first in range(start, stop, block * stride):
        run = slice(first, min(first + block, stop))
        z = (np.concatenate([phi[:, run], terms[:, run]]) - centre[:, None]) * (1 / scale[:, None])
        products = _products(z.astype(rates.dtype, copy=False), size, supports[:, run])
        x = products[:size]
        weights = tilt(x, rates, prior[run].astype(rates.dtype) if len(prior) else None)
        # Unlike `@`, this releases the interpreter's lock however small its result.
        sums = [np.dot(weights, products.T)]
        if not is_rough:
            own = residuals.reshape(-1, len(z) + 1) @ np.concatenate([x, z[size - 1 :]])
            own = own.reshape(len(rates), -1, own.shape[1])
            gains = heaviest / np.where(prior[run] > 0, prior[run], np.inf) if len(prior) else None
            effects = _effects(weights, distances @ products[:pairs], own, gains)
            if len(supports):
                x = np.concatenate([x, products[-len(supports) * size :]])
            sums += [np.dot(np.square(weights, out=weights), x.T), *effects]
        found.append(np.hstack(sums))
    totals = np.sum(found, axis=0, dtype=float)
    if not is_rough:
        totals[:, -2:] = np.max(found, axis=0)[:, -2:]
    return np.asarray(totals)


def _products(z: Floats, size: int, supports: Mask) -> Floats:
    """`z` is Φ's columns and then the terms."""
    channels = [*z[size - 1 :], *supports]
    out = np.empty((size * (size + 1) // 2 + len(channels) * size, z.shape[1]), z.dtype)
    x, place = out[:size], size
    x[0], x[1:] = 1, z[: size - 1]
    for j in range(1, size):
        np.multiply(x[j], x[j:], out=out[place : (place := place + size - j)])
    for channel in channels:
        np.multiply(channel, x, out=out[place : (place := place + size)])
    return out


def _effects(
    shares: Floats, distances: Floats, residuals: Floats, gains: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """A block's last three `Totals`; `gains` are H / h. It overwrites the middle two arguments."""

    def sum_of(first: Floats, second: Floats) -> Floats:
        return np.asarray(np.einsum("...n,...n->...", first, second))

    distances *= shares
    highest = distances if gains is None else distances * gains
    largest = np.stack([shares.max(axis=1), highest.max(axis=1)], axis=1)
    inflated = np.divide(shares, np.subtract(1, distances, out=distances), out=distances)
    residuals *= inflated[:, None]
    np.square(inflated, out=inflated)
    of_rows = np.stack([inflated.sum(axis=1), sum_of(inflated, inflated)], axis=1)
    squares = residuals * residuals
    powers = squares.sum(axis=-1), sum_of(squares, residuals), sum_of(squares, squares)
    return of_rows, np.stack(powers, axis=-1).reshape(len(shares), -1), largest
