"""Text as categories: which spellings are one label."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from foldwise.data.names import plain_label
from foldwise.data.numbers import is_plain_number
from foldwise.data.spec import ReadOptions
from foldwise.errors import FoldwiseError, listing

LONGEST_CODE = 2  # in short codes, such as genotypes, letter case often carries the meaning
_SHORT_WORDS = {"no", "ok", "on", "up", "ja", "si", "sí", "da"}  # which are no codes, beside longer words


def is_short_code(label: str) -> bool:
    """Whether another letter case may give the label another meaning, as with the units s and S."""
    return len(label) <= LONGEST_CODE and label.casefold() not in _SHORT_WORDS


def declared_missing(texts: Iterable[str], options: ReadOptions) -> set[str]:
    """Those of `texts` that spell a value of the option `missing`."""

    def comparable(text: str) -> str:
        label = plain_label(text.strip())
        if options.letter_case == "keep":
            return label
        if options.letter_case == "fold" or len(label) > LONGEST_CODE:
            return label.casefold()
        return label

    if not options.missing:
        return set()
    declared = {comparable(text) for text in options.missing}
    return {text for text in texts if comparable(text) in declared}


def _commonest_spellings(
    labels: list[str | None], counts: np.ndarray, letter_case: str | None
) -> dict[str, str]:
    """For each label that differs only in letter case from a commoner one, that commoner one."""
    if letter_case == "keep":
        return {}
    spellings: dict[str, list[str]] = defaultdict(list)  # commonest first
    for position in np.argsort(-counts, kind="stable"):
        label = labels[position]
        if label is not None and label not in spellings[label.casefold()]:
            spellings[label.casefold()].append(label)
    clashes = [alike for alike in spellings.values() if len(alike) > 1]
    all_are_short = all(len(label) <= LONGEST_CODE for label in spellings)
    doubtful = [alike for alike in clashes if all_are_short or is_short_code(alike[0])]
    if letter_case is None and doubtful:
        raise FoldwiseError(
            f"{listing(doubtful[0])} differ only in letter case. Set `letter_case` to keep or fold."
        )
    return {rarer: commonest for commonest, *others in clashes for rarer in others}


def as_categories(labels: list[str | None], codes: np.ndarray) -> pd.Categorical:
    """The rows whose `codes` index `labels`, with sorted categories. -1 and None stand for missing."""
    ordered = sorted({label for label in labels if label is not None})
    if all(map(is_plain_number, ordered)):
        ordered.sort(key=float)
    new_code_of: dict[str | None, int] = {label: code for code, label in enumerate(ordered)}
    new_codes = [new_code_of.get(label, -1) for label in labels]
    new_codes.append(-1)  # which the old code -1 picks
    categories = pd.Index(ordered, dtype=object)
    return pd.Categorical.from_codes(np.array(new_codes)[codes], categories).remove_unused_categories()


def _trailing_zeros_matter(texts: list[str]) -> bool:
    """A program may write 250 as 250.0. With 250.00 or 345.10 beside their shorter forms, these are codes."""
    fractions_by_number = defaultdict(set)
    for text in texts:
        if number := re.fullmatch(r"([-+]?\d+)(?:[.,](\d*))?", text):
            whole, fraction = number.groups(default="")
            fractions_by_number[whole, fraction.rstrip("0")].add(fraction)
    return any(len(fractions) > 1 and fractions != {"", "0"} for fractions in fractions_by_number.values())


def _merge_notes(texts: list[str | None], labels: list[str | None]) -> list[str]:
    """A note of the texts that came to share their label with another, if there are any."""
    texts_by_label = defaultdict(set)
    for text, label in zip(texts, labels, strict=True):
        if text and label:
            texts_by_label[label].add(text)
    merged = {}
    for label, alike in texts_by_label.items():
        if len(alike) > 1:
            merged.update(dict.fromkeys(sorted(alike - {label}), label))
    if not merged:
        return []
    return [f"{listing(merged)} read as {listing(merged.values())}"]


def as_labels(
    texts: list[str | None], codes: np.ndarray, letter_case: str | None
) -> tuple[pd.Categorical, list[str]]:
    """The rows whose `codes` index `texts` as categories, and a note for spellings that were merged."""
    if _trailing_zeros_matter([text for text in texts if text is not None]):
        labels = [None if text is None else unicodedata.normalize("NFC", text) for text in texts]
    else:
        labels = [None if text is None else plain_label(text) for text in texts]
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    commonest = _commonest_spellings(labels, counts, letter_case)
    labels = [None if label is None else commonest.get(label, label) for label in labels]
    return as_categories(labels, codes), _merge_notes(texts, labels)


def lookalikes(labels: Iterable[object]) -> list[str]:
    """The first labels that differ only by a final period, or by full-width letters."""
    alike = defaultdict(list)
    for label in map(str, labels):
        alike[unicodedata.normalize("NFKC", label).rstrip(".。")].append(label)
    return next((group for group in alike.values() if len(group) > 1), [])
