"""JCAMP-DX: single and linked blocks, NTUPLES, and every compression of the ordinates.

The `jcamp` package is not used: it returns wrong values where a line mixes differences with
absolute values, cannot repeat an absolute value or read NTUPLES, and only prints failed checks.
"""

import re
from collections.abc import Iterator

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.formats.columns import Table
from unsmear.formats.names import means
from unsmear.lines.spectrum import check_point_count

type Records = dict[str, str]

_RECORD = re.compile(r"^[ \t]*##([^=\n]*)=", re.MULTILINE)
_PLAIN_TOKEN = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[Ee][-+]?\d+)?|[^\s,;]")
# Among compressed values, an E is the digit 5 unless a sign follows it.
_TOKEN = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[Ee][-+]\d+)?|[@%A-Za-s][\d.]*|[^\s,;]")
_COMPRESSED = re.compile(r"[@%A-DF-Za-df-s]|[Ee]\d*[Ee]")


def _digits(letters: str, first: int, sign: str = "") -> dict[str, str]:
    return {letter: f"{sign}{digit}" for digit, letter in enumerate(letters, first)}


_ABSOLUTE = _digits("@ABCDEFGHI", 0) | _digits("abcdefghi", 1, "-")
_DIFFERENCE = _digits("%JKLMNOPQR", 0) | _digits("jklmnopqr", 1, "-")
_REPEAT = _digits("STUVWXYZs", 1)


def is_jcamp(start: str) -> bool:
    return re.search(r"^\s*##\s*JCAMP.?DX\s*=", start, re.IGNORECASE | re.MULTILINE) is not None


def jcamp_tables(text: str, source: str) -> list[Table]:
    """The blocks that hold a sampled spectrum; structures and peak lists are passed over."""
    tables = []
    for block, line in _data_blocks(text):
        if "FID" in block.get("DATATYPE", "").upper().split():
            raise InputError(
                f"{source} is a free induction decay. Transform it to a spectrum first."
            )
        try:
            x, y = _points(block, line)
        except KeyError as error:
            raise InputError(f"{source} lacks the JCAMP-DX record ##{error.args[0]}.") from None
        except ValueError as error:
            raise InputError(f"{source}: {error}") from None
        y_unit = block.get("YUNITS", "").lower()
        y_name = y_unit if means("transmittance", y_unit) else "y"
        units = {"x": _unit(block.get("XUNITS", "")), y_name: y_unit}
        tables.append(
            Table(source, {"x": x, y_name: y}, block["TITLE"], units, roles={"x": "x", "y": y_name})
        )
    if not tables:
        raise InputError(
            f"{source} holds no sampled spectrum, at most a structure or a list of peaks."
        )
    return tables


def _data_blocks(text: str) -> Iterator[tuple[Records, int]]:
    """The records in force at each table of data, which is under "DATA", and its first line."""
    _, *parts = _RECORD.split(re.sub(r"\$\$.*", "", text))
    line = 1 + text.count("\n", 0, text.index("##"))
    open_blocks: list[Records] = []
    for label, value in zip(parts[::2], parts[1::2], strict=True):
        label = re.sub(r"[\s/_-]", "", label).upper()
        if label == "TITLE" or not open_blocks:
            open_blocks.append({"TITLE": ""})
        block = open_blocks[-1]
        block[label] = value.strip()
        if label in ("XYDATA", "XYPOINTS"):
            yield block | {"DATA": value}, line
        elif label == "DATATABLE" and not re.match(r"\s*\(X\+\+\(I|.*PEAKS", value):
            yield _page(block, value), line
        elif label == "END":
            open_blocks.pop()
        line += value.count("\n")


def _page(block: Records, data: str) -> Records:
    """A page of NTUPLES, in the terms of a simple block."""
    symbols = [symbol.strip() for symbol in block.get("SYMBOL", "X,Y").split(",")]
    x, y = (
        symbols.index(s)
        for s in re.findall(r"\w+", data.partition("..")[0].replace("XY", "X Y"))[:2]
    )

    def listed(label: str, variable: int) -> str:
        return [*block.get(label, "").split(","), *[""] * variable][variable].strip()

    page = {
        "TITLE": block.get("PAGE", block["TITLE"]),
        "FIRSTX": listed("FIRST", x),
        "LASTX": listed("LAST", x),
        "NPOINTS": block.get("NPOINTS") or listed("VARDIM", x),
        "XFACTOR": listed("FACTOR", x),
        "YFACTOR": listed("FACTOR", y),
        "XUNITS": listed("UNITS", x),
        "YUNITS": listed("UNITS", y),
    }
    return page | {"DATA": data}


def _points(block: Records, first_line: int) -> tuple[Floats, Floats]:
    def number(label: str) -> float:
        return float(
            (block.get(label) or "1" if "FACTOR" in label else block[label]).replace(",", ".")
        )

    form, *lines = block["DATA"].split("\n")
    check_point_count(count := int(number("NPOINTS")))
    if "++" in form:
        x, y = (
            np.linspace(number("FIRSTX"), number("LASTX"), count),
            _ordinates(lines, first_line + 1, count),
        )
    else:
        pairs = np.array(
            re.findall(r"[^\s,;()]+", " ".join(lines).replace("?", "nan")), dtype=np.float64
        )
        x, y = pairs[::2] * number("XFACTOR"), pairs[1::2]
    if y.size != count:
        raise ValueError(
            f"it has {y.size:,} points where its header promises {count:,}. It may be cut short."
        )
    return x, y * number("YFACTOR")


def _ordinates(lines: list[str], first_line: int, count: int) -> Floats:
    """The y values of lines in the form (X++(Y..Y))."""
    values: list[float] = []
    ended_in_difference = False
    token = _TOKEN if any(map(_COMPRESSED.search, lines)) else _PLAIN_TOKEN
    for number, line in enumerate(lines, first_line):
        if not line.strip():
            continue
        try:
            own, ends_in_difference = _decode(token.findall(line)[1:], count)
        except ValueError, IndexError:
            raise ValueError(
                f"line {number} is not JCAMP-DX data: {line.strip()[:60]!r}."
            ) from None
        # After a difference, the next line repeats the last value as a check. Some programs
        # write a dummy as the last check of all.
        if ended_in_difference and own:
            check = own.pop(0)
            if own and abs(check - values[-1]) > 1:
                raise ValueError(
                    f"line {number} fails its check value, so the line before it is damaged."
                )
        values += own
        ended_in_difference = ends_in_difference
    return np.array(values)


def _decode(tokens: list[str], most: int) -> tuple[list[float], bool]:
    """The y values of one line, and whether the last was given as a difference."""
    values: list[float] = []
    step = None
    for token in tokens:
        lead, rest = token[0], token[1:]
        if lead in _REPEAT:
            last = values[-1]
            repeats = range(1, min(int(_REPEAT[lead] + rest), most + 1))
            values += [last + repeat * (step or 0) for repeat in repeats]
        elif lead in _DIFFERENCE:
            step = float(_DIFFERENCE[lead] + rest)
            values.append(values[-1] + step)
        else:
            step = None
            values.append(np.nan if lead == "?" else float(_ABSOLUTE.get(lead, lead) + rest))
    return values, step is not None


def _unit(stated: str) -> str:
    known = {"HZ": "Hz", "NANOMETERS": "nm", "MICROMETERS": "µm", "SECONDS": "s"}
    return known.get(stated.upper(), stated.lower() if stated.isupper() else stated)
