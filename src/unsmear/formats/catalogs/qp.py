"""Ensembles as qp stores them: the tables meta, data and ancil. qp itself is not needed."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.formats.catalogs.sources import open_tables
from unsmear.formats.catalogs.stored import Recipe, Source, Stored
from unsmear.formats.choosing import choose_block
from unsmear.formats.columns import ColumnName, Table
from unsmear.formats.files import reading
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


def parquet_files(path: Path) -> dict[str, Path]:
    """Those of the set that `path` names, if it names one."""
    if (whole := parquet_set(path)) is None:
        return {}
    files = {part: _part(path, whole.name.removesuffix(path.suffix), part) for part in _PARTS}
    return {part: file for part, file in files.items() if part != "ancil" or file.exists()}


def parquet_parts(path: Path, streamed: bool) -> list[Table]:
    files = parquet_files(path).items()
    return [replace(open_tables(file, None, streamed)[0], name=part) for part, file in files]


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

    def field(name: str) -> Floats | Source:
        return meta.numbers(name) if name in meta.columns else Source(data, [data.require(name)])

    pdfs = decode(encoding, field, meta.source)
    notes = [*meta.notes, f"PDFs: a qp ensemble in the encoding {encoding!r}."]
    return Stored(pdfs, [t for key, t in parts.items() if key == (meta.name, "ancil")], notes)


def _place(table: Table) -> tuple[str, str]:
    """The ensemble that a table belongs to, and which part of it the table is."""
    if "SACCPART" in table.header:
        return table.header["SACCNAME"], table.header["SACCPART"]
    group, _, part = table.name.rpartition("/")
    return group, part.lower()


def decode(encoding: str, field: Callable[[str], Floats | Source], source: str) -> Recipe:
    if encoding in _ENCODINGS:
        build, names = _ENCODINGS[encoding]
        return Recipe(build, list(map(field, names)))
    raise InputError(
        f"{source} is in qp's encoding {encoding!r}, which only qp can evaluate. Convert it: "
        "ensemble.convert_to(qp.interp_gen, xvals=...)."
    )


def _from_packed(packed: Floats, peak: Floats, z: Floats, kind: Floats, floor: Floats) -> Catalog:
    density = packed / 255
    if kind.flat[0] == 1:
        density = (density > 0) * 10 ** (floor.flat[0] * (1 - density))
    return Catalog.from_grid(density * peak.reshape(-1, 1), z)


def from_histograms(density: Floats, edges: Floats) -> Catalog:
    return Catalog.from_bins(density * np.diff(edges).astype(density.dtype), edges)


_ENCODINGS: dict[str, tuple[Callable[..., Catalog], list[str]]] = {
    "interp": (Catalog.from_grid, ["yvals", "xvals"]),
    "interp_irregular": (Catalog.from_grid, ["yvals", "xvals"]),
    "packed_interp": (_from_packed, ["ypacked", "ymax", "xvals", "packing_type", "log_floor"]),
    "hist": (from_histograms, ["pdfs", "bins"]),
    "mixmod": (Catalog.from_mixtures, ["means", "stds", "weights"]),
    "norm": (Catalog.from_gaussians, ["loc", "scale"]),
    "quant": (Catalog.from_quantiles, ["locs", "quants"]),
}
