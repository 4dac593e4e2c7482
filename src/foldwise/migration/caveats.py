"""What a report must say about results that come from cells of format 1."""

from foldwise.stages.results import About
from foldwise.words import joined


def format1_caveat(about: About) -> str | None:
    """A warning about the methods whose cells do not record the files that they read, if there are any."""
    unobserved = []
    for methods in about.methods.values():
        for method, facts in methods.items():
            if facts.unobserved and method not in unobserved:
                unobserved.append(method)
    if not unobserved:
        return None
    return (
        f"Cells of {joined(unobserved)} are of cell format 1, which did not record the files that a fit "
        "read. If it reads any, check them with `foldwise verify`, or name the files in `inputs`."
    )
