"""Numbers and labels as people write them."""

import re
from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Floats

_MISSING = re.compile(
    r"|-+|[–—.?]|\.\.\.|\*+|n/?a|n\.[ad]\.?|null|none|missing|masked|indef|<na>|[+-]?1\.#\w+|"
    r"#(n/a|nv|[\w/]+[!?])",
    re.IGNORECASE,
)
_NUMBER = re.compile(
    r"[-+−]?(?:(?:\d+(?:\.\d*|,\d+)?|[.,]\d+|"
    r"\d{1,3}(?P<group>[,.'’ ])\d{3}(?:(?P=group)\d{3})*(?:(?!(?P=group))[.,]\d+)?)"
    r"(?:[ed][-+−]?\d+)?|nan|inf|infinity|∞)",
    re.IGNORECASE,
)
_PLAIN = str.maketrans({"−": "-", "∞": "inf", "d": "e", "D": "e"} | dict.fromkeys("'’ "))
_EITHER_WAY = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
# A mark is surely decimal where no thousands mark could stand: before other than three digits,
# after four digits or a lone zero, or after a group set off by another mark.
_SURELY_DECIMAL = {
    mark: re.compile(
        rf"\{mark}(?:(?!\d{{3}}(?![\deEdD]))\d|(?<=\d{{4}}.)|(?<=\b0.)|(?<=[{other}'’ ]\d{{3}}.))"
    )
    for mark, other in (".,", ",.")
}


class CellError(ValueError):
    """The cell at `index` cannot be read."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(problem)
        self.index = index


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(normalize("NFKC", cell)) is not None


def is_missing(cell: str) -> bool:
    return _MISSING.fullmatch(cell) is not None


def is_mistyped(cell: str) -> bool:
    """Whether a cell is more likely a spoilt number than a label."""
    digits, letters = sum(map(str.isdigit, cell)), sum(map(str.isalpha, cell))
    return 0 < digits >= letters or any(map(is_number, cell.split()))


def decimal_marks(text: str) -> str:
    """The marks that some number in `text`, one a line, surely uses before its decimals."""
    return "".join(m for m, sign in _SURELY_DECIMAL.items() if m in text and sign.search(text))


def to_numbers(cells: Sequence[str], usual_mark: str) -> Floats:
    """One column as floats, with NaN for missing values.

    1,234 and 1.234 are read with the decimal mark that the column shows elsewhere, or failing
    that with `usual_mark`, which is empty where the rest of the file does not tell either.
    """
    text = "\n".join(cells)
    mark = decimal_marks(text) or usual_mark or ("" if "," in text else ".")
    if mark == "," and "." not in text:
        cells, mark = text.replace(",", ".").split("\n"), "."
    # float() is quick, but it takes 1_5 for 15, and 1.234 for a fraction whatever the mark.
    is_plain = mark == "." and "_" not in text
    numbers = []
    for index, cell in enumerate(cells):
        try:
            numbers.append(float(cell) if is_plain else _to_number(index, cell, mark))
        except ValueError:
            numbers.append(_to_number(index, cell, mark))
    return np.array(numbers)


def to_labels(cells: Sequence[str]) -> NDArray[Any]:
    """Text in which what looks the same is the same, however spaces and accents are coded."""
    text = normalize("NFC", "\n".join(cells))
    if " " in text or "\t" in text or not text.isascii():
        return np.array([" ".join(cell.split()) for cell in text.split("\n")])
    return np.array(cells)


def _to_number(index: int, cell: str, mark: str) -> float:
    cell = normalize("NFKC", cell).strip().strip('"')
    if is_missing(cell):
        return np.nan
    if not _EITHER_WAY.fullmatch(cell):
        mark = decimal_marks(cell) or "".join(m for m in ".," if cell.count(m) == 1)
    elif len(mark) != 1:
        raise CellError(index, "may have decimals or thousands. Say which with --decimal")
    whole, _, decimals = cell.rpartition(mark) if mark and mark in cell else (cell, "", "")
    if not is_number(cell) or len(mark) > 1 or (decimals and mark in whole):
        raise CellError(index, "is not a number. Correct it or leave it blank")
    plain = re.sub("[.,]", "", whole) + (f".{decimals}" if decimals else "")
    return float(plain.translate(_PLAIN))
