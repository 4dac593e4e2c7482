"""Weka's ARFF, and KEEL's dialect of it. What the header declares holds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from foldwise.data.dates import parse_dates
from foldwise.data.raw import RawTable, check_size
from foldwise.data.spec import ReadOptions
from foldwise.data.unpack import text_sample
from foldwise.errors import FoldwiseError, listing

_QUOTED = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""
_BEFORE_COMMENT = re.compile(rf"""(?:(?<![^\s,{{])(?:{_QUOTED})|[^%]|(?<![\s'"}}])(?<=.)%)*+""")
_FIELD = re.compile(rf"\s*+(?:({_QUOTED}) *+|([^,\t]*+))(?:\s*+,|\t|$)")
_WORD = re.compile(rf"{_QUOTED}|[^\s,]+")
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)")
_WEIGHT = re.compile(r"(?<=[\s,])\{\s*([\d.eE+-]+)\s*\}$")
_SPARSE = re.compile(rf"\s*+(\d{{1,9}})\s++({_QUOTED}|[^,]*+)\s*+(?:,|$)")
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
}
_JAVA_DATES |= {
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
Value = str | None


@dataclass(frozen=True)
class _Attribute:
    """`kind` is numeric, nominal, string or date."""

    name: str
    kind: str
    levels: dict[Value, None]
    date_format: str = ""


def _value(token: str) -> Value:
    token = token.strip()
    if len(token) > 1 and token[0] in "'\"" and token[-1] == token[0]:
        return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])
    return None if token.lower() in ("?", "", "<null>") else token


def _values(text: str, expected: int | None = None) -> list[Value]:
    """Commas and tabs part them. Spaces do too, unless a level such as KEEL's `very low` needs them."""
    plain = not ("'" in text or '"' in text or "\t" in text)
    tokens = (
        text.split(",")
        if plain
        else [
            found[1] or found[2]
            for found in _FIELD.finditer(text)
            if found.start() < len(text) or text.endswith(",")
        ]
    )
    if expected and len(tokens) != expected and len(words := _WORD.findall(text)) == expected:
        tokens = words
    return list(map(_value, tokens))


def _date_format(pattern: str) -> str:
    def translated(found: re.Match[str]) -> str:
        if found[1] is None and found[0] not in _JAVA_DATES:
            raise FoldwiseError(f"{found[0]!r} in the date format {pattern!r} is not understood.")
        return _JAVA_DATES[found[0]] if found[1] is None else found[1]

    return re.sub(r"'([^']*)'|([A-Za-z])\2*", translated, pattern.replace("%", "%%"))


def _attribute(line: str) -> _Attribute:
    if not (found := _ATTRIBUTE.fullmatch(line)):
        raise FoldwiseError("an attribute needs a name and a type.")
    name, kind = _value(found[1]) or found[1], found[2]
    if kind.startswith("{") and kind.endswith("}"):
        levels = _values(kind[1:-1])
        return _Attribute(
            name,
            "nominal",
            dict.fromkeys(
                [*levels, *(_values(kind[1:-1], len(kind.split())) if len(levels) == 1 else ()), None]
            ),
        )
    if re.match(r"(?i)(real|integer|numeric)\b", kind):
        return _Attribute(name, "numeric", {})
    if re.match(r"(?i)date\b", kind):
        return _Attribute(name, "date", {}, _date_format(_value(kind[4:]) or "") or "ISO8601")
    if kind.lower() != "string":
        raise FoldwiseError(f"the type {kind!r} of {name!r} is not numeric, nominal, string or date.")
    return _Attribute(name, "string", {})


def _sparse_row(text: str, attributes: list[_Attribute]) -> list[Value]:
    row: list[Value] = ["0" if a.kind == "numeric" else next(iter(a.levels), None) for a in attributes]
    position = 0
    while position < len(text):
        if not (found := _SPARSE.match(text, position)) or int(found[1]) >= len(row):
            raise FoldwiseError(
                "a sparse row must be pairs of an attribute's position, from 0, and its value."
            )
        row[int(found[1])], position = _value(found[2]), found.end()
    return row


def _row(line: str, attributes: list[_Attribute]) -> list[Value | float]:
    values = (
        _sparse_row(line[1:-1].strip(), attributes)
        if line[0] + line[-1] == "{}"
        else _values(line, len(attributes))
    )
    if len(values) < len(attributes) or any(values[len(attributes) :]):
        raise FoldwiseError(f"it has {len(values)} values for {len(attributes)} attributes.")
    row: list[Value | float] = []
    for value, attribute in zip(values, attributes, strict=False):
        try:
            if attribute.kind == "nominal":
                attribute.levels[value]
            row.append(float(value) if value is not None and attribute.kind == "numeric" else value)
        except (KeyError, ValueError):
            raise FoldwiseError(
                f"{value!r} is no value of the {attribute.kind} attribute {attribute.name!r}."
            ) from None
    return row


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Without comments. KEEL's copies also have lines that start with #@."""
    for number, line in enumerate(text.lstrip("\ufeff").split("\n"), start=1):
        found = _BEFORE_COMMENT.match(line) if "%" in line else None
        if (line := (found[0] if found else line).strip()) and not line.startswith("#@"):
            yield number, line


def _column(
    attribute: _Attribute, values: list[Value | float], options: ReadOptions, notes: list[str]
) -> pa.ChunkedArray:
    if attribute.kind == "numeric":
        return pa.chunked_array([values], pa.float64())
    column = pa.chunked_array([values], pa.string()).dictionary_encode()
    if attribute.kind != "date":
        return column
    encoded = column.combine_chunks()
    dates, told = parse_dates(encoded.dictionary.to_pylist(), attribute.date_format, options.century)
    notes += [f"column {attribute.name!r}: {note}" for note in told]
    return pa.chunked_array([pa.array(dates).take(encoded.indices)])


def _unused(attributes: list[_Attribute], declared: dict[str, list[str]], notes: list[str]) -> list[str]:
    names = {attribute.name.casefold(): attribute.name for attribute in attributes}
    if strays := [name for name in declared["in"] if name.casefold() not in names]:
        notes.append(f"@inputs is ignored, since {listing(strays)} is no attribute")
    # Without @outputs, the last attribute is the target.
    used = {name.casefold() for name in (*declared["in"], *(declared["out"] or [attributes[-1].name]))}
    return [name for key, name in names.items() if key not in used] if declared["in"] and not strays else []


def read_arff(path: Path, options: ReadOptions) -> RawTable:
    text = path.read_text(text_sample(path, options.encoding)[1])
    attributes, rows, weights, in_data = list[_Attribute](), [], set(), False
    declared: dict[str, list[str]] = {"in": [], "out": []}
    for number, line in _lines(text):
        try:
            if in_data:
                if line.endswith("}") and (weight := _WEIGHT.search(line)):
                    line = line[: weight.start()].rstrip().removesuffix(",").rstrip() or "?"
                    weights.add(weight[1].rstrip("0").rstrip(".") if "." in weight[1] else weight[1])
                rows.append(_row(line, attributes))
            elif line.lower().startswith("@attribute"):
                attributes.append(_attribute(line))
            elif found := re.fullmatch(r"(?i)@(in|out)puts?\s+(.*)", line):
                declared[found[1].lower()] = list(filter(None, _values(found[2])))
            elif in_data := line.lower().startswith("@data"):
                check_size(text.count("\n") - number, len(attributes))
        except FoldwiseError as problem:
            raise FoldwiseError(f"line {number}: {problem}") from None
    if not (in_data and attributes):
        raise FoldwiseError("it has no @data line after its attributes.")
    notes = ["its rows have weights, which are not used; `weights` can name a column"] * bool(weights - {"1"})
    columns = [
        _column(attribute, [row[j] for row in rows], options, notes) for j, attribute in enumerate(attributes)
    ]
    unused = _unused(attributes, declared, notes)
    return RawTable(
        [attribute.name for attribute in attributes],
        columns,
        targets=declared["out"],
        unused=unused,
        notes=notes,
    )
