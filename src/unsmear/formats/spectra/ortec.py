"""ORTEC and IAEA Spe, from multichannel analysers: counts and an energy calibration."""

import re

import numpy as np
from numpy.polynomial.polynomial import polyval

from unsmear.base.errors import InputError
from unsmear.formats.columns import Table
from unsmear.formats.text.cells import is_number

_SECTION = re.compile(r"^\$(\w+):?[ \t]*$", re.MULTILINE)


def is_spe(start: str) -> bool:
    return _SECTION.match(start.lstrip()) is not None


def spe_tables(text: str, source: str) -> list[Table]:
    _, *parts = _SECTION.split(text)
    sections = {name.upper(): body for name, body in zip(parts[::2], parts[1::2], strict=True)}
    if len(words := sections.get("DATA", "").split()) < 2:
        raise InputError(f"{source} has no counts under $DATA:.")
    if wrong := next((word for word in words if not is_number(word)), None):
        line = 1 + text.count("\n", 0, text.index(wrong, text.upper().index("$DATA:") + 6))
        raise InputError(f"{source}, line {line}: {wrong!r} is not a number.")
    first, last, *counts = map(float, words)
    # Some programs give the number of channels, a power of two, in place of the last one.
    if len(counts) != last - first + 1 and not (
        len(counts) == last and len(counts).bit_count() == 1
    ):
        raise InputError(
            f"{source} has {len(counts):,} counts for channels {first:.0f} to {last:.0f}. "
            "It may be cut short."
        )

    channels = first + np.arange(len(counts))
    table = Table(
        source,
        {"channel": channels, "counts": np.array(counts)},
        units={"counts": "counts"},
        roles={"x": "channel", "y": "counts"},
    )
    # $MCA_CAL should begin with a line for the number of terms, and may end with the unit.
    polynomial = sections.get("MCA_CAL", "").strip().split("\n", 1)[-1]
    for calibration in (polynomial.split(), sections.get("ENER_FIT", "").split()):
        terms = [float(word.replace(",", ".")) for word in calibration if is_number(word)]
        if any(terms[1:]):
            table.columns["energy"], table.roles["x"] = polyval(channels, terms), "energy"
            table.units["energy"] = "keV" if is_number(calibration[-1]) else calibration[-1]
            break
    return [table]
