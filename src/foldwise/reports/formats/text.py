"""Numbers in words, and users' names kept as text in LaTeX."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import cache

ABSENT = "n/a"
_LATEX = {
    **{symbol: "\\" + symbol for symbol in "&%$#_{}"},
    **{symbol: "{" + symbol + "}" for symbol in "[]*"},  # these would be read as options after a row's end
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': "{''}",
    "±": r"\ensuremath{\pm}",
    "×": r"\ensuremath{\times}",
    "–": r"\textendash{}",
    "²": r"\textsuperscript{2}",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "…": r"\dots{}",
}
_PDFLATEX_LETTERS = set("ßæÆøØłŁœŒ")
_PDFLATEX_ACCENTS = set("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327")


@cache
def _latex_character(character: str) -> str:
    if character in _LATEX:
        return _LATEX[character]
    if not character.isprintable():
        return " "
    accents = set(unicodedata.normalize("NFD", character)[1:])
    accented = ord(character) < 0x180 and accents and accents <= _PDFLATEX_ACCENTS
    if character.isascii() or character in _PDFLATEX_LETTERS or accented:
        return character
    # XeTeX and LuaTeX can set it; pdfTeX would stop, so it gets the code point.
    return rf"\ifdefined\Umathcode {character}\else(U+{ord(character):04X})\fi{{}}"


def latex(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", "".join(map(_latex_character, text)))


def number(value: float, signed: bool = False, digits: int = 3) -> str:
    """With `digits` decimals, or two significant digits if those would show nothing."""
    if math.isnan(value):
        return ABSENT
    value = round(value, 10) + 0.0
    form = ".2g" if 0 < abs(value) < min(0.001, 10**-digits) else f".{digits}f"
    return f"{value:{'+' if signed and value else ''}{form}}"


def p_number(p: float) -> str:
    return ABSENT if math.isnan(p) else "< 0.0001" if p < 0.0001 else f"{p:.4f}" if p < 0.1 else f"{p:.2f}"


def p_is(p: float) -> str:
    return f"p {p_number(p)}" if p < 0.0001 else f"p = {p_number(p)}"


def joined(names: Iterable[str], most: int = 8) -> str:
    items = list(names)
    if len(items) > most:
        return f"{', '.join(items[:most])} and {len(items) - most} more"
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
