"""Random typed tables in each format and locale come back the same, or are refused.

Damaged files end in a clear error.
"""

import gzip
import io
import subprocess
import sys

import arff
import numpy as np
import pandas as pd
import pytest
import xlwt

from foldwise import FoldwiseError, read_dataset

WORDS = ["north", "south, low", "it's", 'say "hi"', "größe", "50% off", "a;b", "{x}"]


def random_table(seed, n=None):
    rng = np.random.default_rng(seed)
    n = n or int(rng.choice([6, 30, 230]))
    days = pd.Timestamp("1950-01-01") + pd.to_timedelta(rng.integers(0, 28_000, n), "D")
    table = pd.DataFrame(
        {
            "real": (rng.normal(size=n) * 10.0 ** rng.integers(0, 6)).round(rng.integers(1, 5)),
            "whole": rng.integers(-50, 10 ** rng.integers(1, 7), n).astype(float),
            "day": days,
            "word": rng.choice(WORDS[: rng.choice([1, len(WORDS)])] + ["west"], n),
        }
    )
    gaps = rng.random(table.shape) < 0.1
    gaps[:2] = False
    return table.mask(gaps).iloc[:, rng.permutation(4)].assign(label=np.resize(["yes", "no"], n))


def as_text(table, separator, point, group, date_format):
    def number(value):
        return (
            ""
            if np.isnan(value)
            else f"{value:,.10f}".rstrip("0").rstrip(".").translate({44: group, 46: point})
        )

    written = table.assign(real=table["real"].map(number), whole=table["whole"].map(number))
    return written.to_csv(sep=separator, index=False, date_format=date_format).encode()


def as_workbook(table, engine):
    table.to_excel(buffer := io.BytesIO(), index=False, engine=engine)
    return buffer.getvalue()


def as_xls(table):
    book, dated = xlwt.Workbook(), xlwt.easyxf(num_format_str="YYYY-MM-DD")
    sheet = book.add_sheet("data")
    for i, row in enumerate([table.columns, *table.to_numpy()]):
        for j, cell in enumerate(row):
            if not pd.isna(cell):
                sheet.write(i, j, cell, *[dated] * isinstance(cell, pd.Timestamp))
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def as_arff(table):
    kinds = {
        "real": "REAL",
        "whole": "REAL",
        "day": "STRING",
        "word": [*WORDS, "west"],
        "label": ["yes", "no"],
    }
    rows = table.assign(day=table["day"].dt.strftime("%d.%m.%Y")).astype(object).where(table.notna(), None)
    text = arff.dumps(
        {
            "relation": "r",
            "attributes": [(name, kinds[name]) for name in table],
            "data": rows.to_numpy().tolist(),
        }
    )
    return text.replace("day STRING", 'day DATE "dd.MM.yyyy"').encode()


WRITERS = {
    "plain": lambda t: as_text(t, ",", ".", "", "%Y-%m-%d"),
    "American": lambda t: as_text(t, ",", ".", ",", "%m/%d/%Y"),
    "British, with tabs": lambda t: as_text(t, "\t", ".", ",", "%d/%m/%y"),
    "German": lambda t: as_text(t, ";", ",", ".", "%d.%m.%Y"),
    "French": lambda t: as_text(t, ";", ",", "\u202f", "%d/%m/%Y"),
    "Swiss": lambda t: gzip.compress(as_text(t, ";", ".", "'", "%d %b %Y")),
    "xlsx": lambda t: as_workbook(t, "openpyxl"),
    "ods": lambda t: as_workbook(t.head(30), "odf"),
    "xls": as_xls,
    "Parquet": lambda t: t.to_parquet(),
    "ARFF": as_arff,
}
TYPED = {"plain", "xlsx", "ods", "xls", "Parquet", "ARFF"}


@pytest.mark.parametrize("way", WRITERS)
def test_a_table_comes_back_the_same_or_is_refused(way, tmp_path):
    refused = 0
    for seed in range(15):
        table = random_table(seed).head(30 if way == "ods" else None)
        (tmp_path / "file").write_bytes(WRITERS[way](table))
        try:
            data = read_dataset(tmp_path / "file", century=1940)
        except FoldwiseError as refusal:
            assert way not in TYPED and ("`decimal`" in str(refusal) or "`date_format`" in str(refusal))
            refused += 1
            continue
        expected = table.assign(day=(table["day"] - pd.Timestamp(0)).dt.days.astype(float))
        found = data.X.assign(label=data.y).astype({"word": object, "label": object})
        pd.testing.assert_frame_equal(
            found,
            expected.astype({"word": object, "label": object}),
            check_exact=True,
            check_column_type=False,
        )
    assert refused <= 5


FUZZ = """
import random, resource, sys
from pathlib import Path
from foldwise import FoldwiseError, read_dataset

resource.setrlimit(resource.RLIMIT_DATA, (4 * 2**30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
rng, pieces = random.Random(0), [bytes([byte]) for byte in b'",;\\t\\n\\r{}%\\'\\\\@-(.e0 \\0\\xff']
pieces += [b"9" * 400, b"@data\\n", b"'" * 999]
for seed in sorted(Path(sys.argv[1]).iterdir()):
    for _ in range(120):
        content = bytearray(seed.read_bytes())
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(content) + 1)
            content[at : at + rng.choice([0, 1, 1, 9, 200])] = rng.choice([b"", *pieces])
        Path("damaged").write_bytes(content)
        try:
            read_dataset("damaged")
        except FoldwiseError:
            pass
"""


@pytest.mark.slow
def test_damaged_files_end_in_a_clear_error_within_limits_of_time_and_memory(tmp_path):
    (tmp_path / "seeds").mkdir()
    for way in WRITERS.keys() - {"xls", "ods", "Parquet"}:  # those are parsed by libraries alone
        (tmp_path / "seeds" / way).write_bytes(WRITERS[way](random_table(1, 8)))
    done = subprocess.run([sys.executable, "-c", FUZZ, "seeds"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
