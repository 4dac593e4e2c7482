"""Figures show the numbers that they are given, and come out the same each time."""

import os
import subprocess
import sys
import threading
from functools import partial

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from foldwise.reports.figures import canvas
from foldwise.reports.figures.behaviour import box_plots, sweep_curves
from foldwise.reports.figures.curves import curve_panels
from foldwise.reports.figures.heat_maps import grid_heat_map

POINTS = pd.DataFrame(
    {"panel": "", "series": list("aaabbb"), "x": [100, 1, 10] * 2, "value": [3.0, 1, 2, 6, 4, 5]}
).assign(low=lambda points: points["value"] - 0.5, high=lambda points: points["value"] + 0.25)
FOLDS = pd.DataFrame(
    {"failed": np.nan, "scaled": [0.1, 0.2, 0.6]},
    pd.MultiIndex.from_product([["d"], [0], range(3)], names=["dataset", "repeat", "fold"]),
)
GRID = pd.DataFrame([[0.25, np.nan], [0.5, 0.75]]).rename_axis(index="depth", columns="leaves")
SWEEP = pd.DataFrame({"dataset": "d", "series": "a", "value": ["x", "y", "z"], "score": [0.2, 0.9, 0.4]})
DRAWS = {
    "curves": partial(curve_panels, POINTS, "x", "score"),
    "boxes": partial(box_plots, FOLDS, "score"),
    "heat map": partial(grid_heat_map, GRID, "score", True),
    "sweep": partial(sweep_curves, SWEEP, "kind", "score"),
}


def test_curves_pass_through_their_points_inside_the_given_bands():
    (axes,) = canvas.drawn(DRAWS["curves"]).axes
    assert axes.get_xscale() == "log"
    curves = [line.get_xydata() for line in axes.lines]
    np.testing.assert_allclose(curves, [[[1, 1], [10, 2], [100, 3]], [[1, 4], [10, 5], [100, 6]]])
    heights = [band.get_paths()[0].vertices[:, 1] for band in axes.collections]
    assert [(band.min(), band.max()) for band in heights] == [(0.5, 3.25), (3.5, 6.25)]


def test_a_box_stays_above_its_name_when_another_is_missing():
    (axes,) = canvas.drawn(DRAWS["boxes"]).axes
    (box,) = axes.patches
    assert [label.get_text() for label in axes.get_xticklabels()] == ["failed", "scaled"]
    np.testing.assert_allclose(box.get_path().get_extents().get_points(), [[0.65, 0.15], [1.35, 0.4]])


def test_a_heat_map_writes_each_value_in_its_cell():
    (axes,) = canvas.drawn(DRAWS["heat map"]).axes
    written = {text.get_position(): text.get_text() for text in axes.texts if "=" not in text.get_text()}
    assert written == {(0.5, 0.5): "0.250", (0.5, 1.5): "0.500", (1.5, 1.5): "0.750"}


def test_a_sweep_marks_its_highest_score():
    (axes,) = canvas.drawn(DRAWS["sweep"]).axes
    assert axes.collections[0].get_offsets().tolist() == [[1, 0.9]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", DRAWS)
def test_a_figure_has_the_same_bytes_each_time_and_leaves_pyplot_alone(name):
    open_before = pyplot.get_fignums()
    assert canvas.render(DRAWS[name]) == canvas.render(DRAWS[name])
    assert pyplot.get_fignums() == open_before


def test_a_process_with_a_second_thread_does_not_fork(monkeypatch):
    monkeypatch.setattr(os, "fork", lambda: pytest.fail("It forked."))
    ended = threading.Event()
    threading.Thread(target=ended.wait).start()
    try:
        assert len(canvas.render_all([DRAWS["heat map"]] * 6, processes=2)) == 6
    finally:
        ended.set()


IN_FORKS = """
import os
from matplotlib.figure import Figure
from foldwise.reports.figures import canvas

parent = os.getpid()
def draw():
    return Figure(figsize=(1 if os.getpid() == parent else 2, 1))
print({figure.inches_wide for figure in canvas.render_all([draw] * 6, processes=2)} == {2})
"""


def test_a_process_with_one_thread_draws_in_forks():
    one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    one_thread["JE_ARROW_MALLOC_CONF"] = "background_thread:false"
    printed = subprocess.check_output(
        [sys.executable, "-c", IN_FORKS], env=os.environ | one_thread, text=True
    )
    assert printed.strip() == "True"
