"""The keys of a study that pick from what it lists: `exclude`, `compare`, `subsets` and `report`."""

from foldwise.config.schema import Compare, Selector, Style, Subset
from foldwise.errors import unknown
from foldwise.plan.model import Pipeline, Resampling

KINDS = ("dataset", "preprocessing", "method")


class Members:
    """What each listed name stands for. A companion is a method that `also` adds to a tuned one."""

    def __init__(self, problems: list[str]) -> None:
        self.problems = problems
        self._listed: dict[str, dict[str, list[str]]] = {kind: {} for kind in KINDS}
        self._companions: dict[str, list[str]] = {}

    def add(self, kind: str, name: str, members: list[str]) -> None:
        self._listed[kind][name] = members

    def add_companions(self, method: str, companions: list[str]) -> None:
        self._companions[method] = companions

    def _known(self, kind: str) -> dict[str, list[str]]:
        groups = [*self._listed[kind].values(), *(self._companions.values() if kind == "method" else ())]
        return {name: [name] for names in groups for name in names} | self._listed[kind]

    def _refuse_strays(self, kind: str, names: list[str], known: list[str], where: str) -> None:
        self.problems += [
            f"{where}: {unknown(f'{kind} of this study', n, known)}" for n in names if n not in known
        ]

    def expand(self, kind: str, names: list[str], where: str) -> list[str]:
        """With collections and grids replaced by their members."""
        known = self._known(kind)
        self._refuse_strays(kind, names, list(known), where)
        return [member for name in names for member in known.get(name) or [name]]

    def _selector(self, given: Selector, where: str) -> Selector:
        return Selector(**{kind: self.expand(kind, getattr(given, kind), where) for kind in KINDS})

    def pairs(
        self, resamplings: list[Resampling], pipelines: list[Pipeline], exclude: list[Selector], where: str
    ) -> list[tuple[int, int]]:
        excluded = []
        for given in exclude:
            selector = self._selector(given, where)
            companions = [name for method in selector.method for name in self._companions.get(method, [])]
            excluded.append(selector.model_copy(update={"method": selector.method + companions}))
        found = [
            (i, j)
            for i, resampling in enumerate(resamplings)
            for j, p in enumerate(pipelines)
            if not any(
                s.matches(dataset=resampling.dataset.name, preprocessing=p.preprocessing, method=p.method)
                for s in excluded
            )
        ]
        if resamplings and pipelines and not found:
            self.problems.append(f"{where}: it leaves no cell.")
        return found

    def compare(self, compare: Compare, metrics: list[str], pipelines: list[Pipeline], where: str) -> Compare:
        def chosen(given: Selector, place: str) -> tuple[Selector, set[int]]:
            if given.dataset:
                self.problems.append(f"{place}: it selects pipelines, so it takes no dataset.")
            found = self._selector(given, place)
            return found, {
                i
                for i, p in enumerate(pipelines)
                if found.matches(preprocessing=p.preprocessing, method=p.method)
            }

        self._refuse_strays("metric", list(compare.rope), metrics, f"{where}.rope")
        control = chosen(compare.control, f"{where}.control")[0] if compare.control else None
        contrasts = []
        for contrast in compare.contrasts:
            (a, in_a), (b, in_b) = (chosen(side, f"{where}.contrasts") for side in (contrast.a, contrast.b))
            if in_a & in_b:
                self.problems.append(
                    f"{where}.contrasts: the two sides of {contrast.name!r} share a pipeline."
                )
            contrasts.append(contrast.model_copy(update={"a": a, "b": b}))
        return compare.model_copy(update={"control": control, "contrasts": contrasts})

    def subsets(
        self, subsets: dict[str, Subset], resamplings: list[Resampling], where: str
    ) -> dict[str, Subset]:
        families = sorted({resampling.dataset.family for resampling in resamplings})
        for name, subset in subsets.items():
            self._refuse_strays("family", subset.family, families, f"{where}.{name}")
        return {
            name: subset.model_copy(
                update={"datasets": self.expand("dataset", subset.datasets, f"{where}.{name}")}
            )
            for name, subset in subsets.items()
        }

    def style(self, style: Style, metrics: list[str], where: str) -> Style:
        parts = self._known("preprocessing") | self._known("method") | {name: [name] for name in style.quoted}
        datasets = list(self._known("dataset"))
        self._refuse_strays("name", list(style.names), [*parts, *datasets, *metrics], f"{where}.names")
        for name, quoted in style.quoted.items():
            if name in self._known("method"):
                self.problems.append(
                    f"{where}.quoted: {name!r} is a method of this study. Give the quoted one another name."
                )
            self._refuse_strays("metric", list(quoted.scores), metrics, f"{where}.quoted.{name}")
            for scores in quoted.scores.values():
                self._refuse_strays("dataset", list(scores), datasets, f"{where}.quoted.{name}")
        expanded = {}
        for key in ("order", "columns"):
            self._refuse_strays("method or preprocessing", getattr(style, key), list(parts), f"{where}.{key}")
            expanded[key] = [member for name in getattr(style, key) for member in parts.get(name, [])]
        return style.model_copy(update=expanded)
