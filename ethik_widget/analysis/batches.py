"""The points of one curve on a long table, read from passes that they all share."""

from collections.abc import Sequence
from functools import partial
from itertools import islice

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
from ethik_widget.stress.plan import Plan
from ethik_widget.stress.specs import Spec

# On fewer rows, most tilts lean on their last rows, which takes the single solver anyway.
BATCH_ABOVE = 20_000
_MOST_COLUMNS = 48


def batched(study: Study, specs: Sequence[Spec], measures: Measures) -> dict[int, Plan]:
    """By position, the plans of the specs that a batch may solve. They differ only in a target."""
    is_long = study.table.n_rows > BATCH_ABOVE and len(specs) > 2
    if not (is_long and measures.additive and measures.width <= _MOST_COLUMNS):
        return {}
    plans = [study.plan(spec) for spec in specs]
    first = plans[0].constraints
    identities = {tuple(one.identity for one in plan.constraints) for plan in plans}
    if len(identities) > 1 or len(first) > NARROW or any(one.gaps for one in first):
        return {}
    columns = on_excerpt([one.column() for one in first])
    ranges = [(column.min(), column.max()) for column in columns]

    def is_inside(plan: Plan) -> bool:
        pairs = zip(plan.constraints, ranges, strict=True)
        return all(low < one.target < high and not one.nuisance for one, (low, high) in pairs)

    return {at: plan for at, plan in enumerate(plans) if is_inside(plan)}


def read_together(
    study: Study,
    plans: dict[int, Plan],
    measures: Measures,
    band: float | None,
    checkpoint: Checkpoint,
) -> dict[int, Readings]:
    """The readings of those `batched` plans whose tilts prove plain."""
    if not plans:
        return {}
    places, constraints = list(plans), [plan.constraints for plan in plans.values()]
    columns = [one.column() for one in constraints[0]]
    rows = rows_of(columns, study.sample.weights, measures.columns, measures.supports)
    targets = np.array([[one.target for one in own] for own in constraints])
    functions = partial(_functions, measures, range(len(measures.keys) if band else 0))
    batch = solve_batch(rows, targets, functions, study.n_jobs, checkpoint)
    if not (plain := np.flatnonzero(batch.is_plain).tolist()):
        return {}
    read = _read(measures, batch, plain, band)
    return {places[at]: Readings(*(part[i] for part in read)) for i, at in enumerate(plain)}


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
        ends = np.array([_limits(measures, batch, at, level) for at in plain])
        low, high = np.moveaxis(ends, -1, 0)
        limits = np.maximum(low, measures.lowest), np.minimum(high, measures.highest)
    tilts = Tilted(ess, kl, Strain(), lambda: np.empty(0))
    status = measures.status_codes(values, means, batch.support_ess[plain], tilts)
    read = plain_readings(values, limits, ess, kl, status)
    return read._replace(between=measures.deciding(means))


def _limits(measures: Measures, batch: Batch, at: int, level: float) -> list[Limits]:
    """Each key's band under one tilt."""
    means, sums = batch.means[at], zip(batch.effects[at], batch.unseen[at], strict=True)
    limits = []
    for k, indicator in enumerate(measures.indicators):
        noises = [
            Noise.of_sums(powers, float(batch.degrees[at]))._replace(unseen=unseen)
            for powers, unseen in islice(sums, 3 if indicator.comparison else 1)
        ]
        correlation = 0.0
        if indicator.comparison and noises[0].error and noises[1].error:
            a, b, both = (noise.error for noise in noises)
            correlation = (both**2 - a**2 - b**2) / (2 * a * b)
        sizes = measures.part_sizes(k, batch.support_ess[at], batch.ess[at])
        operands = measures.linearised(k, means, sizes)
        own = noises[: len(operands)]
        limits.append(key_limits(measures, k, means, operands, own, correlation, level))
    return limits
