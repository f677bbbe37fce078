"""How the rows of a text table are written, judged from a sample of its lines."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from unsmear.formats.text.cells import decimal_marks, is_missing, is_number

SPACES = " "
SEPARATORS = ("\t", ";", "|", ",", SPACES)
_SAMPLE_LINES = 300
_SAMPLE_CHARACTERS = 30_000
_COMMENT = re.compile(r"\s*(#(?!N/A|NV\b|[A-Z/0]+[!?])|[%!]\s|//|```)")
_WORD = re.compile(r'"[^"]*"|\S+')
# A piece of a row that was cut at the wrong separator, such as `5;2` or `1.5,`.
_MISCUT = re.compile(r"[-+.\deE]*\d[\s,;|][-+.\deE\s,;|]*")


def is_comment(line: str) -> bool:
    return _COMMENT.match(line) is not None


def split(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        cells = _WORD.findall(line)
    elif '"' in line:
        cells = next(csv.reader([line], delimiter=separator))
    else:
        cells = line.split(separator)
    return [cell.strip().strip('"').strip() for cell in cells]


@dataclass(frozen=True)
class Dialect:
    separator: str
    width: int
    numeric: tuple[int, ...]  # The columns of numbers.
    key: int  # The column whose number marks a line as a row.
    decimal: str  # Empty where the sample does not tell.

    @classmethod
    def of(cls, lines: list[str], separators: Sequence[str]) -> Self | None:
        """The dialect that explains the most lines, or None where none holds numbers."""
        sample = _sample(lines)
        if all(re.fullmatch(r"-?\d+(,\d+)?", line) for line in sample[1:]) and any(
            re.search(r",0\d", line) for line in sample
        ):
            separators = (SPACES,)  # One column with decimal commas: no integer begins with 0.
        fits = {separator: _rows(sample, separator) for separator in separators}
        # Spaces also cut the rows of the other dialects, so they must do clearly better.
        separator = max(fits, key=lambda s: len(fits[s]) * (0.9 if s == SPACES else 1))
        if not (rows := fits[separator]):
            return None
        columns = list(zip(*rows, strict=True))
        numbers = [[cell for cell in column if is_number(cell)] for column in columns]
        numeric = [
            i
            for i, column in enumerate(columns)
            if 2 * len(numbers[i]) >= sum(not is_missing(cell) for cell in column[1:])
        ]
        key = max(range(len(columns)), key=lambda i: min(len(numbers[i]), 0.8 * len(rows)))
        decimal = decimal_marks("\n".join(cell for i in numeric for cell in numbers[i]))
        if not decimal and any("," in cell for i in numeric for cell in numbers[i]):
            # Spreadsheets separate with semicolons exactly where the comma marks decimals.
            decimal = {";": ",", ",": "."}.get(separator, "")
        return cls(separator, len(columns), tuple(sorted({*numeric, key})), key, decimal)

    def cells(self, line: str) -> list[str]:
        """A line's cells, without those that merely pad it beyond the table's width."""
        cells = split(line, self.separator)
        while len(cells) > self.width and not cells[-1]:
            cells.pop()
        filled = [cell for cell in cells if cell]
        return filled if len(cells) > self.width == len(filled) else cells


def _sample(lines: list[str]) -> list[str]:
    sample = lines[:: len(lines) // _SAMPLE_LINES + 1]
    sample = [line for line in sample if line.strip() and not is_comment(line)]
    step = sum(map(len, sample)) // _SAMPLE_CHARACTERS + 1
    return sample[:: min(step, len(sample) // 20 + 1)]


def _rows(sample: list[str], separator: str) -> list[list[str]]:
    """The lines that `separator` cuts cleanly into the width that holds the most numbers."""
    rows, numbers = [], Counter[int]()
    for line in sample:
        if separator == SPACES or separator in line:
            cells = split(line, separator)
            others = [
                cell for cell in cells if not is_number(cell) or (separator == "," and " " in cell)
            ]
            if len(others) < len(cells) and not any(map(_MISCUT.fullmatch, others)):
                rows.append(cells)
                # Capped, so that one long list among the titles does not outweigh the rows.
                numbers[len(cells)] += min(len(cells) - len(others), 3) ** 2
    width = max(numbers, key=numbers.__getitem__, default=0)
    return [cells for cells in rows if len(cells) == width]
