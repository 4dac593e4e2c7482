"""MODL on 1,000,000 rows x 10 columns against Khiops, in CPU seconds on one core.

Khiops needs an environment of its own:
    python -m venv khiops-env && khiops-env/bin/pip install khiops
    python benchmarks/modl.py khiops-env/bin/python
"""

import os
import resource
import subprocess
import sys
from pathlib import Path

FIT = """
import resource, numpy as np, pandas as pd
{imports}
def cpu():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
rng = np.random.default_rng(0)
y = rng.integers(2, size=1_000_000)
X = pd.DataFrame({{f"x{{j}}": rng.normal(size=len(y)) + y * j / 10 for j in range(10)}})
started = cpu()
{model}.fit(X, y)
print(cpu() - started)
"""
OURS = FIT.format(imports="from foldwise import MODLEncoder", model="MODLEncoder()")
KHIOPS = FIT.format(imports="from khiops.sklearn import KhiopsEncoder", model="KhiopsEncoder(n_trees=0)")


def cpu_seconds(python, code):
    path = f"{Path(python).absolute().parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"KHIOPS_PROC_NUMBER": "1", "OPENBLAS_NUM_THREADS": "1", "PATH": path}
    return float(subprocess.check_output([python, "-c", code], env=environment).split()[-1])


if __name__ == "__main__":
    ours = cpu_seconds(sys.executable, OURS)
    print(f"foldwise: {ours:.1f} s, {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024:.0f} MB")
    theirs = cpu_seconds(sys.argv[1], KHIOPS)
    print(f"Khiops: {theirs:.1f} s, {theirs / ours:.1f} times as long")
