"""An explainer's options, and the checks on them."""

from dataclasses import dataclass
from numbers import Integral, Real


@dataclass(eq=False)
class Settings:
    """`max_iterations`, `tol` and `memoize` change nothing: every stress is solved exactly."""

    alpha: float = 0.05
    n_taus: int = 41
    n_samples: int = 1
    sample_frac: float = 0.8
    conf_level: float = 0.05
    max_iterations: int = 15
    tol: float = 1e-4
    n_jobs: int = 1
    memoize: bool = False
    verbose: bool = True

    def __post_init__(self) -> None:
        def check(name: str, kind: type, low: float, high: float, wanted: str) -> None:
            value = getattr(self, name)
            if isinstance(value, bool) or not isinstance(value, kind) or not low <= value < high:  # type: ignore[operator]
                raise ValueError(f"{name} must be {wanted}, not {value!r}")

        check("alpha", Real, 0, 0.5, "from 0 to below 0.5")
        check("n_taus", Integral, 2, float("inf"), "a whole number of 2 or more")
        check("n_samples", Integral, 1, float("inf"), "a whole number of 1 or more")
        check("sample_frac", Real, 1e-300, 1, "above 0 and below 1")
        check("conf_level", Real, 1e-300, 0.5, "above 0 and below 0.5 (0.05 gives a 90% band)")
