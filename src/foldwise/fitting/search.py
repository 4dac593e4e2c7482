"""Choose on inner folds, then fit what was chosen on all training rows."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foldwise.files import digest
from foldwise.fitting.candidates import Values, explore
from foldwise.fitting.choices import best_threshold, ensemble_counts
from foldwise.fitting.failures import SearchFailed
from foldwise.fitting.standardised import RowFeatures, standardised
from foldwise.fitting.trainer import Part
from foldwise.fitting.trials import TrialStore
from foldwise.plan.values import for_table, shown
from foldwise.problems.contract import Predictions, Rows, concatenated
from foldwise.problems.scoring import Scorecard
from foldwise.problems.splits import Folds, inner_split
from foldwise.store.cells import Fit, Trial

ALIKE = "Every candidate of the search predicted the same. Does the method use the parameters of its space?"


@dataclass(frozen=True)
class Tried:
    """A candidate with its fit, predictions and score on each inner fold. A failed one has no predictions."""

    values: Values
    fits: list[Fit]
    predictions: list[Predictions]
    scores: list[float]

    @property
    def fit_time(self) -> float:
        return float(np.nansum([[fit.fit_time, fit.predict_time] for fit in self.fits]))


class Chooser:
    """All that is chosen for one set of training rows. It never holds a test row."""

    def __init__(self, store: TrialStore, train: Rows, key: str) -> None:
        self.store, self.train, self.key = store, train, key
        self.trainer, self.pipeline, self.problem = (
            store.trainer,
            store.trainer.pipeline,
            store.trainer.problem,
        )
        self.objective = self.pipeline.objectives[0]
        self.sign = 1 if self.objective.metric.direction == "higher" else -1
        self._features = standardised(train)
        self.tried: list[Tried] = []
        if self.pipeline.search:
            explore(self.pipeline.search, self.pipeline.seed, self._attempt)
        else:
            self._attempt({})

    @cached_property
    def _parts(self) -> list[Part]:
        assert self.pipeline.inner
        split, parts = inner_split(self.pipeline.inner, self.trainer.outer), []
        for fitted, tested in Folds(self.train, split, self.problem, self.pipeline.seed):
            key = digest([self.key, len(fitted), tested.tolist()])
            parts.append(Part(self.train.take(fitted), self.train.take(tested), tested, key))
        return parts

    def _attempt(self, values: Values) -> float:
        fits = self.store.fits(values, self._parts)
        predictions = [
            Predictions(self.train.target, self.trainer.known(part) | fit.arrays, features=self._features)
            for part, fit in zip(self._parts, fits, strict=False)
            if not fit.failure
        ]
        scores = [
            Scorecard(self.problem, p).score(self.objective.name, self.objective.metric) for p in predictions
        ]
        self.tried.append(Tried(values, fits, predictions, scores or [math.nan] * len(self._parts)))
        defined = [score for score in scores if not math.isnan(score)]
        return self.sign * sum(defined) / len(defined) if defined else math.nan

    @cached_property
    def means(self) -> np.ndarray:
        """Over the inner folds on which the metric is defined."""
        scores = np.array([tried.scores for tried in self.tried])
        defined = ~np.isnan(scores).all(axis=0)
        return scores[:, defined].mean(axis=1) if defined.any() else np.full(len(scores), math.nan)

    @cached_property
    def merits(self) -> np.ndarray:
        # Rounded by digits, not decimals: errors may be in any unit.
        return np.array(
            [-math.inf if math.isnan(mean) else float(f"{self.sign * mean:.10g}") for mean in self.means]
        )

    @cached_property
    def leaders(self) -> list[int]:
        """The trials that were the best so far when they were tried. The last is the winner."""
        if all(tried.fits[0].failure for tried in self.tried):
            first, failure = self.tried[0], self.tried[0].fits[0].failure
            assert failure
            how = (
                f"Every trial failed, the first with {shown(first.values)}"
                if first.values
                else "On an inner fold"
            )
            raise SearchFailed(f"{how}: {failure.message}", failure.traceback)
        if np.isinf(self.merits).all():
            raise SearchFailed(
                f"{self.objective.name} is undefined on the inner folds, so nothing can be chosen."
            )
        return np.flatnonzero(
            self.merits > np.maximum.accumulate(np.r_[-math.inf, self.merits[:-1]])
        ).tolist()

    @property
    def winner(self) -> dict[int, float]:
        return {self.leaders[-1]: 1.0}

    @cached_property
    def ensemble(self) -> dict[int, float]:
        """Weights by trial."""
        ranked = [i for i in np.argsort(-self.merits, kind="stable").tolist() if self.merits[i] > -math.inf]
        counts = ensemble_counts(
            self.problem, self.objective, [concatenated(self.tried[i].predictions) for i in ranked]
        )
        return {i: float(count / counts.sum()) for i, count in zip(ranked, counts, strict=True) if count}

    def blend(self, members: list[Predictions], weights: dict[int, float], as_ensemble: bool) -> Predictions:
        if not as_ensemble:
            return members[0]
        assert self.problem.blend
        return self.problem.blend(members, np.array(list(weights.values())))

    def threshold(self, weights: dict[int, float], as_ensemble: bool) -> float | None:
        if not self.pipeline.threshold:
            return None
        validation = self.blend(
            [concatenated(self.tried[i].predictions) for i in weights], weights, as_ensemble
        )
        return best_threshold(self.problem, self.pipeline.threshold, validation)

    def chosen(self) -> dict[str, str | int | float]:
        best = self.leaders[-1]
        values = {key: for_table(value) for key, value in self.tried[best].values.items()}
        return values | ({"tuning_score": float(self.means[best])} if self.pipeline.search else {})

    def warnings(self) -> list[str]:
        done = [tried for tried in self.tried if tried.predictions]
        answers = {b"".join(a.tobytes() for fit in tried.fits for a in fit.arrays.values()) for tried in done}
        failures = [tried.fits[0].failure for tried in self.tried if tried.fits[0].failure]
        found = [f"A trial failed, and the search went on: {failures[0].message}"[:500]] if failures else []
        return found + [ALIKE] * (len({digest(tried.values) for tried in done}) > 1 and len(answers) == 1)


def _on_test_rows(chooser: Chooser, part: Part, weights: dict[int, float], as_ensemble: bool = False) -> Fit:
    members = [chooser.store.fits(chooser.tried[i].values, [part])[0] for i in weights]
    if failed := next((fit for fit in members if fit.failure), None):
        return failed
    answers = chooser.blend(
        [Predictions(part.train.target, fit.arrays) for fit in members], weights, as_ensemble
    )
    tuned = {"ensemble_size": len(members)} if as_ensemble else chooser.chosen()
    if (threshold := chooser.threshold(weights, as_ensemble)) is not None:
        assert chooser.problem.thresholds
        answers, tuned = chooser.problem.thresholds.cut(answers, threshold), {**tuned, "threshold": threshold}
    return replace(
        members[0],
        arrays=answers.arrays,
        fit_time=sum(tried.fit_time for tried in chooser.tried) + sum(fit.fit_time for fit in members),
        predict_time=sum(fit.predict_time for fit in members),
        fitted={} if as_ensemble else members[0].fitted,
        tuned=dict(tuned),
        warnings=[*chooser.warnings(), *(warning for fit in members for warning in fit.warnings)],
    )


def _test_score(chooser: Chooser, part: Part, trial: int, features: RowFeatures) -> float:
    fit = _on_test_rows(chooser, part, {trial: 1.0})
    predictions = Predictions(part.train.target, chooser.trainer.known(part) | fit.arrays, features=features)
    return (
        math.nan
        if fit.failure
        else Scorecard(chooser.problem, predictions).score(chooser.objective.name, chooser.objective.metric)
    )


def searched(store: TrialStore, part: Part, features: RowFeatures) -> list[Fit]:
    """The winner's fit, then the ensemble's if one is asked for."""
    chooser, search = Chooser(store, part.train, part.key), store.trainer.pipeline.search
    winner = _on_test_rows(chooser, part, chooser.winner)
    if winner.failure:
        raise SearchFailed(winner.failure.message, winner.failure.traceback)
    if not search:
        return [winner]
    # A grid has no order, so only a sampled search has a score for each smaller budget.
    leaders = chooser.leaders[-1:] if search.listed else chooser.leaders
    on_test = {trial: _test_score(chooser, part, trial, features) for trial in leaders}
    weights = chooser.ensemble if search.ensemble else {}
    trials = [
        Trial(
            {key: for_table(value) for key, value in tried.values.items()},
            float(chooser.means[i]),
            tried.fit_time,
            tried.fits[0].failure.message if tried.fits[0].failure else "",
            on_test.get(i, math.nan),
            weights.get(i, 0.0),
        )
        for i, tried in enumerate(chooser.tried)
    ]
    return [
        replace(winner, trials=trials),
        *([_on_test_rows(chooser, part, weights, True)] if weights else []),
    ]
