"""Bands, chance and held-out checks where rows belong together, by simulation.

    python -m benchmarks.clusters [--samples 200]

Every audit has the default settings, so it must find its clusters too. The true values follow from
the model: x is normal, so a stress of its mean moves nothing else.
"""

import argparse
import zlib
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import ethik_widget as ew

# The columns that say where and when each row is; and a maker of shocks of variance 1 on them.
Layout = tuple[pd.DataFrame, Callable[[], Any]]
TARGETS = (0.0, 0.5)
DAY = pd.Timestamp("2024-01-01")


def _units(sizes: Any, random: Any, shared: float = 0.3) -> Layout:
    unit = np.repeat(np.arange(len(sizes)), sizes)

    def shock() -> Any:
        own = random.normal(size=len(unit))
        return shared**0.5 * random.normal(size=len(sizes))[unit] + (1 - shared) ** 0.5 * own

    return pd.DataFrame({"store_id": unit}), shock


def _panel(random: Any) -> Layout:
    store, week = np.divmod(np.arange(50 * 80), 80)

    def shock() -> Any:
        shared = random.normal(size=50)[store] + random.normal(size=80)[week]
        return 0.2**0.5 * shared + 0.6**0.5 * random.normal(size=len(store))

    return pd.DataFrame({"store_id": store, "date": DAY + pd.to_timedelta(7 * week, "D")}), shock


def _series(memory: float, random: Any) -> Layout:
    def shock() -> Any:
        return lfilter([(1 - memory**2) ** 0.5], [1, -memory], random.normal(size=2500))[500:]

    return pd.DataFrame({"date": pd.date_range(DAY, periods=2000)}), shock


LAYOUTS: dict[str, Callable[[Any], Layout]] = {
    "800 clusters of 10": partial(_units, [10] * 800),
    "5,000 of 3": partial(_units, [3] * 5000),
    "50 of 104": partial(_units, [104] * 50),
    "12 of 200": partial(_units, [200] * 12),
    "100 of uneven size": lambda random: _units(1 + random.geometric(1 / 40, 100), random),
    "50 stores × 80 weeks": _panel,
    **{f"2,000 days of AR(1) at {one}": partial(_series, one) for one in (0.5, 0.9, 0.97)},
    "independent, with an id": partial(_units, [104] * 50, shared=0.0),
}


def draw(layout: str, random: Any, noise_columns: int = 0) -> dict[str, Any]:
    """An `Audit`'s keywords. The mean prediction is that of x, the bias 0 and the RMSE 1."""
    X, shock = LAYOUTS[layout](random)
    X = X.assign(x=shock(), **{f"noise {j}": shock() for j in range(noise_columns)})
    y_pred = X["x"] + shock()
    return {"X": X, "y_pred": y_pred, "y_true": y_pred + shock()}


def bands(layout: str, samples: int, **options: Any) -> pd.DataFrame:
    """A row for each test set, target and indicator."""
    random, tables = np.random.default_rng(zlib.crc32(layout.encode())), []
    for _ in range(samples):
        audit = ew.Audit(**draw(layout, random), **options)
        for target in TARGETS:
            scenario = audit.stress({"x": ew.Mean(target)} if target else {})
            table = scenario.indicators(0.95, names=["mean", "bias", "rmse"])
            tables.append(
                table.assign(target=target, truth=[target, 0, 1], found=bool(audit.cluster))
            )
    table = pd.concat(tables)
    is_covered = (table["low"] <= table["truth"]) & (table["truth"] <= table["high"])
    is_ok = table["status"] == "ok"
    return table.assign(covered=is_covered, ok=is_ok, misled=is_ok & ~is_covered)


def false_alarms(layout: str, samples: int, **options: Any) -> tuple[float, float]:
    """How often a column of noise beats `chance`, and a search on such columns is confirmed."""
    random, found = np.random.default_rng(zlib.crc32(layout.encode())), []
    for _ in range(samples):
        audit = ew.Audit(**draw(layout, random, 8), **options)
        noise = [name for name in audit.features if name.startswith("noise")]
        ranked = audit.ranking("bias").query("feature in @noise")
        check = audit.worst_shift("bias", direction="max", features=noise).held_out
        found.append(((ranked["importance"] > ranked["chance"]).any(), check.low > 0))
    beats, confirmed = np.mean(found, axis=0)
    return beats, confirmed


def _line(samples: int, layout: str) -> str:
    plain, table = bands(layout, samples // 4, cluster=False), bands(layout, samples)
    cells = table.groupby(["target", "indicator"])
    spreads = cells["value"].quantile(0.975) - cells["value"].quantile(0.025)
    width = (cells["high"].median() - cells["low"].median()) / spreads
    numbers = [plain["covered"].mean(), table["found"].mean(), table["covered"].mean()]
    numbers += [cells["misled"].mean().max(), table["ok"].mean(), width.median()]
    numbers += false_alarms(layout, samples // 5)
    return f"| {layout} | {' | '.join(f'{one:.2f}' for one in numbers)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=200)
    samples = parser.parse_args().samples
    header = "Rows | Covered, if taken as independent | Clusters found | Covered"
    print(f"| {header} | Worst cell, `ok` and missed | `ok` | Width | Beats chance | Confirmed |")
    print("|---" + "|--:" * 8 + "|")
    with ProcessPoolExecutor() as pool:
        for line in pool.map(partial(_line, samples), LAYOUTS):
            print(line, flush=True)


if __name__ == "__main__":
    main()
