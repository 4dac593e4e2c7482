import numpy as np
import pytest

from foldwise.errors import FoldwiseError
from foldwise.results.store import read_cell, read_stamp, write_cell

VERSION_1 = (
    b'foldwise-cell 1 ok 965d8d95\n{"fit_time": 0.5, "arrays": [["rows", "<i4", '
    b"[2]]]}\n\x03\x00\x00\x00\n\x00\x00\x00"
)


def test_format_1_is_written_and_read_byte_for_byte(tmp_path):
    write_cell(str(tmp_path / "cell"), {"fit_time": 0.5}, {"rows": np.array([3, 10], "<i4")})
    assert (tmp_path / "cell").read_bytes() == VERSION_1
    assert read_cell(str(tmp_path / "cell")).arrays()["rows"].tolist() == [3, 10]


def test_every_truncation_and_changed_byte_is_noticed(tmp_path):
    cut = [VERSION_1[:end] for end in range(len(VERSION_1))]
    changed = [VERSION_1[:at] + b"x" + VERSION_1[at + 1 :] for at in range(len(VERSION_1))]
    for damaged in cut + changed:
        (tmp_path / "cell").write_bytes(damaged)
        assert read_stamp(str(tmp_path / "cell")) is None, damaged


def test_a_newer_format_is_not_taken_for_damage(tmp_path):
    (tmp_path / "cell").write_bytes(VERSION_1.replace(b" 1 ", b" 2 "))
    with pytest.raises(FoldwiseError, match="newer foldwise"):
        read_stamp(str(tmp_path / "cell"))
