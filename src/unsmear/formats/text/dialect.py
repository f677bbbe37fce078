"""How the rows of a text table are written, judged from a sample of its lines."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from unsmear.base.arrays import Bools
from unsmear.formats.text.cells import decimal_marks, is_missing, is_number

SPACES = " "
SEPARATORS = ("\t", ";", "|", ",", SPACES)  # In order of preference.
_MARKS = ".,'’ \xa0\u202f"  # Within a number. French spreadsheets group with no-break spaces.
_SAMPLE_LINES = 300
_SAMPLE_CHARACTERS = 30_000
# Spreadsheet errors such as #N/A and #DIV/0! are cells, not comments.
_COMMENT = re.compile(r"\s*+(?:#(?!N/A|NV\b|[A-Z/0]+[!?])|[%!]\s|//|```)")
_WORD = re.compile(r'(?:"(?:[^"]|"")*")\S*|\S+')
_QUOTED = re.compile(r'^"(.*)"$')
# A piece of a row that was cut at the wrong separator, such as `5;2`, `1.5,` or `[0.1`.
_MISCUT = re.compile(r'[-+.\deE"]*\d"?[\s,;|][-+.\deE\s,;|"]*|.*\[[^]]*')


def is_comment(line: str) -> bool:
    return _COMMENT.match(line) is not None


def split(line: str, separator: str) -> list[str]:
    if '"' not in line:
        cells = line.split(None if separator == SPACES else separator)
    elif separator == SPACES:
        cells = _WORD.findall(line)
    else:
        cells = next(csv.reader([line], delimiter=separator))
    return [
        _QUOTED.sub(r"\1", cell.strip()).strip() if '"' in cell else cell.strip() for cell in cells
    ]


@dataclass(frozen=True)
class Dialect:
    separator: str
    width: int
    numeric: frozenset[int]  # The columns of numbers.
    empty: frozenset[int]
    key: int  # The column whose number marks a line as a row.
    decimal: str  # Empty where the sample does not tell.

    @classmethod
    def of(cls, lines: list[str], separators: Sequence[str]) -> Self | None:
        """The dialect that explains the most lines, or None where none holds numbers."""
        sample = _sample(lines)
        if SPACES in separators and _is_one_column_with_commas(sample):
            separators = [SPACES]
        fits = {separator: _fit(sample, separator) for separator in separators}
        separator = max(fits, key=lambda separator: fits[separator][0])
        if not (rows := _trimmed(fits[separator][1])):
            return None

        filled = [
            [cell for cell in column if not is_missing(cell)] for column in zip(*rows, strict=True)
        ]
        numbers = [list(filter(is_number, column)) for column in filled]
        columns = range(len(filled))
        key = max(
            columns,
            key=lambda i: (
                min(len(numbers[i]), 0.8 * len(rows)),
                len(filled[i]) > 0.95 * len(rows),
            ),
        )
        numeric = {key, *(i for i in columns if 2 * len(numbers[i]) >= len(filled[i]))}
        written = "\n".join(cell for i in numeric for cell in numbers[i])
        decimal = decimal_marks(written)
        if not decimal and "," in written:
            # Spreadsheets separate with semicolons exactly where the comma marks decimals.
            decimal = {";": ",", ",": "."}.get(separator, "")
        empty = frozenset(i for i in columns if not filled[i])
        return cls(
            separator,
            len(filled),
            frozenset(numeric),
            empty,
            key,
            decimal if len(decimal) == 1 else "",
        )

    def cells(self, line: str) -> list[str]:
        """A line's cells, without those that merely pad it beyond the table's width."""
        cells = split(line, self.separator)
        while len(cells) > self.width and not cells[-1]:
            cells.pop()
        filled = [cell for cell in cells if cell]
        return filled if len(cells) > self.width == len(filled) else cells

    def even_rows(self, lines: Sequence[str], *, keyed: bool) -> Bools:
        """Which lines have the table's width and, if `keyed`, a number in the key column."""
        is_spaced = self.separator == SPACES
        gap = r"\s" if is_spaced else re.escape(self.separator)
        cell, step, edge = (r"\S++", r"\s++", r"\s*+") if is_spaced else (f"[^{gap}]*+", gap, "")
        padding = "" if is_spaced else " *+"
        marks = ".,'’" if is_spaced else _MARKS.replace(self.separator, "")
        key = padding + _number_like(marks) + padding
        if any('"' in line for line in lines):  # Allowing for quotes halves the speed.
            cell = rf'(?:"[^"]*+(?:""[^"]*+)*+"[^{gap}]*+|(?!"){cell})'
            key = rf'(?:{key}|{padding}" *+{_number_like(_MARKS)}")'
        cells = [key if keyed and i == self.key else cell for i in range(self.width)]
        pattern = re.compile(f"(?!{_COMMENT.pattern}){edge}{step.join(cells)}{edge}")
        return np.fromiter(map(bool, map(pattern.fullmatch, lines)), bool, len(lines))

    def is_void(self, line: str) -> bool:
        return is_comment(line) or not line.strip(f'{self.separator} \t\xa0"')


def _number_like(marks: str) -> str:
    """A quick pattern. What it lets through in error is refused when the cell is converted."""
    return rf"[-+−]?+(?:[{marks}]?+\d[\d{marks}]*+(?:[eEdD][-+]?+\d++)?+|(?i:nan|inf))"


def _sample(lines: list[str]) -> list[str]:
    """Lines from all over the text; fewer where they are long."""
    sample = lines[:: len(lines) // _SAMPLE_LINES + 1]
    sample = [line for line in sample if line.strip() and not is_comment(line)]
    step = sum(map(len, sample)) // _SAMPLE_CHARACTERS + 1
    return sample[:: min(step, len(sample) // 20 + 1)]


def _trimmed(rows: list[list[str]]) -> list[list[str]]:
    """Without the settings above and below a table that happen to have its width."""
    words = [sum(not (is_number(cell) or is_missing(cell)) for cell in row) for row in rows]
    fewest = min(words, default=0)
    barest = [i for i, count in enumerate(words) if count == fewest]
    return rows[barest[0] : barest[-1] + 1] if len(barest) >= 5 else rows


def _is_one_column_with_commas(sample: list[str]) -> bool:
    """Lines such as 0,53 could be two integers, but no integer is written like the 05 of 1,05."""
    rows = [line.strip() for line in sample if re.search(r"\d\s*$", line)]
    return all(re.fullmatch(r"-?\d+(,\d+)?", row) for row in rows) and any(
        re.search(r",0\d", row) for row in rows
    )


def _fit(sample: list[str], separator: str) -> tuple[float, list[list[str]]]:
    """How well `separator` cuts the lines, and those of the width that holds the most numbers."""
    rows, clean, numbers = [], Counter[int](), Counter[int]()
    for line in sample:
        if separator != SPACES and separator not in line:
            continue
        cells = split(line, separator)
        others = [c for c in cells if not is_number(c) or (separator == "," and " " in c)]
        if len(others) < len(cells):
            rows.append(cells)
            clean[len(cells)] += 1 if any(map(_MISCUT.fullmatch, others)) else 2
            # Capped, so that one long list among the titles does not outweigh the rows.
            numbers[len(cells)] += min(len(cells) - len(others), 3) ** 2
    width = max(numbers, key=numbers.__getitem__, default=0)
    # Spaces, or no cut at all, may suit the rows of other dialects too, so must do clearly better.
    merit = clean[width] * (0.5 if width == 1 else 0.9 if separator == SPACES else 1)
    return merit, [cells for cells in rows if len(cells) == width]
