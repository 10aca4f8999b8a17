"""NannyML's CBPE estimate of accuracy for each case in a file, in an environment of its own."""

import json
import os
import sys
import warnings

os.environ["NML_DISABLE_USAGE_LOGGING"] = "1"

import nannyml
import numpy as np
import pandas as pd


def estimate(scores: np.ndarray, truth: np.ndarray, new_scores: np.ndarray) -> float:
    def frame(own: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame({"score": own, "label": (own >= 0.5).astype(int)})

    estimator = nannyml.CBPE(
        y_pred_proba="score",
        y_pred="label",
        y_true="truth",
        metrics=["accuracy"],
        chunk_number=1,
        problem_type="classification_binary",
    )
    estimator.fit(frame(scores).assign(truth=truth.astype(int)))
    found = estimator.estimate(frame(new_scores)).filter(period="analysis").to_df()
    return float(found["accuracy", "value"].iloc[0])


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The resulting number of chunks")
    print(json.dumps([estimate(*case) for case in np.load(sys.argv[1])]))
