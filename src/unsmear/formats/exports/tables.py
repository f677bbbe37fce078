"""A result as one table: of its lines, or of its bins."""

import csv
import json
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from unsmear.formats.exports.cosmology import shifts_and_stretches, tracers
from unsmear.formats.files import optional_library
from unsmear.formats.results.record import BAND, LINE_FIGURES, LineRecord, NzRecord
from unsmear.formats.writing import spreadsheet_text

Columns = dict[str, list[Any]]
_SUFFIXES = {"value": "", "sd": "_sd", "low": "_low", "high": "_high"}
_STATUSES = {"lines": "required", "candidates": "candidate"}


def write_csv(record: LineRecord | NzRecord, path: Path) -> None:
    columns = _columns(record)
    if isinstance(record, LineRecord):
        units, rows = record.answers["units"], len(columns["status"])
        columns |= {f"{axis}_unit": [unit] * rows for axis, unit in units.items()}
    _write_rows(path, [list(columns), *zip(*columns.values(), strict=True)])


def write_ecsv(record: LineRecord | NzRecord, path: Path) -> None:
    _astropy_table(record).write(path, format="ascii.ecsv")


def write_fits(record: LineRecord | NzRecord, path: Path) -> None:
    table = _astropy_table(record)
    # FITS holds only printable ASCII. The rest is escaped as in JSON.
    table.meta = {key: json.dumps(text)[1:-1] for key, text in table.meta.items()}
    for name in table.colnames:
        if table[name].dtype.kind == "U":
            table[name] = np.array([json.dumps(text)[1:-1] for text in table[name]], str)
    with warnings.catch_warnings(action="ignore"):  # of units that FITS lacks; meta has them all
        table.write(path, format="fits")


def write_covariance(record: NzRecord, path: Path) -> None:
    names = [f"{what}_{label}" for what in ("shift", "stretch") for label in tracers(record)]
    covariance = np.cov(np.concatenate(shifts_and_stretches(record)))
    rows = ([name, *row] for name, row in zip(names, covariance.tolist(), strict=True))
    _write_rows(path, [["parameter", *names], *rows])


def _write_rows(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row]
            for row in rows
        )


def _columns(record: LineRecord | NzRecord) -> Columns:
    return _line_columns(record) if isinstance(record, LineRecord) else _bin_columns(record)


def _line_columns(record: LineRecord) -> Columns:
    lines = [line for key in _STATUSES for line in record.answers[key]]
    return {
        "status": [status for key, status in _STATUSES.items() for _ in record.answers[key]],
        "probability": [line["probability"] for line in lines],
        **{
            name + suffix: [line[name][key] for line in lines]
            for name in LINE_FIGURES
            for key, suffix in _SUFFIXES.items()
        },
    }


def _bin_columns(record: NzRecord) -> Columns:
    """One row for each bin of the whole sample, then of each group and each stratum."""
    samples = {"all": {"all": record.whole}, "group": record.groups, "stratum": record.strata}
    edges, columns = record.edges, Columns()
    for sample, parts in samples.items():
        for label, part in parts.items():
            low, high = np.quantile(part.draws, [BAND["low"], BAND["high"]], axis=(0, 1))
            values = {
                "sample": np.full(low.size, sample),
                "label": np.full(low.size, label),
                "z_low": edges[:-1],
                "z_high": edges[1:],
                "fraction": part.mean,
                "fraction_sd": part.sd,
                "fraction_low": low,
                "fraction_high": high,
            }
            for name, column in values.items():
                columns.setdefault(name, []).extend(column.tolist())
    return columns


def _astropy_table(record: LineRecord | NzRecord) -> Any:
    table = optional_library("astropy.table", "or writing ECSV and FITS").Table(_columns(record))
    table.meta["CREATOR"] = f"unsmear {record.provenance['version']}"
    if isinstance(record, LineRecord):
        x, y = record.answers["units"]["x"], record.answers["units"]["y"]
        table.meta |= {"XUNIT": x, "YUNIT": y}
        x, y = _unit(x), _unit(y)
        for name, unit in zip(LINE_FIGURES, (x, y, x and y and x * y, x), strict=True):
            for suffix in _SUFFIXES.values():
                table[name + suffix].unit = unit
    return table


def _unit(text: str) -> Any:
    """None where astropy does not know it."""
    from astropy.units import Unit

    try:
        return Unit(text) if text else None
    except ValueError:
        return None
