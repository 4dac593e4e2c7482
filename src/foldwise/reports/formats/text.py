"""Numbers in words, and users' names kept as text in LaTeX."""

import math
import re
import unicodedata
from functools import cache

ABSENT = "n/a"
SMALLEST_P = 0.0001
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
_END_OF_LATIN_EXTENDED_A = 0x180


def _pdflatex_can_set(character: str) -> bool:
    if character.isascii() or character in _PDFLATEX_LETTERS:
        return True
    if ord(character) >= _END_OF_LATIN_EXTENDED_A:
        return False
    _letter, *accents = list(unicodedata.normalize("NFD", character))
    return bool(accents) and _PDFLATEX_ACCENTS.issuperset(accents)


@cache
def _latex_character(character: str) -> str:
    if character in _LATEX:
        return _LATEX[character]
    if not character.isprintable():
        return " "
    if _pdflatex_can_set(character):
        return character
    # XeTeX and LuaTeX can set it; pdfTeX would stop, so it gets the code point.
    return rf"\ifdefined\Umathcode {character}\else(U+{ord(character):04X})\fi{{}}"


def latex(text: str) -> str:
    """LaTeX source that prints as this text."""
    escaped = "".join(map(_latex_character, text))
    return re.sub(r"-(?=-)", "-{}", escaped)  # two hyphens would become a dash


def number(value: float, signed: bool = False, digits: int = 3) -> str:
    """A value with `digits` decimals, or with two significant digits if those would show nothing."""
    if math.isnan(value):
        return ABSENT
    value = round(value, 10) + 0.0  # the sum turns -0.0 into 0.0
    is_tiny = 0 < abs(value) < min(0.001, 10**-digits)
    precision = ".2g" if is_tiny else f".{digits}f"
    sign = "+" if signed and value != 0 else ""
    return format(value, sign + precision)


def signed_interval(low: float, high: float) -> str:
    """The confidence interval of a difference, for a table: "[-0.010, +0.020]"."""
    if math.isnan(low):
        return ABSENT
    return f"[{number(low, signed=True)}, {number(high, signed=True)}]"


def interval_name(alpha: float) -> str:
    """What a confidence interval is called at a significance level: "95% interval"."""
    return f"{1 - alpha:.0%} interval"


def percent(share: float) -> str:
    return ABSENT if math.isnan(share) else f"{share:.1%}"


def p_number(p: float) -> str:
    """A p-value for a table: "0.0312", "< 0.0001"."""
    if math.isnan(p):
        return ABSENT
    if p < SMALLEST_P:
        return f"< {SMALLEST_P}"
    return f"{p:.4f}" if p < 0.1 else f"{p:.2f}"


def p_is(p: float) -> str:
    """A p-value for a sentence: "p = 0.0312", "p < 0.0001"."""
    return f"p {p_number(p)}" if p < SMALLEST_P else f"p = {p_number(p)}"


def capitalised(text: str) -> str:
    """The text with a capital first letter. Unlike `str.capitalize`, it leaves the other letters alone."""
    return text[:1].upper() + text[1:]
