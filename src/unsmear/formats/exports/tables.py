"""A result as one table: of its lines, or of its bins."""

import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from unsmear.batch.line_rows import FIGURES, LINE_COLUMNS, SUFFIXES, line_rows
from unsmear.formats.exports.cosmology import shifts_and_stretches, tracers
from unsmear.formats.files import optional_library
from unsmear.formats.results.record import BAND, LineRecord, NzRecord
from unsmear.formats.writing import write_rows

type Columns = dict[str, list[Any]]


def write_csv(record: LineRecord | NzRecord, path: Path) -> None:
    columns = _columns(record)
    if isinstance(record, LineRecord):
        units, rows = record.answers["units"], len(columns["status"])
        columns |= {f"{axis}_unit": [unit] * rows for axis, unit in units.items()}
    write_rows(path, columns, zip(*columns.values(), strict=True))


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
    write_rows(path, ["parameter", *names], rows)


def _columns(record: LineRecord | NzRecord) -> Columns:
    return _line_columns(record) if isinstance(record, LineRecord) else _bin_columns(record)


def _line_columns(record: LineRecord) -> Columns:
    """Numbered as in the report, with the candidates last."""
    required, candidates = record.lines, record.candidates
    rows = line_rows([*required, *candidates])
    return {
        "line": list(range(1, len(rows) + 1)),
        "status": ["required"] * len(required) + ["candidate"] * len(candidates),
        **dict(zip(LINE_COLUMNS, rows.T.tolist(), strict=True)),
    }


def _bin_columns(record: NzRecord) -> Columns:
    """One row for each bin of the whole sample, then of each group and each stratum."""
    samples = {"all": {"all": record.whole}, "group": record.groups, "stratum": record.strata}
    edges = record.edges
    columns: Columns = {}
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
        for name, unit in zip(FIGURES, (x, y, x and y and x * y, x), strict=True):
            for suffix in SUFFIXES.values():
                table[name + suffix].unit = unit
    return table


def _unit(text: str) -> Any:
    """None where astropy does not know it."""
    from astropy.units import Unit

    try:
        return Unit(text) if text else None
    except ValueError:
        return None
