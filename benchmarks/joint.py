"""One joint stress, beside two other solvers of the same problem; and the searches."""

import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.rows import Row, fastest
from ethik_widget.engine.arrays import Floats

ACCURACY = 1e-9  # standard deviations, as `project` promises
N = 100_000

best = partial(fastest, repeats=3, clock=time.process_time)


def problem(k: int, n: int = N) -> tuple[Floats, Floats]:
    """Correlated normal and gamma columns, and means that cost a KL of about 0.1."""
    rng = np.random.default_rng(k)
    phi = rng.normal(size=(n, k))
    phi[:, ::2] = rng.gamma(2, size=(n, (k + 1) // 2))
    phi += 0.5 * rng.normal(size=(n, 1))
    return phi, phi.mean(axis=0) + 0.5 / np.sqrt(k) * rng.choice([-1, 1], k) * phi.std(axis=0)


def rivals(phi: Floats, target: Floats) -> dict[str, Callable[[], Floats]]:
    """Each with its arguments already in the form that it wants."""
    import empirical_calibration as ec
    from entropy_pooling import ep

    prior = np.full((len(phi), 1), 1 / len(phi))
    matrix, right = np.vstack([np.ones(len(phi)), phi.T]), np.append(1, target)[:, None]

    def calibrate() -> Floats:
        return ec.calibrate(phi, target[None], objective=ec.Objective.ENTROPY)[0]

    return {
        "empirical-calibration": calibrate,
        "entropy-pooling (TNC)": lambda: ep(prior, matrix, right, method="TNC")[:, 0],
        "entropy-pooling (L-BFGS-B)": lambda: ep(prior, matrix, right, method="L-BFGS-B")[:, 0],
    }


def miss(phi: Floats, target: Floats, weights: Floats) -> float:
    shares, gaps = weights / weights.sum(), phi - target
    return float(np.max(np.abs(shares @ gaps) / np.sqrt(shares @ gaps**2)))


def joint() -> list[Row]:
    """Beside the fastest rival that is as accurate and, if it is another, the fastest of all."""
    from ethik_widget import project

    warnings.simplefilter("ignore")
    rows = []
    for k in (1, 5, 50):
        phi, target = problem(k)
        ours = best(partial(project, phi, target))
        our_miss = miss(phi, target, project(phi, target).weights)
        others = sorted(
            (best(solve), miss(phi, target, solve()), name)
            for name, solve in rivals(phi, target).items()
        )
        accurate = next((other for other in others if other[1] <= ACCURACY), others[0])
        for other in dict.fromkeys([accurate, others[0]]):
            seconds, their_miss, name = other
            work = f"Joint stress, k = {k}, n = 10⁵"
            note = f"misses by {our_miss:.0e} sd; theirs by {their_miss:.0e}"
            rows.append(Row(work, name, ours, seconds, 3 if other is accurate else None, note=note))
    return rows


def searches() -> list[Row]:
    """The slow questions on Adult, beside the time that they are allowed."""
    import ethik_widget as ew

    X, y_pred, y_true = ew.datasets.adult()
    audit = ew.Audit(X, y_pred, y_true=y_true)
    work: dict[str, Callable[[], object]] = {
        "`worst_shift` of accuracy": lambda: audit.worst_shift("accuracy"),
        "`worst_shift` of AUC": lambda: audit.worst_shift("auc"),
        "`breaking_point`, accuracy 0.8": lambda: audit.breaking_point("accuracy", 0.8),
        "`breaking_point`, accuracy 0.5": lambda: audit.breaking_point("accuracy", 0.5),
        "`match` to the rows over 50": lambda: audit.match(X[X["age"] > 50]),
        '`age` with `hold="others"`, 21 τ': lambda: audit.curves("age", hold="others"),
    }
    return [
        Row(f"Adult, all features: {name}", "5 s", best(call, repeats=2), 5, 1, "cost")
        for name, call in work.items()
    ]


ROWS: dict[str, Callable[[], list[Row]]] = {"joint": joint, "searches": searches}
