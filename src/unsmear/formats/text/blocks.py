"""Which lines of a text are rows of a table, among titles, comments and footers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, takewhile

import numpy as np

from unsmear.base.arrays import Ints
from unsmear.formats.names import is_familiar
from unsmear.formats.text.cells import is_missing, is_mistyped, is_number
from unsmear.formats.text.dialect import SPACES, Dialect, is_comment

LEAST_ROWS = 5  # Fewer, beside a longer table, are among its titles or footers.
_COUNTED_PROSE = re.compile(r"\s*\d+(\s+[a-zA-Z]+)+\W*")
_SUMMARY = re.compile(
    r"\W*(total|sum|mean|average|median|min|max|std|stdev|count)\b\W*(\d|$)", re.IGNORECASE
)


@dataclass
class Block:
    rows: Ints  # Indices of its lines.
    ragged: list[int]  # Those of them that have too few or too many cells, or an open quote.
    above: list[str]  # The lines since the previous block.


def find_blocks(lines: list[str], dialect: Dialect) -> Iterator[Block]:
    """Runs of rows. A spoilt row stays in its run, so that reading it names its line."""
    return _Scan(lines, dialect).blocks()


class _Scan:
    """One quick pass finds the plain rows; only the lines around them get a close look."""

    def __init__(self, lines: list[str], dialect: Dialect) -> None:
        self.lines, self.dialect = lines, dialect
        self.is_plain = dialect.even_rows(lines, keyed=True)
        self.plain = np.flatnonzero(self.is_plain)
        self.titles = {line.strip() for line in lines[: self.plain[0] if self.plain.size else 0]}

    def blocks(self) -> Iterator[Block]:
        if not self.plain.size:
            return
        is_row, starts = self.is_plain.copy(), [0]
        for after in (np.flatnonzero(np.diff(self.plain) > 1) + 1).tolist():
            spoilt = self._bridge(starts[-1], after)
            if spoilt is None:
                starts.append(after)
            is_row[spoilt or []] = True

        end = 0
        for start, following in pairwise([*starts, self.plain.size]):
            first, stop = int(self.plain[start]), int(self.plain[following - 1]) + 1
            limit = self.plain[following] if following < self.plain.size else len(self.lines)
            leading = list(takewhile(self._leads, range(first - 1, end - 1, -1)))
            trailing = list(takewhile(self._trails, range(stop, limit)))
            is_row[leading + trailing] = True
            first, stop = first - len(leading), stop + len(trailing)
            rows = first + np.flatnonzero(is_row[first:stop])
            while rows.size > 1 and self._is_footer(rows[-1]):
                rows = rows[:-1]
            odd = rows[~self.is_plain[rows]]
            is_even = self.dialect.even_rows([self.lines[i] for i in odd], keyed=False)
            yield Block(rows, odd[~is_even].tolist(), self.lines[end:first])
            end = stop

    def _bridge(self, start: int, after: int) -> list[int] | None:
        """The spoilt rows before plain row number `after`, or None if a new table begins there."""
        gap = range(self.plain[after - 1] + 1, self.plain[after])
        filled = [i for i in gap if not self.dialect.is_void(self.lines[i])]
        if len(filled) == len(gap) and all(map(self._is_spoilt, filled)):
            return filled
        if self._restarts(start, after):
            return None
        # Joined files repeat their header exactly; a new region repeats only part of it.
        texts = [self.lines[i].strip() for i in gap if any(map(str.isalpha, self.lines[i]))]
        repeated = [text in self.titles for text in texts]
        if any(repeated):
            return [] if all(repeated) else None
        if all(map(self._is_spoilt, filled)):
            return filled
        if not all(is_number(cell) or is_missing(cell) for cell in self._numeric(gap.start - 1)):
            return None  # That was a title.
        if len(filled) == len(gap) and all(map(self._has_some_numbers, filled)):
            return filled
        # A remark among the rows. Set off by blank lines it is a title, unless it comes so early
        # that the rows before it would be lost as too few.
        is_alone = len(gap) == 1 or (len(filled) == 1 and after - start < LEAST_ROWS)
        is_stray = is_alone and after - start > 1 and not self._is_header(filled[0])
        return filled if is_stray else None

    def _restarts(self, start: int, after: int) -> bool:
        """Whether the rows from `after` scan the same values again as those from `start`."""
        old, new = (
            [self.dialect.cells(self.lines[i])[self.dialect.key] for i in self.plain[at : at + 4]]
            for at in (start, after)
        )
        return old == new and len(set(old)) == 4 and after - start > 4

    def _leads(self, index: int) -> bool:
        """Whether a line just above the rows is one of them."""
        cells, width = self.dialect.cells(self.lines[index]), self.dialect.width
        numbers = sum(map(is_number, cells))
        if is_comment(self.lines[index]):
            return False
        if not numbers:  # Dashes stand for "no unit".
            return self._is_spoilt(index) and not any(cell.startswith("-") for cell in cells)
        is_headed = index > 0 and self._is_header(index - 1)
        if len(cells) != width:
            # One line of numbers of another width is a count or a range that describes the table.
            has_remark = len(cells) > width and not is_number(cells[width])
            has_company = not self.is_plain[index + 1] or (index > 0 and self._is_spoilt(index - 1))
            return (
                numbers > 1 and self._is_spoilt(index) and (has_remark or is_headed or has_company)
            )
        if self._is_spoilt(index):
            return True
        names = self.dialect.cells(self.lines[index - 1]) if is_headed else []
        return any(map(is_familiar, names)) and not is_familiar(cells[0])

    def _trails(self, index: int) -> bool:
        """Whether a line just below the rows is one of them."""
        if is_comment(self.lines[index]):
            return False
        if not any(map(is_number, cells := self._numeric(index))):
            return self._is_spoilt(index) and not re.search(r"---|\w \w", self.lines[index])
        return self._is_spoilt(index) or (
            self._has_some_numbers(index) and sum(map(is_number, cells)) > 1
        )

    def _is_footer(self, index: int) -> bool:
        """Whether a last row is a summary, or a sentence that begins with a count."""
        line = self.lines[index]
        is_prose = self.dialect.separator == SPACES and _COUNTED_PROSE.fullmatch(line)
        is_wordy = is_prose and not any(is_number(c) or is_missing(c) for c in line.split()[1:])
        return bool(_SUMMARY.match(line) or (is_wordy and len(self.dialect.numeric) > 1))

    def _numeric(self, index: int) -> list[str]:
        cells = self.dialect.cells(self.lines[index])
        return [cell for i, cell in enumerate(cells) if i in self.dialect.numeric]

    def _is_spoilt(self, index: int) -> bool:
        """Whether a line is a row but for blanks, typos or the number of its cells."""
        if self.dialect.is_void(self.lines[index]):
            return False
        cells = [cell for cell in self._numeric(index) if not is_missing(cell)]
        if not cells:
            return len(self.dialect.cells(self.lines[index])) == self.dialect.width
        if self.dialect.width == 1:
            return is_mistyped(cells[0]) and " " not in self.lines[index].strip()
        return any(map(is_number, cells)) and all(is_number(c) or is_mistyped(c) for c in cells)

    def _has_some_numbers(self, index: int) -> bool:
        cells = self.dialect.cells(self.lines[index])
        return len(cells) == self.dialect.width and any(map(is_number, self._numeric(index)))

    def _is_header(self, index: int) -> bool:
        cells = self.dialect.cells(self.lines[index])
        named = [cell for cell in cells if cell]
        return (
            len(cells) == self.dialect.width and len(named) > 1 and not any(map(is_number, named))
        )
