"""The outcomes of many spectra as tables and maps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unsmear.batch.line_rows import LINE_COLUMNS
from unsmear.batch.outcome import Outcome

type Columns = dict[str, NDArray[Any]]

_ALWAYS = ("probability", "probability_of_more", "chi2_per_point")


def spectrum_columns(labels: Columns, outcomes: Sequence[Outcome]) -> Columns:
    """A row for each spectrum. One that was not fitted has NaN for its numbers."""
    figures = dict.fromkeys(_ALWAYS) | {name: None for one in outcomes for name in one.figures}
    return {
        **labels,
        "status": text_column([one.status for one in outcomes]),
        "count": np.array([one.count for one in outcomes], dtype=np.float64),
        **{n: np.array([one.figures.get(n, np.nan) for one in outcomes]) for n in figures},
        "seed": np.array([one.seed for one in outcomes], dtype=np.float64),
        "warnings": text_column([" ".join(one.warnings) for one in outcomes]),
        "error": text_column([one.error for one in outcomes]),
        "notes": text_column([" ".join(one.notes) for one in outcomes]),
    }


def line_columns(labels: Columns, outcomes: Sequence[Outcome]) -> Columns:
    """A row for each required line and each candidate, numbered from 1 in its spectrum."""
    sizes = np.array([len(one.lines) for one in outcomes])
    owner = np.repeat(np.arange(sizes.size), sizes)
    number = np.arange(owner.size) - (np.cumsum(sizes) - sizes)[owner] + 1
    is_required = number <= np.array([one.count or 0 for one in outcomes])[owner]
    return {
        **{name: column[owner] for name, column in labels.items()},
        "line": number,
        "status": text_column(["candidate", "required"])[is_required.astype(int)],
        **dict(zip(LINE_COLUMNS, np.concatenate([one.lines for one in outcomes]).T, strict=True)),
        "x_unit": text_column([one.x_unit for one in outcomes])[owner],
        "y_unit": text_column([one.y_unit for one in outcomes])[owner],
    }


def maps_of(outcomes: Sequence[Outcome], shape: tuple[int, ...]) -> Columns:
    """Each figure on the grid of a cube. Those of lines have a plane for each, by position."""
    columns = spectrum_columns({}, outcomes)
    warnings = [len(one.warnings) if one.status == "fitted" else np.nan for one in outcomes]
    maps = {name: one for name, one in columns.items() if one.dtype != object and name != "seed"}
    maps["warnings"] = np.array(warnings, dtype=np.float64)

    most = max(one.count or 0 for one in outcomes)
    planes = np.full((len(outcomes), max(most, 1), len(LINE_COLUMNS)), np.nan)
    for plane, one in zip(planes, outcomes, strict=True):
        plane[: one.count or 0] = one.lines[: one.count]
    for name, values in zip(LINE_COLUMNS, planes.T, strict=True):
        if not name.endswith(("_low", "_high")):
            maps["line_probability" if name == "probability" else name] = values
    return {name: values.reshape(*values.shape[:-1], *shape) for name, values in maps.items()}


def text_column(cells: Sequence[str]) -> NDArray[np.object_]:
    """NumPy's own strings would pad every cell to the longest."""
    return np.array(cells, dtype=object)
