"""One more pass, for the tilts of a batch that lean on their last rows.

With x = (1, z), a row's exponent and its score s are each a line in x, and its weight is p.
"""

import math
from typing import NamedTuple

import numpy as np

from ethik_widget.solver.arrays import Floats, Ints
from ethik_widget.solver.fast import compiled
from ethik_widget.solver.joint.shared_pass import Rows
from ethik_widget.solver.sums import blocks, reduce, spread_out
from ethik_widget.solver.threads import in_threads

# A piece's exponents and scores stay in the processor's cache. It is a multiple of any `Lanes`.
_PIECE = 2**16
_PROBES = 20_000


class Scan(NamedTuple):
    """Of one tilt. Rows that weigh nothing are neither `last` nor `outer`."""

    last: int  # the row with the largest exponent
    outer: Ints  # the rows with the largest scores, which almost surely include the top √n
    scores: Floats  # theirs
    sd: float  # of all the scores, under the sample weights
    sums: Floats  # Σp·s² times x, each term, and s²


def scan_tails(
    rows: Rows, weights: Floats | None, centre: Floats, scale: Floats, lines: Floats, n_jobs: int
) -> list[Scan]:
    """`lines` are, by tilt, those of the exponent and the score. `weights` have a mean of 1."""
    n, prior = rows.phi.shape[1], np.empty(0) if rows.prior is None else rows.prior
    cuts = _cuts(rows, centre, scale, lines[:, 1])

    def piece(own: slice) -> list[tuple[float, int, Ints, Floats, Floats]]:
        out, found = np.empty((2, _PIECE)), []
        both = out[:, : own.stop - own.start]
        exponents, scores = both
        is_out = prior[own] == 0
        for line, cut in zip(lines, cuts, strict=True):
            given = rows.phi, prior, rows.terms, centre, scale, line, own.start, own.stop
            with np.errstate(all="ignore"):
                sums = sum_scored(*given, out)
            weighted = scores if weights is None else scores * weights[own]
            sums = np.append(sums, (weighted.sum(), weighted @ scores))
            if is_out.any():
                np.copyto(both, -np.inf, where=is_out)
            last, outer = int(exponents.argmax()), np.flatnonzero(scores > cut)
            found.append(
                (exponents[last], own.start + last, own.start + outer, scores[outer], sums)
            )
        return found

    scans = []
    for parts in zip(*in_threads(piece, blocks(n, _PIECE), n_jobs), strict=True):
        tops, lasts, outer, scores, sums = zip(*parts, strict=True)
        *totals, first, second = reduce(sums)
        sd = math.sqrt(second / n - (first / n) ** 2)
        joined = np.concatenate(outer), np.concatenate(scores)
        scans.append(Scan(lasts[np.argmax(tops)], *joined, sd, np.array(totals)))
    return scans


def _cuts(rows: Rows, centre: Floats, scale: Floats, lines: Floats) -> list[float]:
    """For each line, a value that about three times the tail's rows exceed."""
    n = rows.phi.shape[1]
    probes = spread_out(n, min(n, _PROBES))
    place = -3 * len(probes) // math.isqrt(n) - 10
    probes = probes if rows.prior is None else probes[rows.prior[probes] > 0]
    if len(probes) < -place:
        return [-np.inf] * len(lines)
    z = (rows.phi.take(probes, 1) - centre[:, None]) / scale[:, None]
    # A little lower, so that rounding cannot lose the rows that tie with the probe.
    return [line[0] + np.partition(line[1:] @ z, place)[place] - 1e-6 for line in lines]


@compiled
def sum_scored(
    phi: Floats,
    prior: Floats,
    terms: Floats,
    centre: Floats,
    scale: Floats,
    lines: Floats,
    start: int,
    stop: int,
    out: Floats,
) -> Floats:
    """Some rows' `Scan.sums`. Their exponents and scores go to `out`. An empty `prior` is 1."""
    run, slopes = slice(start, stop), lines[:, 1:] / scale
    exponents, scores = both = out[:, : stop - start]
    np.add(slopes @ phi[:, run], (lines[:, 0] - slopes @ centre)[:, None], out=both)
    squares = scores * scores
    if len(prior):
        exponents = np.where(prior[run] > 0, exponents, -np.inf)
    # Single precision is five times as fast, and this is a small part of a band.
    weighted = squares * np.exp(exponents, dtype=np.float32)
    if len(prior):
        weighted *= prior[run]
    total = weighted.sum()
    with_z = (phi[:, run] @ weighted - centre * total) / scale
    return np.asarray(np.hstack([total, with_z, terms[:, run] @ weighted, weighted @ squares]))
