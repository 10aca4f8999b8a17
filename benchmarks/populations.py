"""Populations whose stressed form can be drawn from directly, with no use of the solver."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, stats
from scipy.special import expit, softmax

import ethik_widget as ew

Rows = dict[str, Any]
_NEW_ROWS = 5000
_TOWNS = 0.8 ** np.arange(30) / np.sum(0.8 ** np.arange(30))


@dataclass(frozen=True)
class Population:
    """The law of a feature x, whose mean is stressed, beside a normal feature z."""

    title: str
    law: Any
    # The share of rows on which x is 0, and the value at which it is cut off.
    zeros: float = 0.0
    cap: float = np.inf
    # z is correlated with x, and its mean is stressed too.
    joint: bool = False
    weighted: bool = False
    missing: float = 0.0
    # The stress is a match to a new table, on x and on a column with rare levels.
    matched: bool = False

    @cached_property
    def grid(self) -> tuple[Any, Any]:
        """Values of x, so fine that they pass for continuous, and their probabilities."""
        if hasattr(self.law, "pmf"):
            values = np.arange(min(self.law.support()[1], 399) + 1.0)
            masses = self.law.pmf(values)
        else:
            edges = np.linspace(self.law.ppf(1e-14), min(self.law.isf(1e-40), self.cap), 100_001)
            values, masses = (edges[1:] + edges[:-1]) / 2, -np.diff(self.law.sf(edges))
        masses = (1 - self.zeros) * masses / masses.sum()
        masses[0] += self.zeros
        return values, masses

    @cached_property
    def moments(self) -> tuple[float, float]:
        values, masses = self.grid
        mean = masses @ values
        return mean, np.sqrt(masses @ (values - mean) ** 2)

    def target(self, tau: float) -> float:
        """The population's own target at τ, which is the same for every test set."""
        (values, masses), (mean, _) = self.grid, self.moments
        end = values[np.searchsorted(masses.cumsum(), 0.95 if tau > 0 else 0.05)]
        # Where 5% of the rows lie on an extreme, stop short of it.
        short = 0.8 if end in (values[0], values[-1]) else 1
        return float(mean + abs(tau) * (end - mean) * short)

    @cache  # noqa: B019 (the populations live as long as the process)
    def tilted(self, tau: float) -> Any:
        """The probabilities of the grid's values under the stress."""
        (values, masses), target = self.grid, self.target(tau)
        logs, z = np.log(masses + 1e-300), (values - target) / self.moments[1]
        return softmax(logs + z * optimize.brentq(lambda xi: softmax(logs + xi * z) @ z, -2e3, 2e2))

    def draw(self, random: np.random.Generator, n: int, tau: float | None = None) -> Rows:
        """A test set; or, with `tau`, the stressed population's rows at even quantiles of x."""
        (values, masses), (mean, sd) = self.grid, self.moments

        def quantiles(masses: Any, places: Any) -> Any:
            return values[np.searchsorted(masses.cumsum()[:-1], places)]

        gaps, weights = random.random(n) < self.missing, None
        x, z = quantiles(masses, random.random(n)), random.normal(size=n)
        if tau is not None:
            x = np.where(gaps, x, quantiles(self.tilted(tau), (np.arange(n) + 0.5) / n))
        if self.joint:
            # A tilt of x and z is one of x and of z's own part, which it only shifts.
            shift = 0 if tau is None else -0.3 * tau - 0.5 * (self.target(tau) - mean) / sd
            z = 0.5 * (x - mean) / sd + np.sqrt(0.75) * z + shift
        if self.weighted and tau is None:
            # A survey that reaches too few rows with a high z, and its design weights.
            z -= 0.7
            weights = np.exp(0.7 * z)
        table = pd.DataFrame({"x": np.where(gaps, np.nan, x), "z": z})
        logit = 0.8 * (x - mean) / sd + z - 0.5 + 2 * gaps
        if self.matched:
            town = random.choice(len(_TOWNS), n, p=_TOWNS)
            table["town"] = pd.Categorical(town)
            logit += 0.5 * np.cos(town)
        return {"X": table, "logit": logit, "sample_weight": weights}

    def new_table(self, random: np.random.Generator, tau: float) -> pd.DataFrame | None:
        """What a match reads its targets from: a random sample, since the band takes it for one."""
        if not self.matched:
            return None
        x = random.choice(self.grid[0], _NEW_ROWS, p=self.tilted(tau))
        town = random.choice(len(_TOWNS), _NEW_ROWS, p=_TOWNS)
        return pd.DataFrame({"x": x, "town": pd.Categorical(town)})

    def stress(self, audit: ew.Audit, tau: float, new: pd.DataFrame | None) -> ew.Scenario:
        if new is not None:
            return audit.match(new, features=["x", "town"])
        also = {"z": ew.Mean(-0.3 * tau)} if self.joint else {}
        return audit.stress({"x": ew.Mean(self.target(tau))} | also)


def classifier(random: np.random.Generator, logit: Any) -> Rows:
    """A calibrated model, and a noisier one."""
    noisier = expit(logit + 0.7 * random.normal(size=len(logit)))
    truth = random.random(len(logit)) < expit(logit)
    return {"y_pred": {"a": expit(logit), "b": noisier}, "y_true": truth}


def regressor(random: np.random.Generator, logit: Any) -> Rows:
    """Predictions linear in x, with log-normal errors."""
    return {"y_pred": {"a": logit}, "y_true": logit + random.lognormal(0, 0.75, len(logit))}


def prices(random: np.random.Generator, logit: Any) -> Rows:
    """Predictions convex in x, with errors that grow with it."""
    price, spread = (3 + logit / 2) ** 2, 1 + np.logaddexp(0, logit)
    return {"y_pred": {"a": price}, "y_true": price + spread * random.normal(size=len(logit))}


def log_link(random: np.random.Generator, logit: Any) -> Rows:
    """Predictions that grow by 38% with each standard deviation of x."""
    return {"y_pred": {"a": np.exp(0.4 * logit)}, "task": "regression"}


def claims(random: np.random.Generator, logit: Any) -> Rows:
    """Claims a year, on policies that ran for part of one."""
    exposure, frequency = random.uniform(0.25, 1, len(logit)), 0.6 * expit(logit)
    truth = random.poisson(frequency * exposure) / exposure
    return {"y_pred": {"a": frequency}, "y_true": truth, "exposure": exposure, "task": "regression"}


def amounts(random: np.random.Generator, logit: Any) -> Rows:
    """Positive amounts, with gamma errors."""
    mean = 1 + 4 * expit(logit)
    return {"y_pred": {"a": mean}, "y_true": mean * random.gamma(6, 1 / 6, len(logit))}


def rare_event(random: np.random.Generator, logit: Any, offset: float) -> Rows:
    chance = expit(0.5 * logit + offset)
    truth = (random.random(len(logit)) < chance).astype(int)
    return {"y_pred": {"a": chance}, "y_true": truth, "task": "binary"}


def grouped(random: np.random.Generator, logit: Any, shares: Any, effects: Any) -> Rows:
    """Groups with these shares of the rows, each adding its effect to the logit."""
    group = random.choice(len(shares), len(logit), p=shares)
    return {"y_pred": {"a": expit(logit + np.take(effects, group))}, "group_by": group}


POPULATIONS = {
    "normal": Population("normal", stats.norm()),
    "uniform": Population("uniform", stats.uniform()),
    "gamma": Population("gamma, shape 2", stats.gamma(2)),
    "steep-gamma": Population("gamma, shape ½", stats.gamma(0.5)),
    "poisson": Population("Poisson counts, mean 2", stats.poisson(2)),
    "logistic": Population("logistic", stats.logistic()),
    "beta": Population("beta(2, 8)", stats.beta(2, 8)),
    "exponential": Population("exponential", stats.expon()),
    "log-normal": Population("log-normal, cut at 1 in 10,000", stats.lognorm(0.6), cap=9.3),
    "zeros": Population("70% zeros, else Weibull", stats.weibull_min(1.5), zeros=0.7),
    "counts": Population("negative binomial counts", stats.nbinom(3, 0.5)),
    "gumbel": Population("Gumbel", stats.gumbel_r()),
    "weibull": Population("Weibull, shape 1.2", stats.weibull_min(1.2)),
    "geometric": Population("geometric counts, mean 1.5", stats.geom(0.4, loc=-1)),
    "share": Population("a share of 20%", stats.bernoulli(0.2)),
    "joint": Population("joint: normal, and a correlated z", stats.norm(), joint=True),
    "joint-skewed": Population("joint: gamma, and a correlated z", stats.gamma(4), joint=True),
    "weighted": Population("normal, with sample weights", stats.norm(), weighted=True),
    "missing": Population("normal, missing on 30%", stats.norm(), missing=0.3),
    "match": Population("a match on levels, some rare", stats.binom(4, 0.4), matched=True),
    "match-bins": Population("a match on a normal x, by bins", stats.norm(), matched=True),
}
