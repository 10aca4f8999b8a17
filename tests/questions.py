"""A seeded benchmark with a score for each question and model. B wins on long questions."""

import numpy as np
import pandas as pd
from scipy.special import expit

import ethik_widget as ew

METRICS = {
    "correct": {"A": "a_ok", "B": "b_ok", "C": "c_ok"},
    "judge": {"A": "a_mark", "B": "b_mark"},
    "seconds": ew.Metric("latency", worse="max"),
}
A_MINUS_B = ew.Versus("correct", "A", "B")


def questions(n=3000, seed=0):
    """A lacks a mark on some long questions, and B on some short ones."""
    rng = np.random.default_rng(seed)
    length, ease = rng.uniform(0, 100, n), rng.normal(0, 1.5, n)
    table = pd.DataFrame(
        {
            "length": length,
            "steps": rng.poisson(3, n),
            "topic": rng.choice(["code", "maths", "prose"], n),
            "language": rng.choice(["en", "fr"], n, p=[0.7, 0.3]),
            "latency": rng.gamma(4, (10 + length) / 100),
        }
    )
    skills = {"a": 2.4 - length / 30, "b": 0.3 + 0 * length, "c": 0.3 + 0 * length}
    for name, skill in skills.items():
        table[f"{name}_ok"] = (rng.random(n) < expit(skill + ease)).astype(int)
    for name, lacks in (("a", length > 80), ("b", length < 20)):
        marks = np.clip(np.round(5 + skills[name] + ease + rng.normal(0, 1, n)), 1, 10)
        table[f"{name}_mark"] = np.where(lacks & (rng.random(n) < 0.5), np.nan, marks)
    return table
