"""The points of one curve on a long table, read from passes that they all share."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from ethik_widget.analysis.readings import Readings, plain_readings
from ethik_widget.analysis.study import Study
from ethik_widget.indicators.bands import Limits, key_limits
from ethik_widget.indicators.intervals import Noise
from ethik_widget.indicators.measures import Measures, Tilted
from ethik_widget.progress import Checkpoint
from ethik_widget.solver.arrays import Floats
from ethik_widget.solver.joint.batch import Batch, rows_of, solve_batch
from ethik_widget.solver.lazy.vectors import on_excerpt
from ethik_widget.solver.strain import Strain
from ethik_widget.solver.sums import NARROW
from ethik_widget.stress.specs import Spec

# On fewer rows, most tilts lean on their last rows, which takes the single solver anyway.
BATCH_ABOVE = 20_000
_MOST_COLUMNS, _FEW_ROWS = 128, 10_000
# A face of fewer rows, in effect, may be a thin level, which only the single solver judges.
_LEAST_FACE = 1000
# The constraints whose targets lie at an end of their column, with those targets.
_Face = tuple[tuple[int, float], ...]


def may_batch(study: Study, measures: Measures, band: float | None) -> bool:
    # The band of a gap among many groups reads other pairs too, which a batch does not hold.
    if band and any(
        one.across_groups and measures.groups(k)[2:] for k, one in enumerate(measures.indicators)
    ):
        return False
    is_long = study.table.n_rows > BATCH_ABOVE
    return is_long and measures.additive and measures.width <= _MOST_COLUMNS


class Batches:
    """Of some specs that differ only in their targets, those that a batch may solve."""

    def __init__(
        self, study: Study, specs: Sequence[Spec], measures: Measures, band: float | None
    ) -> None:
        self._study, self._measures, self._band = study, measures, band
        self._faces: dict[_Face, list[int]] = {}
        if not (len(specs) > 2 and may_batch(study, measures, band)):
            return
        plans = [study.plan(spec).constraints for spec in specs]
        first, identities = plans[0], {tuple(one.identity for one in plan) for plan in plans}
        if len(identities) > 1 or len(first) > NARROW or any(one.gaps for one in first):
            return
        self._columns = [one.column() for one in first]
        self._targets = np.array([[one.target for one in plan] for plan in plans])
        low, high = np.transpose(list(map(_ends, on_excerpt(self._columns), self._targets.T)))
        for at, (plan, target) in enumerate(zip(plans, self._targets, strict=True)):
            is_inside = (low < target) & (target < high)
            is_at_end = ((target == low) | (target == high)) & (not study.sample.is_lazy)
            fits = is_inside.any() and (is_inside | is_at_end).all()
            if fits and not any(one.nuisance for one in plan):
                face = tuple((j, target[j]) for j in np.flatnonzero(is_at_end).tolist())
                self._faces.setdefault(face, []).append(at)

    @property
    def places(self) -> list[int]:
        return [at for places in self._faces.values() for at in places]

    def read(self, n_jobs: int, checkpoint: Checkpoint) -> dict[int, Readings]:
        """By position, the readings of those whose tilts prove plain."""
        if not self._faces:
            return {}
        found: dict[int, Readings] = {}
        measures, weights, band = self._measures, self._study.sample.weights, self._band
        rows = rows_of(self._columns, weights, measures.columns, measures.supports)
        functions = partial(_functions, measures, range(len(measures.keys) if band else 0))
        for face, places in self._faces.items():
            own, targets = _on_face(rows, self._targets[places], face)
            if face and own.prior.sum() ** 2 <= _LEAST_FACE * (own.prior @ own.prior):
                continue
            batch = solve_batch(own, targets, functions, weights, n_jobs, checkpoint)
            if plain := np.flatnonzero(batch.is_plain).tolist():
                read = _read(measures, batch, plain, band)
                found |= {
                    places[at]: Readings(*(part[i] for part in read)) for i, at in enumerate(plain)
                }
        return found


def _ends(column: Floats, targets: Floats) -> tuple[float, float]:
    """The column's range, or any part of it that has the targets inside."""
    few = column[:_FEW_ROWS]
    rows = few if few.min() < targets.min() and targets.max() < few.max() else column
    return rows.min(), rows.max()


def _on_face(rows: Any, targets: Floats, face: _Face) -> tuple[Any, Floats]:
    """The rows off a face weigh nothing, and its constraints then hold by themselves."""
    if not face:
        return rows, targets
    is_on = np.all([rows.phi[j] == end for j, end in face], axis=0)
    prior, met = is_on * (1.0 if rows.prior is None else rows.prior), [j for j, _ in face]
    # The feature that moves is the last, and dropping only that takes no copy.
    phi = rows.phi[:-1] if met == [len(rows.phi) - 1] else np.delete(rows.phi, met, 0)
    return rows._replace(phi=phi, prior=prior), np.delete(targets, met, 1)


def _functions(measures: Measures, keys: range, means: Floats) -> Floats:
    """Each key's gradient; for a gap, its two operands' and their sum's, for their covariance."""
    gradients = [np.empty((len(means), 0, means.shape[1]))]
    for k in keys:
        own = measures.linearised_each(k, means)
        gradients += [own, own.sum(axis=1, keepdims=True)] if own.shape[1] > 1 else [own]
    return np.nan_to_num(np.hstack(gradients))


def _read(measures: Measures, batch: Batch, plain: list[int], level: float | None) -> Readings:
    means, ess, kl = batch.means[plain], batch.ess[plain], batch.kl[plain]
    values, limits = measures.values(means), None
    if level:
        low, high = np.array(list(_limits(measures, batch, plain, level))).T
        limits = np.maximum(low, measures.lowest), np.minimum(high, measures.highest)
    tilts = Tilted(ess, kl, Strain(), lambda: np.empty(0))
    status = measures.status_codes(values, means, batch.support_ess[plain], tilts)
    read = plain_readings(values, limits, ess, kl, status)
    return read._replace(between=measures.deciding(means))


def _limits(
    measures: Measures, batch: Batch, plain: list[int], level: float
) -> Iterator[list[Limits]]:
    """For each key, its band under each tilt."""
    means, last = batch.means[plain], 0
    for k, indicator in enumerate(measures.indicators):
        own = range(last, last := last + (3 if indicator.comparison else 1))
        sizes = measures.part_sizes(k, batch.support_ess[plain], batch.ess[plain])
        limits = []
        for t, operands in zip(plain, measures.bare_operands(k, means, sizes), strict=True):
            noises = [
                Noise.of_sums(batch.effects[t, f].tolist(), batch.degrees[t], batch.unseen[t][f])
                for f in own
            ]
            correlation = 0.0
            if indicator.comparison and noises[0].error and noises[1].error:
                a, b, both = (noise.error for noise in noises)
                correlation = (both**2 - a**2 - b**2) / (2 * a * b)
            known = operands, noises[: len(operands)]
            limits.append(key_limits(measures, k, *known, correlation, level))
        yield limits
