"""Numbers as people write them."""

import re
from collections.abc import Sequence

import numpy as np

from unsmear.base.arrays import Floats

_MISSING = re.compile(
    r"|-+|[–—.?]|\.\.\.|\*+|n/?a|n\.[ad]\.?|null|none|missing|masked|indef|<na>|[+-]?1\.#\w+|"
    r"#(n/a|nv|[\w/]+[!?])",
    re.IGNORECASE,
)
_NUMBER = re.compile(
    r"[-+−]?(?:(?:\d{1,3}(?:[,.'’ \xa0\u202f]\d{3})+(?:[.,]\d*)?|\d+(?:[.,]\d*)?|[.,]\d+)"
    r"(?:[ed][-+−]?\d+)?|nan|inf|infinity|∞)",
    re.IGNORECASE,
)
_PLAIN = str.maketrans({"−": "-", "∞": "inf", "d": "e", "D": "e"} | dict.fromkeys("'’ \xa0\u202f"))
_EITHER_WAY = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}")
# What shows a mark to be the decimal one: it does not stand where a thousands mark could.
_SURELY_DECIMAL = {
    mark: re.compile(
        rf"\{mark}(?:(?!\d{{3}}(?![\deEdD]))\d|(?<=\d{{4}}.)|(?<=\b0.)|"
        r"(?<=[.,'’ \xa0\u202f]\d{3}.)\d+$)",
        re.MULTILINE,
    )
    for mark in ".,"
}


class CellError(ValueError):
    """The cell at `index` cannot be read."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(problem)
        self.index = index


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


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
    shown = decimal_marks(text)
    mark = shown or usual_mark or ("" if "," in text else ".")
    if mark == "," and "." not in text:
        cells = text.replace(",", ".").split("\n")
        mark = shown = "."
    # float() takes 1_5 for 15, and 1.234 for a fraction.
    trust_float = "_" not in text and mark == "."
    numbers = np.empty(len(cells))
    for index, cell in enumerate(cells):
        if trust_float:
            try:
                numbers[index] = float(cell)
                continue
            except ValueError:
                pass
        numbers[index] = _to_number(index, cell.strip().strip('"'), mark)
    return numbers


def _to_number(index: int, cell: str, mark: str) -> float:
    if is_missing(cell):
        return np.nan
    if not is_number(cell):
        raise CellError(index, "is not a number. Correct it or leave it blank")
    if _EITHER_WAY.fullmatch(cell):
        if len(mark) != 1:
            raise CellError(index, "may have decimals or thousands. Say which with --decimal")
    else:
        mark = decimal_marks(cell) or "".join(m for m in ".," if cell.count(m) == 1)
    plain = "".join("." if c == mark else "" if c in ".," else c for c in cell)
    try:
        return float(plain.translate(_PLAIN))
    except ValueError:
        raise CellError(index, "is not a number. Correct it or leave it blank") from None
