"""Column names and units, from the lines above a table."""

import re
from collections.abc import Iterator

from unsmear.formats.names import is_familiar
from unsmear.formats.text.cells import is_number
from unsmear.formats.text.dialect import SPACES, Dialect, is_comment, split

_NEAR = 8  # How many lines above the rows the names may stand.
_LEAD = re.compile(r"^\s*(?:[#!]+|//|%\s)?[ ]*(?:(?:data|columns?|fields)\s*:)?", re.IGNORECASE)
_RULE = re.compile(r"[-=_#*+:|\s,;`]*|\s*\[[^][]*\]\s*")  # Or the title of a section.
_WORD_AND_UNIT = re.compile(r'"[^"]*"|\S+(?:\s+(?:\(.*?\)|\[.*?\]))?')
_NUMBERED_NAME = re.compile(r"#\s*(?:col(?:umn)?\s*)?(\d+)[\s:.)=]+(\S+)", re.IGNORECASE)
_ECSV_UNIT = re.compile(r"#\s*- \{name: ([^,]+), unit: ([^,}]+)")
_DATA_TYPE = re.compile("double|float|real|int|long|char|null")


def read_header(above: list[str], dialect: Dialect) -> tuple[list[str], list[str]]:
    """A name and a unit for each column, empty where the lines `above` give none."""
    blank = [""] * dialect.width
    numbered = {m[1]: m[2] for line in above if (m := _NUMBERED_NAME.match(line))}
    if list(numbered) == [str(i + 1) for i in range(dialect.width)]:
        return list(numbered.values()), blank

    near = [line for line in above if not _RULE.fullmatch(line)][-_NEAR:]
    rows = [_labels(line, dialect) for line in near]
    scores = [_score(labels) for labels in rows]
    if not any(scores):
        return blank, blank
    best = max(reversed(range(len(rows))), key=scores.__getitem__)
    if scores[best] < 1 and best < len(rows) - 2:
        return blank, blank  # Some title that happens to have as many words.

    names = rows[best]
    stated = {m[1]: m[2] for line in above if (m := _ECSV_UNIT.match(line))}
    below = (row for row in rows[best + 1 : best + 3] if row and not _DATA_TYPE.fullmatch(row[-1]))
    units = next(below, [stated.get(name, "") for name in names])
    return names, [re.sub(r"^[(\[](.*)[)\]]$|^-+$", r"\1", unit) for unit in units]


def _labels(line: str, dialect: Dialect) -> list[str]:
    """One label for each column, or none if the line cannot be cut so."""
    for cells in _cuts(line, dialect):
        if len(cells) == dialect.width:
            return [cell.strip().strip("\"'").lstrip("#").strip() for cell in cells]
    return []


def _cuts(line: str, dialect: Dialect) -> Iterator[list[str]]:
    """Ways to cut a header, which is often written more loosely than the rows are."""
    text = _LEAD.sub("", line)
    if dialect.separator == SPACES:
        text = text.strip().strip("|")
    else:
        cells = dialect.cells(text)
        yield cells
        if len(cells) > 1 and any(map(is_familiar, cells)):
            yield cells[: dialect.width]
            if len(cells) < dialect.width:
                # Rows that end in a separator, or that begin with R's row names.
                ends_in_blank = not is_comment(line) and '"' not in line
                yield [*cells, ""] if ends_in_blank else ["", *cells]
    for separator in "\t,;|":
        if separator in text:
            yield [cell for cell in split(text, separator) if cell]
    yield re.split(r"\s{2,}", text.strip())
    yield _WORD_AND_UNIT.findall(text)


def _score(labels: list[str]) -> float:
    """How much a row looks like names: 1 for each familiar one, a little for any other."""
    words = [label for label in labels if label and not is_number(label)]
    if len(labels) == 2 and any(map(is_number, labels)) and not is_familiar(labels[0]):
        return 0  # A setting and its value.
    units = sum(label[0] in "([" or label.lower() in ("nm", "ev", "kev", "cm-1") for label in words)
    return (
        sum(map(is_familiar, words))
        - units * 0.9 * any(map(is_familiar, words))
        + bool(words) * sum(map(bool, labels)) / (2 * len(labels) + 1)
        if labels
        else 0
    )
