"""Finding the tables in lines of text."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unsmear.base.errors import InputError
from unsmear.formats.columns import Table, distinct
from unsmear.formats.text.blocks import LEAST_ROWS, Block, find_blocks
from unsmear.formats.text.cells import is_missing, is_number
from unsmear.formats.text.columns import Rows, TextColumn, TextTable
from unsmear.formats.text.dialect import SEPARATORS, SPACES, Dialect, is_comment
from unsmear.formats.text.header import read_header

_LEAST_OTHER_ROWS = 20  # For a table of another width to count, and not to be a list of settings.
_MOST_LEFT_OUT = 2000  # Lines, among which to look for rows that were missed.
_NUMBERS = re.compile(r"\s*[-+.\d][-+.\deE]*[\s,;|]+[-+.\d][-+.\deE\s,;|]*")
_REMARK = re.compile(
    r"#(?<=\d[ \t]#)(?![A-Z/0]+[!?]|N/A|NV\b|\d)[^\"\n]*$|#(?<=\d  #) .*", re.MULTILINE
)
_OPENING_QUOTE = re.compile(r'(?:^|[,;\t| ])"[^"]*$')


def split_lines(text: str) -> list[str]:
    """Lines without the remarks that follow numbers, and with quoted line breaks closed up."""
    lines = (_REMARK.sub("", text) if "#" in text else text).split("\n")
    unclosed = [i for i, line in enumerate(lines) if line.count('"') % 2] if '"' in text else []
    while len(unclosed) > 1:
        last, first = unclosed.pop(), unclosed[-1]
        if (
            last - first < 200
            and _OPENING_QUOTE.search(lines[first].replace('""', ""))
            and not _OPENING_QUOTE.search(lines[last])
        ):
            # Blank lines keep the later ones at their numbers.
            lines[first : last + 1] = [" ".join(lines[first : last + 1]), *[""] * (last - first)]
            unclosed.pop()
    return lines


def text_tables(
    lines: list[str], source: str, decimal: str | None, separators: Sequence[str] = SEPARATORS
) -> list[Table]:
    """Every table in `lines`, in order."""
    tables = _like_tables(lines, source, decimal, separators)
    if tables and len(lines) - sum(len(table.rows.lines) for table in tables) >= _LEAST_OTHER_ROWS:
        is_taken = np.zeros(len(lines), dtype=bool)
        for table in tables:
            is_taken[table.rows.numbers - 1] = True
        left = [i for i in np.flatnonzero(~is_taken).tolist() if _NUMBERS.fullmatch(lines[i])]
        if len(left) >= _LEAST_OTHER_ROWS:
            rest = ["" if taken else line for line, taken in zip(lines, is_taken, strict=True)]
            others = _like_tables(rest, source, decimal, separators)
            tables += [table for table in others if len(table.rows.lines) >= _LEAST_OTHER_ROWS]
    tables.sort(key=lambda table: table.rows.numbers[0])
    return [*tables]


def _like_tables(
    lines: list[str], source: str, decimal: str | None, separators: Sequence[str]
) -> list[TextTable]:
    """The tables in the dialect that most of the lines have."""
    if (dialect := Dialect.of(lines, separators)) is None:
        return []
    blocks = list(find_blocks(lines, dialect))
    if _is_keyed_on_ids(lines, blocks, dialect):
        numeric = dialect.numeric - {dialect.key}
        dialect = replace(dialect, numeric=numeric, key=min(numeric))
        blocks = list(find_blocks(lines, dialect))
    least = min(LEAST_ROWS, max((block.rows.size for block in blocks), default=0))
    labels = units = [""] * dialect.width
    tables: list[TextTable] = []
    for block in (block for block in blocks if block.rows.size >= least):
        header = read_header(block.above, dialect)
        if not tables or any(header[0]):  # A later scan may go by the names of the first.
            labels, units = header
        rows = Rows(
            source,
            _even_rows(lines, block, dialect, source),
            block.rows + 1,
            dialect,
            decimal or dialect.decimal,
        )
        kept = [i for i, label in enumerate(labels) if label or i not in dialect.empty]
        positions = dict(zip(distinct(labels[i] for i in kept), kept, strict=True))
        table = TextTable(
            source,
            {name: TextColumn(rows, i, name) for name, i in positions.items()},
            name=f"lines {rows.numbers[0]:,} to {rows.numbers[-1]:,}",
            units={name: units[i] for name, i in positions.items()},
            header={"COMMENTS": "\n".join(block.above)},
            rows=rows,
            positions=positions,
        )
        around = [*block.above, *lines[block.rows[-1] + 1 :][:100]]
        if sum(not dialect.is_void(line) for line in around) > any(labels):
            table.notes.append(f"The table is on {table.name}.")
        tables.append(table)
    return tables


def _is_keyed_on_ids(lines: list[str], blocks: list[Block], dialect: Dialect) -> bool:
    """Whether rows were left out only for a word, the same in several, where others have a number.

    IDs such as 101, 102 and "blank" do that. Settings have a word each.
    """
    others = dialect.numeric - {dialect.key}
    if len(others) < 2:
        return False
    is_left = np.ones(len(lines), dtype=bool)
    for block in blocks:
        is_left[block.rows] = False
    left = (dialect.cells(lines[i]) for i in np.flatnonzero(is_left)[:_MOST_LEFT_OUT].tolist())
    keys = Counter(
        cells[dialect.key]
        for cells in left
        if len(cells) == dialect.width and all(is_number(cells[i]) for i in others)
    )
    return any(n >= LEAST_ROWS and not (is_missing(k) or is_comment(k)) for k, n in keys.items())


def _even_rows(lines: list[str], block: Block, dialect: Dialect, source: str) -> list[str]:
    """The block's rows, each with one cell for every column."""
    rows = lines[block.rows[0] : block.rows[-1] + 1]
    if len(rows) > block.rows.size:
        rows = [lines[index] for index in block.rows.tolist()]
    for index in block.ragged:
        cells = dialect.cells(lines[index])
        extra, lacking = cells[dialect.width :], dialect.width - len(cells)
        # Spreadsheets drop blank cells from the end of a row; between spaces, any may be the blank.
        is_cut = lacking > 0 and (dialect.separator == SPACES or index == len(lines) - 1)
        is_prose = lacking and not any(is_number(cell) or is_missing(cell) for cell in cells)
        # A remark may follow a row only where no cell of text could have been split in two.
        is_overlong = extra and (is_number(extra[0]) or len(dialect.numeric) < dialect.width)
        if is_cut or is_prose or is_overlong:
            raise InputError(
                f"{source}, line {index + 1}: {lines[index].strip()[:60]!r} is not a row of "
                f"{dialect.width} values like the others. Correct it, or begin it with #."
            )
        quoted = (
            f'''"{cell.replace('"', "")}"''' for cell in [*cells[: dialect.width], *[""] * lacking]
        )
        rows[np.searchsorted(block.rows, index)] = dialect.separator.join(quoted)
    return rows
