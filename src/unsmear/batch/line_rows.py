"""A line as a row of numbers, under the names that every table of lines uses."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.base.estimate import Estimate
from unsmear.lines.answers import Line

FIGURES = ("position", "height", "area", "fwhm")
SUFFIXES = {part.name: f"_{part.name}".removesuffix("_value") for part in fields(Estimate)}
LINE_COLUMNS = ("probability", *(name + end for name in FIGURES for end in SUFFIXES.values()))


def line_rows(lines: Sequence[Line]) -> Floats:
    """A row of `LINE_COLUMNS` for each line."""
    rows = [
        [line.probability, *(getattr(getattr(line, n), part) for n in FIGURES for part in SUFFIXES)]
        for line in lines
    ]
    return np.array(rows, dtype=np.float64).reshape(-1, len(LINE_COLUMNS))


def line_summary(row: Sequence[float]) -> dict[str, Any]:
    """One such row, as `LineFit.summary` gives a line."""
    cells = dict(zip(LINE_COLUMNS, row, strict=True))
    return {"probability": cells["probability"]} | {
        name: {part: cells[name + end] for part, end in SUFFIXES.items()} for name in FIGURES
    }
