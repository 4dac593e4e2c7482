"""The tags by which foldwise knows its runs, and those that say where a run came from."""

import subprocess
from functools import cache

from foldwise.files import digest
from foldwise.plan.code import package_digest

KEY_TAG = "foldwise.key"  # a digest of what the run shows
KIND_TAG = "foldwise.kind"
CODE_TAG = "foldwise.code"  # a digest of the estimator's code
PACKAGE_TAG = "foldwise.package"  # a digest of foldwise itself
PARENT_TAG = "mlflow.parentRunId"
NOTE_TAG = "mlflow.note.content"


def _git(*words: str) -> str:
    try:
        done = subprocess.run(["git", *words], capture_output=True, text=True)
    except OSError:
        return ""
    return "" if done.returncode else done.stdout.strip()


@cache
def _commit_tags() -> dict[str, str]:
    commit = _git("rev-parse", "HEAD")
    if not commit:
        return {}
    is_dirty = bool(_git("status", "--porcelain", "--untracked-files=no"))
    return {"mlflow.source.git.commit": commit, "mlflow.source.git.dirty": str(is_dirty).lower()}


def source_tags(name: str, code_identity: object) -> dict[str, str]:
    return {
        "mlflow.source.name": name,
        "mlflow.source.type": "LOCAL",
        CODE_TAG: digest(code_identity),
        PACKAGE_TAG: package_digest(),
        **_commit_tags(),
    }
