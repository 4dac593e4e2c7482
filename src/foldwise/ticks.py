"""Ticks on an axis of numbers, written as people write them, and no more of them than have room."""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import pairwise

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import Formatter, Locator, LogLocator, MaxNLocator, NullLocator

from foldwise.drawing import LINE_INCHES, inches

MOST_TICKS = 7
_SPACE_INCHES = 0.06  # between two labels
_MOST_DIGITS = 15  # that a float holds for certain
_LARGEST = np.finfo(float).max
_LONGEST_PLAIN = 7  # characters; a longer number may get an exponent


def _rounded(values: Sequence[float]) -> list[Decimal]:
    """Each number in six significant digits, or in as many more as the gaps between them need."""
    tolerance = np.diff(np.unique(values).astype(float)).min(initial=_LARGEST) / 1000
    for digits in range(6, _MOST_DIGITS + 1):
        texts = [f"{value + 0.0:.{digits}g}" for value in values]
        if np.allclose([float(text) for text in texts], values, rtol=0, atol=tolerance):
            break
    return [Decimal(text).normalize() for text in texts]


def _plain(numbers: list[Decimal]) -> list[str]:
    """The numbers without exponents. Those in even steps all get the same decimals."""
    labels = [f"{number:f}" for number in numbers]
    steps = {second - first for first, second in pairwise(numbers)}
    if len(steps) != 1:
        return labels
    decimals = max(len(label.partition(".")[2]) for label in labels)
    return [f"{number:.{decimals}f}" for number in numbers]


def number_labels(values: Sequence[float]) -> list[str]:
    """The labels of these ticks: all plain, or all with exponents where that makes long ones shorter."""
    numbers = _rounded(values)
    labels = _plain(numbers)
    with_exponents = [f"{number:e}".replace("+", "") if number else "0" for number in numbers]
    longest = max((len(label.lstrip("-")) for label in labels), default=0)
    if longest > _LONGEST_PLAIN and longest > max(map(len, with_exponents)):
        labels = with_exponents
    return [label.replace("-", "\N{MINUS SIGN}") for label in labels]


class _Labels(Formatter):
    """Whole labels. Matplotlib's own put an offset or a power of ten in the corner, where a title is."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return number_labels([x])[0]

    def format_ticks(self, values: list[float]) -> list[str]:
        return number_labels(values)


def _even_steps(low: float, high: float, whole: bool) -> Iterator[list[float]]:
    """Sets of round numbers in even steps within the range, the densest first."""
    choices = []
    for n_steps in range(MOST_TICKS, 1, -1):
        locator = MaxNLocator(n_steps, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1)
        ticks = np.array(locator.tick_values(low, high))
        ticks[np.abs(ticks) < 1e-9 * (high - low)] = 0  # steps need not add up to an exact zero
        choices.append([tick for tick in ticks if low <= tick <= high])
    yield from choices
    densest = choices[0]
    for stride in range(2, len(densest)):
        yield densest[::stride]


def _log_steps(low: float, high: float) -> Iterator[list[float]]:
    """Sets of round numbers that are evenly spread on a log scale, each sparser than the one before."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for leading_digits in ([1, 2, 5], [1, 3]):
        yield [digit * 10.0**power for power in powers for digit in leading_digits]
    for stride in range(1, len(powers)):
        yield [10.0**power for power in powers if power % stride == 0]


class _Spaced(Locator):
    """The most ticks whose labels stay apart. It chooses when the figure is drawn, at its final size."""

    def __init__(self, axis: Axis, preferred: Sequence[float]) -> None:
        self._axis = axis
        self._preferred = list(preferred)

    def _have_room(self, ticks: list[float]) -> bool:
        axes = self._axis.axes
        scaled = self._axis.get_transform().transform(np.array([*self._axis.get_view_interval(), *ticks]))
        shares = (scaled[2:] - scaled[0]) / abs(scaled[1] - scaled[0])
        if self._axis is axes.xaxis:
            length = axes.bbox.width / axes.figure.dpi
            sizes = [inches([label]) for label in number_labels(ticks)]
        else:
            length = axes.bbox.height / axes.figure.dpi
            sizes = [LINE_INCHES] * len(ticks)
        needed = [(first + second) / 2 + _SPACE_INCHES for first, second in pairwise(sizes)]
        return bool((np.diff(shares) * length >= needed).all())

    def _choices(self, low: float, high: float) -> Iterator[list[float]]:
        """The sets of ticks to try, best first."""
        yield self._preferred
        if self._axis.get_scale() == "log" and high > 4 * low > 0:
            yield from _log_steps(low, high)
        whole = bool(self._preferred) and all(value % 1 == 0 for value in self._preferred)
        yield from _even_steps(low, high, whole)
        yield self._preferred[:1] + self._preferred[1:][-1:]

    def __call__(self) -> list[float]:
        low, high = sorted(self._axis.get_view_interval())
        fallback: list[float] = []
        for choice in self._choices(low, high):
            ticks = [tick for tick in choice if low <= tick <= high]
            is_enough = len(ticks) >= 2 or (ticks and ticks == self._preferred)
            if is_enough and len(ticks) <= MOST_TICKS and self._have_room(ticks):
                return ticks
            fallback = fallback or ticks[len(ticks) // 2 :][:1]
        return fallback

    def nonsingular(self, v0: float, v1: float) -> tuple[float, float]:
        if self._axis.get_scale() == "log":
            on_log_scale = LogLocator()
            on_log_scale.set_axis(self._axis)
            return on_log_scale.nonsingular(v0, v1)
        return super().nonsingular(v0, v1)


def space_ticks(axis: Axis, preferred: Sequence[float] = ()) -> None:
    """Tick an axis, whose scale is set, at the rising values `preferred` if they fit, else at round ones."""
    axis.set_major_locator(_Spaced(axis, preferred))
    axis.set_major_formatter(_Labels())
    axis.set_minor_locator(NullLocator())


def tick_inches(axis: Axis) -> float:
    """The width of the widest tick label of an axis that `space_ticks` has ticked."""
    return inches(number_labels(list(axis.get_majorticklocs())))
