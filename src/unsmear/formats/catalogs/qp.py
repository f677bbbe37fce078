"""Ensembles as qp stores them: the tables meta, data and ancil. qp itself is not needed."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.formats.catalogs.stored import Stored
from unsmear.formats.columns import ColumnName, Table, choose_block
from unsmear.formats.files import reading
from unsmear.formats.table import read_table
from unsmear.nz.catalog import Catalog

_PARTS = ("meta", "data", "ancil")


def parquet_set(path: Path) -> Path | None:
    """`x.pq`, if `path` is that or one of the files that qp wrote for it: `xmeta.pq` and so on."""
    if path.suffix.lower() not in (".pq", ".parquet", ".parq"):
        return None
    stem = re.sub(f"({'|'.join(_PARTS)})$", "", path.stem) if path.exists() else path.stem
    is_part = stem != path.stem or not path.exists()
    return (
        path.with_name(stem + path.suffix)
        if is_part and _part(path, stem, "meta").exists()
        else None
    )


def parquet_parts(path: Path) -> list[Table]:
    """The tables of the set that `path` names, if it names one."""
    if (whole := parquet_set(path)) is None:
        return []
    stem = whole.name.removesuffix(path.suffix)
    files = {part: _part(path, stem, part) for part in _PARTS}
    return [
        replace(read_table(file), name=part)
        for part, file in files.items()
        if part != "ancil" or file.exists()
    ]


def _part(path: Path, stem: str, part: str) -> Path:
    return path.with_name(stem + part + path.suffix)


def live_parts(ensemble: Any) -> list[Table]:
    with reading("The qp ensemble"):
        parts = ensemble.build_tables()
    return [
        Table("The qp ensemble", {key: np.atleast_1d(v) for key, v in columns.items()}, part)
        for part, columns in parts.items()
    ]


def is_ensemble(tables: list[Table]) -> bool:
    return any("pdf_name" in table.columns for table in tables)


def read_ensemble(tables: list[Table], block: ColumnName | None) -> Stored:
    """A file may hold several ensembles, each in its own HDF5 group."""
    parts = {_place(table): table for table in tables}
    ensembles = [
        Table(table.source, table.columns, group)
        for (group, _), table in parts.items()
        if "pdf_name" in table.columns
    ]
    meta = choose_block(ensembles, block)
    if (data := parts.get((meta.name, "data"))) is None:
        raise InputError(f"{meta.source} has qp's meta table but not its data table.")
    encoding = str(meta["pdf_name"].flat[0])
    catalog = decode(
        encoding, lambda name: (meta if name in meta.columns else data).numbers(name), meta.source
    )
    notes = [*meta.notes, f"PDFs: a qp ensemble in the encoding {encoding!r}."]
    return Stored(catalog, [t for key, t in parts.items() if key == (meta.name, "ancil")], notes)


def _place(table: Table) -> tuple[str, str]:
    """The ensemble that a table belongs to, and which part of it the table is."""
    if "SACCPART" in table.header:
        return table.header["SACCNAME"], table.header["SACCPART"]
    group, _, part = table.name.rpartition("/")
    return group, part.lower()


def decode(encoding: str, field: Callable[[str], Floats], source: str) -> Catalog:
    match encoding:
        case "interp" | "interp_irregular":
            return Catalog.from_grid(field("yvals"), field("xvals"))
        case "packed_interp":
            density = field("ypacked") / 255
            if field("packing_type").flat[0] == 1:
                density = (density > 0) * 10 ** (field("log_floor").flat[0] * (1 - density))
            return Catalog.from_grid(density * field("ymax").reshape(-1, 1), field("xvals"))
        case "hist":
            return Catalog.from_bins(field("pdfs") * np.diff(field("bins")), field("bins"))
        case "mixmod":
            return Catalog.from_mixtures(field("means"), field("stds"), field("weights"))
        case "norm":
            return Catalog.from_gaussians(field("loc"), field("scale"))
        case "quant":
            return Catalog.from_quantiles(field("locs"), field("quants"))
    raise InputError(
        f"{source} is in qp's encoding {encoding!r}, which only qp can evaluate. Convert it: "
        "ensemble.convert_to(qp.interp_gen, xvals=...)."
    )
