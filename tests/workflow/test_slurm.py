"""On a real one-node SLURM: scripts/with-slurm pytest -m slurm."""

import subprocess

import pandas as pd
import pytest
from projects import Project, counting, wait_until

pytestmark = pytest.mark.slurm
CLUSTER = [
    *("--profile", "profiles/slurm", "--slurm-status-command", "squeue", "--slurm-no-account"),
    *("--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"),
    *("--latency-wait", "5"),
]


def jobs(*options):
    lines = subprocess.check_output(
        ["squeue", "--noheader", "--format=%i %m %l %C", *options], text=True
    ).splitlines()
    return {line.split()[0]: tuple(line.split()[1:]) for line in lines}


def submitted(project):
    before = jobs("--states=all")
    project.call("snakemake", *CLUSTER)
    return [asked for job, asked in jobs("--states=all").items() if job not in before]


def test_the_cluster_gives_the_local_scores_and_gets_only_missing_cells(project, tmp_path):
    local = Project(tmp_path / "local")
    for folder in (project, local):
        folder.config["methods"]["b"] = counting(tag="b", power=1) | {
            "memory_mb": 1000,
            "runtime": 7,
            "threads": 2,
        }
        folder.study["methods"] = ["a", "b"]
    local.snakemake()
    assert sorted(submitted(project)) == [("1500M", "7:00", "2"), ("4000M", "2:00:00", "1")]
    pd.testing.assert_frame_equal(project.table(), local.table())
    assert project.fits() == {"a": 4, "b": 4}

    project.config["methods"]["b"]["params"]["power"] = 3
    assert submitted(project) == [("1500M", "7:00", "2")] and project.fits() == {"b": 4}
    assert submitted(project) == []


def test_a_cancelled_job_keeps_its_finished_cells(project):
    project.config["methods"]["stuck"] = counting(tag="stuck", fault="time.sleep(600)")
    project.study |= {"datasets": ["one"], "methods": ["a", "stuck"]}
    process = project.start("snakemake", *CLUSTER)
    wait_until(lambda: (project / "fits.log").exists() and "stuck" in (project / "fits.log").read_text(), 300)
    subprocess.run(["scancel", *jobs()], check=True)
    process.communicate(timeout=300)
    assert process.returncode != 0
    assert {key: project.plan()[key] for key in ("cached", "failed")} == {"cached": 2, "failed": 0}
    project.fits()
    project.write("mended", "")
    assert len(submitted(project)) == 1 and project.fits() == {"stuck": 2}
