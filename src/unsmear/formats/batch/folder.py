"""The folder that a run over many spectra fills."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from unsmear.base.errors import InputError
from unsmear.batch.tables import Columns
from unsmear.formats.batch.journal import Journal
from unsmear.formats.writing import check_destination, make_folder, replacing, write_rows

SPECTRA, LINES, MAPS, PICTURE = "spectra.csv", "lines.csv", "maps.fits", "maps.png"
_JOURNAL = "journal.jsonl"
_WHOLE_NUMBERS = ("count", "seed")


def open_folder(folder: Path, inputs: Iterable[Path]) -> Journal:
    """Raise now what would go wrong after the fits. Only a run's own files are ever replaced."""
    make_folder(folder)
    journal = Journal(folder / _JOURNAL)
    inputs = list(inputs)
    for path in (folder / name for name in (SPECTRA, LINES, MAPS, PICTURE)):
        check_destination(path, inputs)
        if path.exists() and not journal.is_begun:
            raise InputError(f"{path} exists, and is not from this run. Choose another --out.")
    return journal


def write_table(columns: Columns, path: Path) -> None:
    rows = (map(cell, columns, row, strict=True) for row in zip(*columns.values(), strict=True))
    with replacing(path) as draft:
        write_rows(draft, list(columns), rows)


def cell(column: str, value: Any) -> Any:
    """A plain value for CSV or JSON, with None for what is missing."""
    if isinstance(value, str):
        return value
    if not math.isfinite(value):
        return None
    return int(value) if column in _WHOLE_NUMBERS else value.item()
