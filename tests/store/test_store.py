import numpy as np
import pandas as pd
import pytest
from projects import blobs

from foldwise.errors import FoldwiseError
from foldwise.store import tables
from foldwise.store.fits import Fit, encode, read_cell, read_stamp

VERSION_1 = (
    b'foldwise-cell 1 ok 965d8d95\n{"fit_time": 0.5, "arrays": [["rows", "<i4", '
    b"[2]]]}\n\x03\x00\x00\x00\n\x00\x00\x00"
)


VERSION_2 = (
    b'foldwise-cell 2 ok 156fca60\n{"a.py": "1f"}\n[{"arrays": [["rows", "<i4", [2]]], "n_train": 0, '
    b'"fit_time": 0.5, '
    b'"predict_time": 0.25}]\n\x03\x00\x00\x00\n\x00\x00\x00'
)


def test_format_2_is_written_byte_for_byte():
    fit = Fit({"rows": np.array([3, 10], "<i4")}, fit_time=0.5, predict_time=0.25)
    assert encode([fit], {"a.py": "1f"}) == VERSION_2


@pytest.mark.parametrize("content", [VERSION_1, VERSION_2], ids=["1", "2"])
def test_every_format_is_read(content, tmp_path):
    (tmp_path / "cell").write_bytes(content)
    (fit,) = read_cell(str(tmp_path / "cell")).fits
    assert (fit.arrays["rows"].tolist(), fit.fit_time) == ([3, 10], 0.5)


@pytest.mark.parametrize("whole", [VERSION_1, VERSION_2], ids=["1", "2"])
def test_every_truncation_and_changed_byte_is_noticed(whole, tmp_path):
    cut = [whole[:end] for end in range(len(whole))]
    changed = [whole[:at] + b"x" + whole[at + 1 :] for at in range(len(whole))]
    for damaged in cut + changed:
        (tmp_path / "cell").write_bytes(damaged)
        assert read_stamp(str(tmp_path / "cell")) is None, damaged


def test_a_newer_format_is_not_taken_for_damage(tmp_path):
    (tmp_path / "cell").write_bytes(VERSION_1.replace(b" 1 ", b" 3 "))
    with pytest.raises(FoldwiseError, match="newer foldwise"):
        read_stamp(str(tmp_path / "cell"))


def test_a_large_table_is_mapped_and_reads_as_a_small_one_does(tmp_path, monkeypatch):
    frame = blobs(0).assign(u=[np.nan, 1.5] * 30, kind=pd.Categorical(["b", None, "a"] * 20), n=range(60))
    frame["kind.of"] = frame["u.v"] = frame["kind"].cat.add_categories("unused")
    tables.write_table(small := tmp_path / "small.parquet", frame)
    monkeypatch.setattr(tables, "MAPPED_VALUES", 1)
    tables.write_table(large := tmp_path / "large.parquet", frame)
    pd.testing.assert_frame_equal(mapped := tables.read_table(large), tables.read_table(small))
    assert not mapped["u"].to_numpy().flags.writeable

    (file,) = tmp_path.glob("*.arrow")
    del mapped
    file.write_bytes(file.read_bytes().replace(np.float64(1.5).tobytes(), bytes(8)))
    pd.testing.assert_frame_equal(tables.read_table(large), tables.read_table(small))
