"""Weka's ARFF, and KEEL's dialect of it. What the header declares holds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from foldwise.data.dates import parse_dates
from foldwise.data.long_integers import EXACT_BELOW, is_integer
from foldwise.data.raw import RawTable, check_size
from foldwise.data.spec import ReadOptions
from foldwise.data.unpack import text_sample
from foldwise.errors import FoldwiseError, listing

_QUOTED = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""
_BEFORE_COMMENT = re.compile(rf"""(?:(?<![^\s,{{])(?:{_QUOTED})|[^%]|(?<![\s'"}}])(?<=.)%)*+""")
_FIELD = re.compile(rf"\s*+(?:(?P<quoted>{_QUOTED}) *+|(?P<bare>[^,\t]*+))(?:\s*+,|\t|$)")
_WORD = re.compile(rf"{_QUOTED}|[^\s,]+")
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)")
_WEIGHT = re.compile(r"(?<=[\s,])\{\s*([\d.eE+-]+)\s*\}$")
_SPARSE = re.compile(rf"\s*+(?P<index>\d{{1,9}})\s++(?P<value>{_QUOTED}|[^,]*+)\s*+(?:,|$)")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_JAVA_DATES = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "M": "%m",
    "dd": "%d",
    "d": "%d",
    "HH": "%H",
    "H": "%H",
    "hh": "%I",
    "h": "%I",
    "mm": "%M",
    "ss": "%S",
    "SSS": "%f",
    "a": "%p",
    "EEE": "%a",
    "EEEE": "%A",
    "Z": "%z",
    "XXX": "%z",
    "z": "%Z",
}
Value = str | None  # None is missing
NumberedLine = tuple[int, str]


@dataclass(frozen=True)
class _Attribute:
    """`kind` is numeric, nominal, string or date. `levels` is an ordered set, and ends with None."""

    name: str
    kind: str
    levels: dict[Value, None] = field(default_factory=dict)
    date_format: str = ""


@dataclass
class _ArffHeader:
    """`inputs` and `outputs` are KEEL's lists of the features and the targets."""

    attributes: list[_Attribute] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)


def _unquoted(token: str) -> Value:
    token = token.strip()
    if len(token) > 1 and token[0] in "'\"" and token[-1] == token[0]:
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])
    return None if token.lower() in ("?", "", "<null>") else token


def _split_values(text: str, expected: int | None = None) -> list[Value]:
    """The values in a list, which commas or tabs part.

    Spaces part them too if only that gives the `expected` number, since KEEL has levels such as `very low`.
    """
    if "'" in text or '"' in text or "\t" in text:
        # The pattern also matches nothing at the very end, which is a value only after a comma.
        fields = [match for match in _FIELD.finditer(text) if match.start() < len(text) or text.endswith(",")]
        tokens = [match["quoted"] or match["bare"] for match in fields]
    else:
        tokens = text.split(",")
    if expected and len(tokens) != expected:
        words = _WORD.findall(text)
        if len(words) == expected:
            tokens = words
    return list(map(_unquoted, tokens))


def _strptime_format(java_format: str) -> str:
    def translated(part: re.Match[str]) -> str:
        if part["literal"] is not None:
            return part["literal"]
        if part[0] not in _JAVA_DATES:
            raise FoldwiseError(f"{part[0]!r} in the date format {java_format!r} is not understood.")
        return _JAVA_DATES[part[0]]

    return re.sub(r"'(?P<literal>[^']*)'|([A-Za-z])\2*", translated, java_format.replace("%", "%%"))


def _parse_attribute(line: str) -> _Attribute:
    match = _ATTRIBUTE.fullmatch(line)
    if not match:
        raise FoldwiseError("an attribute needs a name and a type.")
    written_name, kind = match.groups()
    name = _unquoted(written_name) or written_name
    if kind.startswith("{") and kind.endswith("}"):
        levels = _split_values(kind[1:-1])
        if len(levels) == 1:  # one level with spaces in it, or several that spaces part
            levels += _split_values(kind[1:-1], expected=len(kind.split()))
        return _Attribute(name, "nominal", dict.fromkeys([*levels, None]))
    if re.match(r"(?i)(real|integer|numeric)\b", kind):
        return _Attribute(name, "numeric")
    if re.match(r"(?i)date\b", kind):
        java_format = _unquoted(kind[len("date") :]) or ""
        return _Attribute(name, "date", date_format=_strptime_format(java_format) or "ISO8601")
    if kind.lower() != "string":
        raise FoldwiseError(f"the type {kind!r} of {name!r} is not numeric, nominal, string or date.")
    return _Attribute(name, "string")


def _sparse_values(text: str, attributes: list[_Attribute]) -> list[Value]:
    """All the values of a sparse row. One that it leaves out is 0, or the attribute's first level."""
    values = [
        "0" if attribute.kind == "numeric" else next(iter(attribute.levels), None) for attribute in attributes
    ]
    position = 0
    while position < len(text):
        pair = _SPARSE.match(text, position)
        if not pair or int(pair["index"]) >= len(values):
            raise FoldwiseError(
                "a sparse row must be pairs of an attribute's position, from 0, and its value."
            )
        values[int(pair["index"])] = _unquoted(pair["value"])
        position = pair.end()
    return values


def _no_value_of(attribute: _Attribute, value: Value) -> FoldwiseError:
    return FoldwiseError(f"{value!r} is no value of the {attribute.kind} attribute {attribute.name!r}.")


def _number(text: str) -> float:
    """The text as a float, or as an integer if that is too long for a float to hold."""
    number = float(text)
    return int(text) if abs(number) >= EXACT_BELOW and is_integer(text) else number


def _parse_row(line: str, attributes: list[_Attribute]) -> list[Value | float]:
    if line.startswith("{") and line.endswith("}"):
        values = _sparse_values(line[1:-1].strip(), attributes)
    else:
        values = _split_values(line, expected=len(attributes))
    if len(values) < len(attributes) or any(values[len(attributes) :]):
        raise FoldwiseError(f"it has {len(values)} values for {len(attributes)} attributes.")
    row: list[Value | float] = []
    for value, attribute in zip(values, attributes, strict=False):
        if attribute.kind == "numeric" and value is not None:
            try:
                row.append(_number(value))
            except ValueError:
                raise _no_value_of(attribute, value) from None
        elif attribute.kind == "nominal" and value not in attribute.levels:
            raise _no_value_of(attribute, value)
        else:
            row.append(value)
    return row


def _content_lines(text: str) -> Iterator[NumberedLine]:
    """The lines that say something, without comments. KEEL's copies also have lines that start with #@."""
    for number, line in enumerate(text.lstrip("\ufeff").split("\n"), start=1):
        if "%" in line and (content := _BEFORE_COMMENT.match(line)):
            line = content[0]
        line = line.strip()
        if line and not line.startswith("#@"):
            yield number, line


def _read_header(lines: Iterator[NumberedLine], n_lines: int) -> _ArffHeader:
    """Take the lines up to @data. `n_lines` is the length of the file, which bounds that of the table."""
    header = _ArffHeader()
    for number, line in lines:
        try:
            if line.lower().startswith("@attribute"):
                header.attributes.append(_parse_attribute(line))
            elif inputs := re.fullmatch(r"(?i)@inputs?\s+(.*)", line):
                header.inputs = [name for name in _split_values(inputs[1]) if name]
            elif outputs := re.fullmatch(r"(?i)@outputs?\s+(.*)", line):
                header.outputs = [name for name in _split_values(outputs[1]) if name]
            elif line.lower().startswith("@data") and header.attributes:
                check_size(n_lines - number, len(header.attributes))
                return header
        except FoldwiseError as mistake:
            raise FoldwiseError(f"line {number}: {mistake}") from None
    raise FoldwiseError("it has no @data line after its attributes.")


def _read_rows(
    lines: Iterator[NumberedLine], attributes: list[_Attribute]
) -> tuple[list[list[Value | float]], bool]:
    """The rows of data, and whether any has a weight other than 1."""
    rows = []
    is_weighted = False
    for number, line in lines:
        if line.endswith("}") and (weight := _WEIGHT.search(line)):
            before_weight = line[: weight.start()].rstrip().removesuffix(",").rstrip()
            line = before_weight or "?"
            if not re.fullmatch(r"1(\.0*)?", weight[1]):
                is_weighted = True
        try:
            rows.append(_parse_row(line, attributes))
        except FoldwiseError as mistake:
            raise FoldwiseError(f"line {number}: {mistake}") from None
    return rows, is_weighted


def _exact_text(value: Value | float) -> str:
    return "" if value is None else str(value).removesuffix(".0")


def _attribute_column(
    attribute: _Attribute, values: list[Value | float], options: ReadOptions
) -> tuple[pa.ChunkedArray, list[str]]:
    """The values in the attribute's type, and notes on how dates were read."""
    if attribute.kind == "numeric":
        if any(isinstance(value, int) for value in values):  # only text keeps all their digits
            return pa.chunked_array([[_exact_text(value) for value in values]], pa.string()), []
        return pa.chunked_array([values], pa.float64()), []
    column = pa.chunked_array([values], pa.string()).dictionary_encode()
    if attribute.kind != "date":
        return column, []
    encoded = column.combine_chunks()
    dates, notes = parse_dates(encoded.dictionary.to_pylist(), attribute.date_format, options.century)
    return pa.chunked_array([pa.array(dates).take(encoded.indices)]), notes


def _unused_attributes(header: _ArffHeader) -> tuple[list[str], list[str]]:
    """The attributes that are neither among the inputs nor a target, and a note if the inputs are wrong."""
    if not header.inputs:
        return [], []
    names = {attribute.name.casefold(): attribute.name for attribute in header.attributes}
    strays = [name for name in header.inputs if name.casefold() not in names]
    if strays:
        return [], [f"@inputs is ignored, since {listing(strays)} is no attribute"]
    targets = header.outputs or [header.attributes[-1].name]
    used = {name.casefold() for name in [*header.inputs, *targets]}
    return [name for folded, name in names.items() if folded not in used], []


def read_arff(path: Path, options: ReadOptions) -> RawTable:
    text = path.read_text(text_sample(path, options.encoding).encoding)
    lines = _content_lines(text)
    header = _read_header(lines, text.count("\n"))
    rows, is_weighted = _read_rows(lines, header.attributes)
    notes = []
    if is_weighted:
        notes.append("its rows have weights, which are not used; `weights` can name a column")
    columns = []
    for position, attribute in enumerate(header.attributes):
        column, column_notes = _attribute_column(attribute, [row[position] for row in rows], options)
        columns.append(column)
        notes += [f"column {attribute.name!r}: {note}" for note in column_notes]
    unused, input_notes = _unused_attributes(header)
    names = [attribute.name for attribute in header.attributes]
    return RawTable(names, columns, targets=header.outputs, unused=unused, notes=notes + input_notes)
