"""What `foldwise compare` costs as methods are added, on 58 datasets and 5 folds.

python benchmarks/wide.py
"""

import resource
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from processes import cost


def measure(n_methods):
    rng = np.random.default_rng(0)
    values = (
        0.7
        + rng.normal(0, 0.02, (n_methods, 1, 1))
        + rng.normal(0, 0.03, (n_methods, 58, 1))
        + rng.normal(0, 0.02, (n_methods, 58, 5))
    )
    rows = [
        (f"m{method}", f"d{dataset}", fold, "accuracy", value)
        for (method, dataset, fold), value in np.ndenumerate(values)
    ]
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(rows, columns=["method", "dataset", "fold", "metric", "value"]).to_csv(
            Path(folder, "s.csv"), index=False
        )
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        cost([sys.executable, "-m", "foldwise", "compare", "s.csv"], folder)
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        print(
            f"{n_methods} methods: {seconds:.1f} s of CPU, a page of "
            f"{Path(folder, 'reports/s/index.html').stat().st_size / 1e6:.1f} MB"
        )
    return seconds


if __name__ == "__main__":
    few, many = measure(10), measure(100)
    print(f"100 methods cost {many / few:.1f} times what 10 do")
