"""Both papers here and at an earlier commit, one after the other. python benchmarks/papers.py COMMIT

Run it in a checkout where `foldwise fetch` has been run. Kernels are compiled before the clock starts.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import pandas as pd
from processes import SNAKEMAKE, checkout, cost


def measure(commit):
    with tempfile.TemporaryDirectory() as folder:
        checkout(commit, folder)
        shutil.copytree("data/downloads", Path(folder, "data/downloads"))
        first, again = cost(SNAKEMAKE, folder), cost(SNAKEMAKE, folder)
        print(f"{commit}: {first.seconds:.0f} s, then {again.seconds:.1f} s with nothing to do", flush=True)
        return first.seconds, pd.concat(map(pd.read_csv, sorted(Path(folder).glob("reports/*/scores.csv"))))


if __name__ == "__main__":
    (now, ours), (then, theirs) = measure("HEAD"), measure(sys.argv[1])
    print(
        f"{then / now:.2f} times as fast. The scores are "
        f"{'equal' if ours[theirs.columns].equals(theirs) else 'NOT equal'}."
    )
