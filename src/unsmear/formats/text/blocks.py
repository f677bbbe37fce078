"""Which lines of a text are rows of a table, among titles, comments and footers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from unsmear.base.arrays import Bools, Ints
from unsmear.formats.text.cells import is_missing, is_mistyped, is_number
from unsmear.formats.text.dialect import SPACES, Dialect, is_comment

_QUOTED = re.compile(r'"[^"\n]*"')


@dataclass
class Block:
    rows: Ints  # Indices of its lines.
    above: list[str]  # The lines since the previous block.
    odd: list[int] = field(default_factory=list)  # Rows that may have too few or too many cells.


def find_blocks(lines: list[str], dialect: Dialect) -> Iterator[Block]:
    """Runs of rows. A spoilt row stays in its run, so that reading it names its line."""
    is_row = _plain_rows(lines, dialect)
    plain = np.flatnonzero(is_row)
    if not plain.size:
        return
    odd: list[int] = []
    starts = [int(plain[0])]
    above_first = {line.strip() for line in lines[: plain[0]]}
    for gap in np.flatnonzero(np.diff(plain) > 1):
        before, after = plain[gap : gap + 2].tolist()
        between = [i for i in range(before + 1, after) if not _is_void(lines[i], dialect)]
        if all(lines[i].strip() in above_first for i in between):
            continue  # Blank lines, comments, or the header again where files were joined.
        if _interrupts(lines, dialect, starts[-1], before, between, after):
            odd += between
        else:
            starts.append(after)

    is_row[odd] = True
    end = 0
    for start, next_start in pairwise([*starts, len(lines)]):
        last = int(plain[np.searchsorted(plain, next_start) - 1])
        leading = list(_spoilt_rows(lines, dialect, range(start - 1, end - 1, -1)))
        trailing = list(_spoilt_rows(lines, dialect, range(last + 1, next_start)))
        is_row[leading + trailing] = True
        first, stop = start - len(leading), last + 1 + len(trailing)
        inside = [i for i in odd if first <= i < stop]
        yield Block(
            first + np.flatnonzero(is_row[first:stop]),
            lines[end:first],
            leading + inside + trailing,
        )
        end = stop


def _plain_rows(lines: list[str], dialect: Dialect) -> Bools:
    """Lines of the table's width whose key cell is a number. This pass must be quick."""
    separator = None if dialect.separator == SPACES else dialect.separator
    width, key = dialect.width, dialect.key

    def is_plain(line: str) -> bool:
        if "#" in line and is_comment(line):
            return False
        if '"' in line:
            cells = dialect.cells(line) if line.count('"') % 2 else _unquoted(line).split(separator)
        else:
            cells = line.split(separator)
        return len(cells) == width and (
            cells[key].replace(".", "", 1).isdecimal() or is_number(cells[key].strip())
        )

    def _unquoted(line: str) -> str:
        return _QUOTED.sub(
            lambda quoted: quoted[0][1:-1].replace(dialect.separator, "") or "-", line
        )

    return np.fromiter(map(is_plain, lines), dtype=bool, count=len(lines))


def _is_void(line: str, dialect: Dialect) -> bool:
    return is_comment(line) or not line.strip(f'{dialect.separator} \t"')


def _numeric_cells(line: str, dialect: Dialect) -> list[str]:
    cells = dialect.cells(line)
    return [cells[i] for i in dialect.numeric if i < len(cells)]


def _interrupts(
    lines: list[str], dialect: Dialect, start: int, before: int, between: list[int], after: int
) -> bool:
    """Whether the lines between two rows are damage to one table, not the titles of the next."""
    if all(_is_spoilt_row(lines[i], dialect) for i in between):
        return True
    previous = _numeric_cells(lines[before], dialect)
    if not all(is_number(cell) or is_missing(cell) for cell in previous):
        return False
    if dialect.cells(lines[start])[dialect.key] == dialect.cells(lines[after])[dialect.key]:
        return False  # A new scan of the same range.
    cells = dialect.cells(lines[between[0]])
    is_header = len(cells) == dialect.width > 1 and all(c and not is_number(c) for c in cells)
    return after - before == 2 and not is_header and start < before


def _is_spoilt_row(line: str, dialect: Dialect) -> bool:
    """Whether a line is a row but for blanks, typos or the number of its cells."""
    cells = _numeric_cells(line, dialect)
    if not all(is_number(cell) or is_missing(cell) or is_mistyped(cell) for cell in cells):
        return False
    if all(map(is_missing, cells)):
        return (
            len(dialect.cells(line)) == dialect.width
            and bool(cells)
            and not re.search("---|[a-z]{5}", line)
        )
    return any(map(is_number, cells))


def _spoilt_rows(lines: list[str], dialect: Dialect, outward: range) -> Iterator[int]:
    """The rows next to the first or last plain one."""
    for index in outward:
        line = lines[index]
        if _is_void(line, dialect) or not _is_spoilt_row(line, dialect):
            return
        # Above a table, a line of another width is a count or a range that describes it.
        if outward.step < 0 and len(dialect.cells(line)) != dialect.width:
            return
        yield index
