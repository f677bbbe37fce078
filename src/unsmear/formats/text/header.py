"""Column names and units, from the lines above a table."""

import re
from collections.abc import Iterator

from unsmear.formats.names import is_familiar, is_unit, means, split_unit
from unsmear.formats.text.cells import is_missing, is_number
from unsmear.formats.text.dialect import SPACES, Dialect, split

_NEAR = 6  # How many lines above the rows the names may stand.
_LEAD = re.compile(r"^ *(?:[#!]+|//|% )? *(?:(?:data|column ?\w*|fields) *:)?", re.IGNORECASE)
_RULE_OR_SECTION = re.compile(r"[-=_#*+:|\s,;`]*|\s*\[[^][]*\]\s*|```\w+|sep=.")
_WORD_AND_UNIT = re.compile(r'"[^"]*"|\S+(?:\s+(?:\(.*?\)|\[.*?\]))?')
_NUMBERED_NAME = re.compile(r"#\s*(?:col(?:umn)?\s*)?(\d+)[\s:.)=]+(\S+)", re.IGNORECASE)
_DATA_TYPE = re.compile("double|float|real|int|long|char")
_ECSV_UNIT = re.compile(r"#\s*- \{name: ([^,]+), unit: ([^,}]+)")
# How instruments name the units of x and y among their settings.
_AXIS_UNITS = [
    re.compile(rf"\W*(?:{setting})\s*[=:,;\t]\s*([^,;\t]+)", re.IGNORECASE)
    for setting in (
        r"x[ -]?(?:axis ?)?units?|axisunit\[1\]|dimension 1 name",
        r"y[ -]?(?:axis ?)?units?|axisunit\[0\]",
    )
]


def read_header(above: list[str], dialect: Dialect) -> tuple[list[str], list[str]]:
    """A name and a unit for each column, empty where the lines `above` give none."""
    names, units = _labelled_rows(above, dialect)
    numbered = {int(m[1]): m[2] for line in above if (m := _NUMBERED_NAME.match(line))}
    if list(numbered) == list(range(1, dialect.width + 1)):  # As SExtractor writes them.
        names, units = list(numbered.values()), [""] * dialect.width

    stated = {m[1]: m[2] for line in above if (m := _ECSV_UNIT.match(line))}
    units = [stated.get(name, unit) for name, unit in zip(names, units, strict=True)]
    if not any(map(is_familiar, names)):
        for axis, pattern in enumerate(_AXIS_UNITS[: dialect.width] * (dialect.width > 1)):
            for match in filter(None, map(pattern.match, above)):
                units[axis] = split_unit(match[1].strip())[1] or match[1].strip()
    return names, units


def _labelled_rows(above: list[str], dialect: Dialect) -> tuple[list[str], list[str]]:
    """The row that looks most like names, and the row of units below it."""
    blank = [""] * dialect.width
    near = [line for line in above if not _RULE_OR_SECTION.fullmatch(line)][-_NEAR:]
    rows = [_labels(line, dialect) for line in near]
    merits = [_merit(labels) for labels in rows]
    best = max(reversed(range(len(rows))), key=merits.__getitem__, default=0)
    # Further up, a line with no familiar name is a title that happens to have as many words.
    if not any(merits) or (merits[best] < 1 and best < len(rows) - 2):
        return blank, blank
    below = [row for row in rows[best + 1 :] if any(map(is_unit, row))]
    units = next((row for row in below if not _DATA_TYPE.fullmatch(row[0])), blank)
    return rows[best], [
        "" if is_missing(unit) else re.sub(r"^[(\[](.*)[)\]]$", r"\1", unit) for unit in units
    ]


def _labels(line: str, dialect: Dialect) -> list[str]:
    """One label for each column, or none if the line cannot be cut so."""
    filled = [i for i in range(dialect.width) if i not in dialect.empty]
    for cells in _cuts(_LEAD.sub("", line), dialect):
        labels = [cell.strip().strip("\"'").lstrip("#").strip() for cell in cells]
        if len(labels) == dialect.width:
            return labels
        if len(labels) == len(filled):
            placed = dict(zip(filled, labels, strict=True))
            return [placed.get(i, "") for i in range(dialect.width)]
    return []


def _cuts(text: str, dialect: Dialect) -> Iterator[list[str]]:
    """Ways to cut a header, which is often written more loosely than the rows are."""
    if dialect.separator != SPACES:
        cells = dialect.cells(text)
        yield cells
        if any(map(is_familiar, cells)):
            yield cells[: dialect.width]
    for separator in "\t,;|":
        if separator in text:
            yield [cell for cell in split(text, separator) if cell]
    yield re.split(r"\s{2,}", text.strip())
    yield _WORD_AND_UNIT.findall(text)
    if text.startswith('"'):  # R names no column for its row names.
        yield ["", *split(text, dialect.separator)]


def _merit(labels: list[str]) -> float:
    """How much a row looks like names: 1 for each familiar one, and under 1 for all others."""
    words = [label for label in labels if not is_missing(label) and not is_number(label)]
    if not words or words[0].endswith((":", "=")) or all(map(_DATA_TYPE.fullmatch, words)):
        return 0
    if len(labels) == 2 and is_number(labels[1]):
        return 0.1 * means("x", labels[0])  # More likely a setting and its value.
    names = [word for word in words if not is_unit(word)]
    return sum(map(is_familiar, names)) + (len(names) + 0.5) / (len(labels) + 1)
