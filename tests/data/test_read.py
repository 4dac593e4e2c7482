import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from projects import SHARED, needs_shared

from foldwise import read_dataset
from foldwise.data import unpack
from foldwise.data.raw_columns import RawColumns
from foldwise.errors import FoldwiseError

CLEAN = """größe,dose,seen,site,state
1.5,1200,2024-03-14,north,None
2.25,,2024-01-02,"south, low",mild
0.5,7,2023-12-31,north,mild
4.0,35,2024-02-01,"south, low",None
"""
SEMICOLONS = """größe;dose;seen;site;state
1,5;1.200;14.03.2024;north;None
2,25;;02.01.2024;south, low;mild
0,5;7;31.12.2023;north;mild
4,0;35;01.02.2024;south, low;None
"""
EXPECTED = {
    "größe": [1.5, 2.25, 0.5, 4.0],
    "dose": [1200, -1, 7, 35],
    "seen": [19796, 19724, 19722, 19754],
    "site": ["north", "south, low"] * 2,
}
FRAME = pd.read_csv(io.StringIO(CLEAN), keep_default_na=False, na_values=[""], parse_dates=["seen"])


def zipped(**members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(name, content):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def parquet(**types):
    table = pa.table(
        {name: pa.array(column.tolist(), types.get(name), from_pandas=True) for name, column in FRAME.items()}
    )
    pa.parquet.write_table(table, buffer := io.BytesIO())
    return buffer.getvalue()


def sheet(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def workbook(*sheets, engine="openpyxl", **options):
    with pd.ExcelWriter(buffer := io.BytesIO(), engine=engine) as writer:
        for name in sheets:
            FRAME.to_excel(writer, sheet_name=name, **options)
    return buffer.getvalue()


def dates(*spellings):
    text = CLEAN
    for iso, spelling in zip(FRAME["seen"].dt.strftime("%Y-%m-%d"), spellings, strict=True):
        text = text.replace(iso, spelling)
    return text


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": SEMICOLONS,
    "Excel's hint, mark and line ends": "\ufeffsep=;\r\n" + SEMICOLONS.replace("\n", "\r\n") + ";;;;\r\n",
    "old line ends": CLEAN.replace("\n", "\r"),
    "Windows-1252": SEMICOLONS.encode("cp1252"),
    "Unicode text": FRAME.to_csv(sep="\t", index=False).encode("utf-16"),
    "pipes": FRAME.to_csv(sep="|", index=False),
    "spaces after commas": CLEAN.replace(",", ", ").replace(",  low", ", low"),
    "a title": "Ward survey, spring\n\n" + CLEAN,
    "a padded title": "Ward survey,,,,\nExported today,,,,\n,,,,\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("mild\n", "mild\n\n,,,,\n  \n"),
    "a trailing separator": CLEAN.replace("\n", ",\n"),
    "a row index": FRAME.to_csv(),
    "a row index saved twice": pd.read_csv(io.StringIO(FRAME.to_csv()), keep_default_na=False).to_csv(),
    "a named row index": FRAME.reset_index().to_csv(index=False),
    "R's row names": FRAME.to_csv(index_label=False),
    "question marks": CLEAN.replace(",,", ",?,"),
    "NA and thousands": CLEAN.replace(",,", ",N/A,").replace("1200", '"1,200"'),
    "letter case": CLEAN.replace("31,north,mild", "31, North ,MILD"),
    "day first": dates("14/03/2024", "02/01/2024", "31/12/2023", "01/02/2024"),
    "month first": dates("3/14/2024", "1/2/2024", "12/31/2023", "2/1/2024"),
    "month names": dates("14 Mar 2024", "2-Jan-2024", "31 December 2023", '"Feb 1, 2024"'),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped(**{"README.txt": "hello", "a/b.csv": CLEAN, "__MACOSX/a/._b.csv": "x"}),
    "a separator after each row but the header": CLEAN.replace("\n", ",\n").replace("state,", "state"),
    "a separator after the header alone": CLEAN.replace("state", "state,"),
    "a second header": CLEAN.replace("state\n", "state\nin m,in mg,day of visit,where,how bad\n"),
    "accounts": CLEAN.replace("1200", '"₹1,200"')
    .replace(",7,", ",₹7,")
    .replace(",35,", ",₹ ３５,")
    .replace(",,", ",#REF!,"),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "tar.gz": gzip.compress(tarred("./a/b.csv", CLEAN.encode())),
    "OpenDocument": workbook("data", engine="odf", index=False),
    "Parquet with views and bytes": parquet(site=pa.string_view(), state=pa.binary()),
    "Excel": workbook("data", index=False),
    "Excel with an index, off the corner": workbook("data", startrow=2, startcol=1),
    "Parquet": FRAME.set_axis([7, 3, 9, 4]).to_parquet(),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_dataset(tmp_path / "file", **options)

    return read


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(way, read):
    data = read(SAVED[way])
    assert data.X.fillna({"dose": -1}).to_dict("list") == EXPECTED
    assert data.X.dtypes.astype(str).tolist() == ["float64"] * 3 + ["category"]
    assert data.y.tolist() == ["None", "mild", "mild", "None"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("x,z,c\n1,2,a\n\n3,4,5,b\n5,6,b\n7,8,a\n", {}, "file: line 4 has 4 fields"),
        ("x,z,c\n1,2,a\n3,b\n5,6,b\n", {}, "line 3 has 2 fields"),
        ('x,c\n1,a\n2,b\n3,"a\n4,b\n', {}, "quote is still open"),
        ("", {}, "no table"),
        ("x,c\n", {}, "no rows"),
        ("x,x,c\n1,2,a\n3,4,b\n", {}, "more than one column is named 'x'"),
        (CLEAN, {"target": "stat"}, "Did you mean 'state'.*'dose'"),
        (CLEAN, {"positive": "bad"}, "'None', 'mild'"),
        (CLEAN, {"seperator": ";"}, "Did you mean 'separator'"),
        ("d,c\n01/02/2024,a\n03/04/2024,b\n", {}, "day or the month first"),
        ("x\tc\n1,234\ta\n2,500\tb\n", {}, "decimals or thousands"),
        ("x;c\n1,5;a\n2.25;b\n", {}, "mixes decimal points and decimal commas"),
        ("x,c\n" + "".join(f"{i},{i % 2}\n" for i in range(9)) + "12 kg,1\n", {}, "also '12 kg'"),
        ("g,c\nAa,x\naa,y\nAa,x\n", {}, "letter case"),
        ("2019,2020,kind\n1,2,a\n3,4,a\n5,6,b\n", {}, "header or data"),
        ("x,c\n1,a\n2,a\n", {}, "fewer than two classes"),
        ("x,c\n" + "".join(f"{i},{i}.5\n" for i in range(50)), {}, "too many for classes"),
        (zipped(**{"a.csv": CLEAN, "b.csv": CLEAN}), {}, "Name one in `member`"),
        (gzip.compress(CLEAN.encode())[:-9], {}, "cannot be unpacked"),
        (workbook("a", "b"), {}, "Name one in `sheet`"),
        (sheet(["x", "c"], [1, "a"], ["=A2*2", "b"]), {}, "formula of 'A3' has no stored value"),
        (b"\xd0\xcf\x11\xe0 cut short", {}, "cannot be read as a workbook"),
        ("x;c\n1.854;a\n2.258;b\n", {}, "decimals or thousands. Set `decimal`"),
        ("x\tc\n1.854\ta\n587\tb\n", {}, "decimals or thousands. Set `decimal`"),
        ("d,c\n04/20/48,a\n01/17/91,b\n", {}, "1948 or in 2048. Set `century`"),
        ("d,c\n19-12-30,a\n20-01-02,b\n", {}, "the year, the day or the month first"),
        ("x,c\n$1,a\n€2,b\n", {}, "different units"),
        ("x,c\n" + "".join(f"{i} kg,{i % 2}\n" for i in range(20)), {}, "also '0 kg'"),
        ("x,c\n1,a\n2,b\n1,a\n2,b\nrefused,a\n", {}, "also 'refused'. List these in `missing`"),
        ("x,c\n1.5,2,a\n2.5,3,b\n", {}, "2 names for 3 fields"),
        (CLEAN, {"encoding": "utf-9"}, "no text encoding 'utf-9'"),
        (b"PAR1 cut short", {}, "file: "),
        ("@relation r\n@attribute x real\n@attribute c {a,b}\n@data\n1,a\n2,5%\n", {}, "line 6"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_bad_or_ambiguous_input_names_its_cause(content, options, message, read):
    with pytest.raises(FoldwiseError, match=message):
        read(content, **options)


def test_options(read):
    text = "id,Code,x,Grade,note\nk1,1,-99,1,p\nk2,2,5,2.0,q\nk3,1.0,6,3,p\nk4,2,7,,q\n"
    data = read(
        text, target="grade", drop=[1, "note"], categorical="CODE", missing=[-99], merge={"high": [2, 3]}
    )
    assert data.X.fillna({"x": 0}).to_dict("list") == {"Code": ["1", "2", "1"], "x": [0, 5, 6]}
    assert data.y.tolist() == ["1", "high", "high"] and data.positive == "1"
    assert data.notes == ["column 'Code': '1.0' read as '1'", "1 of 4 rows have no 'Grade' and are left out"]


@pytest.mark.parametrize(
    ("content", "options", "values", "note"),
    [
        ("x,c\n(1.5),a\n2.5-,b\n", {}, [-1.5, -2.5], "'(1.5)' is read as -1.5"),
        ('x,c\n"1,23,456",a\n7,b\n', {}, [123456, 7], "is read as 123456"),
        ("x;c\n1.854;a\n587;b\n", {"decimal": ","}, [1854, 587], "is read as 1854"),
        ("x\tc\n1.854\ta\n2.125\tb\n", {}, [1.854, 2.125], "is read as a decimal mark"),
        ("x,c\n01/20/69,a\n01/20/70,b\n", {"century": 1930}, [-346, 19], "read as 1969 to 1970"),
        ("x,c\n1,a\n2,b\n1,a\n3+,b\n", {}, ["1", "2", "1", "3+"], "read as categories, since it holds '3+'"),
        ('x,c\n5,a\n"5,000",b\n', {"categorical": "x"}, ["5", "5,000"], ""),
        ("x,c\n250,a\n250.0,b\n250.00,a\n", {"categorical": "x"}, ["250", "250.0", "250.00"], ""),
        ("a note, long\n1,2\nx,c\n1,a\n2,b\n", {"skip_rows": 2}, [1, 2], ""),
        (sheet(["x", "c"], [1.125, "a"], ["2,5", "b"]), {"decimal": ","}, [1.125, 2.5], ""),
        (
            pd.DataFrame({"x": list(map(str, range(12))), "c": list("ab") * 6}).to_parquet(),
            {},
            list(map(str, range(12))),
            "declares these numbers to be text",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_every_guess_is_a_note(content, options, values, note, read):
    data = read(content, **options)
    assert data.X["x"].tolist() == values and note in " ".join(data.notes) and bool(note) == bool(data.notes)


@needs_shared
@pytest.mark.parametrize(
    ("name", "options", "holds"),
    [
        (
            "trailing-separator.csv",
            {"target": "y"},
            lambda X, y: list(X) == ["v", "size", "grade"] and list(y.value_counts()) == [26, 14],
        ),
        (
            "dot-thousands.csv",
            {"decimal": ","},
            lambda X, y: list(X["v"][:5]) == [1854, 2258, 1151, 3207, 587],
        ),
        (
            "two-digit-year.csv",
            {"century": 1930},
            lambda X, y: pd.Timestamp(X["v"][0], unit="D") == pd.Timestamp("1948-04-20"),
        ),
        ("parentheses.csv", {}, lambda X, y: X["v"][0] == -1133.16),
        ("currency.csv", {}, lambda X, y: X["v"][0] == 1854),
        ("error-marker.csv", {}, lambda X, y: X["v"].dtype == float and X["v"].isna().sum() == 5),
        ("second-header.csv", {}, lambda X, y: X.select_dtypes(float).shape == (40, 3) and y.nunique() == 2),
        ("codes-merged.csv", {"categorical": "v"}, lambda X, y: X["v"].nunique() == 5),
        ("rownames.csv", {}, lambda X, y: list(X) == ["x"]),
        ("keel-null-case.dat", {}, lambda X, y: list(X["v"].isna()) == [False, True, False]),
        ("keel-inputs.dat", {}, lambda X, y: list(X) == ["Flow", "Load"] and X["Load"][0] == "very low"),
        (
            "weka-forms.arff",
            {},
            lambda X, y: (
                X.to_dict("list") == {"day": [18260, 18261, 18262, 18263], "dose": [1.5, 2.5, 3.5, 4.5]}
            ),
        ),
        ("typed-cells.xlsx", {"decimal": ","}, lambda X, y: list(X.iloc[:, 0]) == [1.125, 2.375, 3.5, 4.125]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_reference_inputs_that_are_easily_misread(name, options, holds):
    data = read_dataset(SHARED / "inputs" / name, **options)
    assert holds(data.X, data.y)


GAPS = {"missing": [-99.9, -9.0, "unknown", "NA"], "categorical": "code"}
WITH_GAPS = "x,code,ion,y\n1.5,1,Na,0\n-99.9,-9,unknown,1\n-9,2,NA,1\n2,2,Na,-9\n"


@pytest.mark.parametrize(
    "content",
    [
        WITH_GAPS,
        WITH_GAPS.replace("-99.9", "-99.90").replace("-9,", "-9.0,").replace("-9\n", "-9.0\n"),
        WITH_GAPS.replace(",", ";").replace(".", ",").replace("-9;", "-9,0;"),
        WITH_GAPS.replace("unknown", "UNKNOWN").replace("-99.9", "Unknown"),
        pd.read_csv(
            io.StringIO(WITH_GAPS.replace("unknown", "Unknown")), dtype={"x": "float32"}
        ).to_parquet(),
    ],
    ids=["as declared", "more decimals", "decimal commas", "letter case", "single precision"],
)
def test_a_declared_missing_value_is_missing_in_every_spelling(content, read):
    data = read(content, **GAPS)
    assert data.X.astype(object).fillna("gap").to_dict("list") == {
        "x": [1.5, "gap", "gap"],
        "code": ["1", "gap", "2"],
        "ion": ["Na", "gap", "gap"],
    }
    assert data.y.tolist() == [0, 1, 1]


def test_a_saved_model_finds_the_same_gaps(read):
    columns = RawColumns(GAPS).fit(read(WITH_GAPS, **GAPS).X)
    new = pd.DataFrame({"x": ["-99.90", "Unknown"], "code": [-9.0, -9.0], "ion": ["UNKNOWN", "NA"]})
    assert columns.transform(new).isna().all(axis=None)


def test_a_gap_in_the_first_row_does_not_make_it_a_header(read):
    assert len(read("Unknown,2,a\n3,4,b\n5,6,a\n", missing="unknown").X) == 3


@pytest.mark.parametrize(
    "text", ["1.5,2,a\n3,4,b\n5,6,a\n", "1.5  2 a\n 3 4  b\n5 6 a\n", "0,1,2\n1.5,2,0\n3,4,1\n5,6,0\n"]
)
def test_files_without_column_names_lose_no_row(text, read):
    assert read(text).X.to_numpy().tolist() == [[1.5, 2], [3, 4], [5, 6]]


def test_keel_declares_its_output(read):
    header = "@relation r\n@attribute Kind{x, y}\n@attribute n integer[1,4]\n@attribute m real [0, 9]\n"
    data = read(header + "@inputs n, m\n@outputs Kind\n@data\nx  , 2.5, <null>\ny, 4, 1E0 \n")
    assert data.y.tolist() == ["x", "y"] and data.X.fillna(-1).to_numpy().tolist() == [[2.5, -1], [4, 1]]


def test_sparse_arff_with_quoted_nominals(read):
    header = (
        "@RELATION r\n@ATTRIBUTE 'a b' NUMERIC\n@ATTRIBUTE s {'p, q', \"r s\", "
        "None}\n@ATTRIBUTE c {0,1}\n@DATA\n"
    )
    data = read(header + "{0 2.5, 2 1}\n% remark\n{1 'r s'}\n{1 None}\n")
    assert data.X.to_dict("list") == {
        "a b": [2.5, 0, 0],
        "s": ["p, q", "r s", "None"],
    } and data.y.tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    "content", [gzip.compress(b"1,a\n" * 999), zipped(**{"a.csv": "1,a\n" * 999})], ids=["gzip", "zip"]
)
def test_the_unpacked_size_is_limited(content, read, monkeypatch):
    monkeypatch.setattr(unpack, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(FoldwiseError, match="unpacks to more than the limit"):
        read(content)


def test_the_file_size_is_limited(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as sparse:
        sparse.truncate(9 * 2**30)
    with pytest.raises(FoldwiseError, match="limit of 8 GiB"):
        read_dataset(tmp_path / "huge.csv")


@pytest.mark.parametrize("seed", range(8))
def test_numbers_survive_a_round_trip_exactly(seed, read):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        rng.normal(size=(30, 3)) * 10.0 ** rng.integers(-8, 12, (30, 3)), columns=list("abc")
    )
    frame = frame.mask(rng.random((30, 3)) < 0.1)
    separator, decimal = [(",", "."), (";", ","), ("\t", ","), ("\t", ".")][seed % 4]
    text = frame.assign(label=np.arange(30) % 2).to_csv(sep=separator, decimal=decimal, index=seed > 3)
    pd.testing.assert_frame_equal(read(text).X, frame, check_exact=True)


@needs_shared
@pytest.mark.parametrize(
    ("name", "column", "values", "classes"),
    [
        ("keel-padded.dat", "Flow", [0.5, None, 9, 2.5], {"negative": 2, "positive": 2}),
        ("quoted.arff", "site", ["north, upper", "south field", "None", None], {"yes": 2, "no": 2}),
        ("excel-de.csv", "Gewicht", [68.5, None, 59, 88.25], {"ja": 2, "nein": 2}),
        ("titled.csv", "dose", [1.5, None, 2, 0.5], {"None": 2, "mild": 1, "severe": 1}),
        ("no-header.data", "column1", [5.2, 4.8, 6.1, 5.5], {"a": 2, "b": 2}),
    ],
)
def test_the_reference_inputs(name, column, values, classes):
    data = read_dataset(SHARED / "inputs" / name)
    assert [None if pd.isna(value) else value for value in data.X[column]] == values
    assert data.y.value_counts().to_dict() == classes


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_full_of_accents_is_read_as_written(encoding, tmp_path):
    name = "Daë Södö-Gaçnörö"
    (tmp_path / "file").write_text("who,x,y\n" + f"{name},1,a\n{name},2,b\n" * 3, encoding)
    assert set(read_dataset(tmp_path / "file").X["who"]) == {name}


def test_composed_and_decomposed_accents_are_one_class(tmp_path):
    (tmp_path / "file").write_text("x,y\n1,\u00e9\n2,e\u0301\n3,b\n", "utf-8")
    assert read_dataset(tmp_path / "file").y.tolist() == ["é", "é", "b"]
