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


def declared_missing(texts: Iterable[str], options: ReadOptions) -> set[str]:
    """Those of `texts` that spell a value of the option `missing`."""

    def key(text: str) -> str:
        label = plain_label(text.strip())
        folds = options.letter_case == "fold" if options.letter_case else len(label) > LONGEST_CODE
        return label.casefold() if folds else label

    declared = set(map(key, options.missing))
    return {text for text in texts if key(text) in declared} if declared else set()


def _one_spelling(labels: list[str | None], sizes: np.ndarray, letter_case: str | None) -> dict[str, str]:
    """For labels that differ only in letter case, the commonest spelling."""
    spellings: dict[str, list[str]] = defaultdict(list)
    for position in np.argsort(-sizes, kind="stable"):
        if (label := labels[position]) is not None and label not in spellings[label.casefold()]:
            spellings[label.casefold()].append(label)
    clashes = [alike for alike in spellings.values() if len(alike) > 1]
    if letter_case is None and clashes and max(map(len, spellings)) <= LONGEST_CODE:
        raise FoldwiseError(
            f"{listing(clashes[0])} differ only in letter case. Set `letter_case` to keep or fold."
        )
    return {} if letter_case == "keep" else {other: alike[0] for alike in clashes for other in alike[1:]}


def as_categories(labels: list[str | None], codes: np.ndarray) -> pd.Categorical:
    """Rows that index `labels` (-1 or None for missing), with the categories in sorted order."""
    present = {label for label in labels if label is not None}
    numeric = all(is_plain_number(label) for label in present)
    ordered = sorted(present, key=lambda label: (float(label) if numeric else 0, label))
    position: dict[str | None, int] = {label: i for i, label in enumerate(ordered)}
    recoded = np.array([position.get(label, -1) for label in labels] + [-1])[codes]
    return pd.Categorical.from_codes(recoded, pd.Index(ordered, dtype=object)).remove_unused_categories()


def _zeros_count(texts: list[str]) -> bool:
    """A program may write 250 as 250.0. With 250.00 or 345.10 beside their shorter forms, these are codes."""
    forms = defaultdict(set)
    for text in texts:
        if found := re.fullmatch(r"([-+]?\d+)(?:[.,](\d*))?", text):
            forms[found[1], (found[2] or "").rstrip("0")].add(found[2] or "")
    return any(len(fractions) > 1 and fractions != {"", "0"} for fractions in forms.values())


def as_labels(
    texts: list[str | None], codes: np.ndarray, letter_case: str | None
) -> tuple[pd.Categorical, list[str]]:
    """Rows that index `texts`, with a note for spellings that were merged."""
    exact = _zeros_count([text for text in texts if text is not None])
    labels = [text and (unicodedata.normalize("NFC", text) if exact else plain_label(text)) for text in texts]
    respelt = _one_spelling(labels, np.bincount(codes[codes >= 0], minlength=len(texts)), letter_case)
    labels = [label and respelt.get(label, label) for label in labels]
    spellings = defaultdict(set)
    for text, label in zip(texts, labels, strict=True):
        spellings[label or ""].add(text or "")
    merged = {
        text: label
        for label, alike in spellings.items()
        if len(alike) > 1
        for text in sorted(alike - {label})
        if label
    }
    return as_categories(labels, codes), [f"{listing(merged)} read as {listing(merged.values())}"] * bool(
        merged
    )


def lookalikes(labels: Iterable[object]) -> list[str]:
    """The first labels that differ only by a final period, or by full-width letters."""
    alike = defaultdict(list)
    for label in map(str, labels):
        alike[unicodedata.normalize("NFKC", label).rstrip(".。")].append(label)
    return next((group for group in alike.values() if len(group) > 1), [])
