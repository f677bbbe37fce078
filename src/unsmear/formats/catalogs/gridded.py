"""Tables that hold each PDF on a grid of redshifts: as a vector, or as a run of columns."""

import re
from collections import defaultdict
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.formats.catalogs.qp import decode, from_histograms
from unsmear.formats.catalogs.quantiles import quantile_sets
from unsmear.formats.catalogs.stored import Recipe, Source, Stored
from unsmear.formats.choosing import only
from unsmear.formats.columns import Table, Within
from unsmear.formats.files import FileName
from unsmear.formats.names import means, simplify
from unsmear.formats.redshifts import read_redshifts
from unsmear.nz.catalog import Catalog
from unsmear.nz.validate import numbers

type Grid = FileName | ArrayLike
_Nodes = Floats | Source  # shared, or a row for each galaxy

_HEAD = slice(0, 1000)
_LEAST_NODES = 10
_NUMBERED = re.compile(r"(.*?)(\d+(?:[.,]\d+)?(?:e[-+]\d+)?)[)\]]?")
_BPZ_GRID = re.compile(r"z\s*=\s*arange\(([^,]+),([^,]+),([^,)]+)\)")
# Fields by which qp's encodings are known inside a nested column, as in Rubin's HATS catalogs.
_NESTED = {"yvals": "interp", "means": "mixmod", "loc": "norm"}
# What the readers call values that the file leaves unnamed.
_UNNAMED = ("col", "data", "values")


def pdf_candidates(table: Table) -> list[str]:
    """The nested columns, vectors and prefixes of runs whose names suggest PDFs."""
    parts = (name.rpartition(".") for name in table.columns)
    nested = [outer for outer, _, inner in parts if outer and inner in _NESTED]
    vectors = [n for n in table.numeric() if table.shape(n)[1:] >= (_LEAST_NODES,) and "." not in n]
    runs = {prefix: run for prefix, run in _runs(table).items() if len(run) >= _LEAST_NODES}
    quantiles = (
        {n for levels in quantile_sets(table).values() for n in levels.values()} if runs else set()
    )
    prefixes = [p for p, run in runs.items() if quantiles.isdisjoint(run)]
    return [
        *nested,
        *(name for name in vectors if means("pdf", name) or name in ("p", *_UNNAMED)),
        *(p for p in prefixes if means("pdf", p) or simplify(p) in ("", "p", "z", *_UNNAMED)),
    ]


def read_gridded(
    table: Table, others: Sequence[Table], pdf: str | None, grid: Grid | None
) -> Stored:
    name = only(pdf_candidates(table), table, "pdf") if pdf is None else pdf
    beside = [table, *others]
    for inner, encoding in _NESTED.items():
        if f"{name}.{inner}" in table.columns:
            pdfs = decode(
                encoding,
                lambda field: Source(table, [table.require(f"{name}.{field}")]),
                table.source,
            )
            return Stored(pdfs, beside, [f"PDFs: the nested column {name!r}."])

    values, run, label = _values(table, name)
    head, skipped, ids = values.read(_HEAD), 0, None
    if simplify(name) in _UNNAMED and _are_ids(head[:, 0]):
        head, skipped = head[:, 1:], 1
        ids = (
            table.columns[values.names[0]]
            if run
            else Within(table.columns[values.names[0]], place=0)
        )
        label += " (the first holds IDs)"
    size = head.shape[1]
    found = (
        _stated_grid(grid, beside, size) if grid is not None else _own_grid(beside, name, run, size)
    )
    if found is None and head[0, 0] >= 0 and (np.diff(head[0]) > 0).all():
        found, head, values, beside = (
            (head[0], "the first row"),
            head[1:],
            values._replace(offset=1),
            [],
        )
        labels = [n for n in table.columns if n not in table.numeric()]
        ids = table.columns[labels[0]] if labels else ids
        ids = None if ids is None else Within(ids, offset=1)
    if found is None:
        raise InputError(
            f"{table.source} does not say at which redshifts its {size} PDF values lie. Give "
            "--grid: the first and last redshift, a column, or a file."
        )
    z, origin = found
    if ids is not None:
        beside = [Table(table.source, {"id": ids}), *beside]
    nodes = _head(z)
    note = (
        f"PDFs: {label}, at redshifts from {np.nanmin(nodes):g} to {np.nanmax(nodes):g} ({origin})."
    )
    # Some codes store densities and some the mass near each node; only masses sum to 1.
    sums = head.sum(axis=1)
    are_masses = 2 * np.isclose(sums, 1, atol=0.005).sum() > np.count_nonzero(sums > 0)
    return Stored(Recipe(_on_grid, [values, z, skipped, are_masses]), beside, [note])


def _runs(table: Table) -> dict[str, dict[str, float]]:
    """Columns whose names differ only in a final number, by prefix, each with its number."""
    runs: dict[str, dict[str, float]] = defaultdict(dict)
    for name in table.numeric():
        if (match := _NUMBERED.fullmatch(name)) and len(table.shape(name)) == 1:
            runs[match[1]][name] = float(match[2].replace(",", "."))
    return {
        prefix: dict(sorted(run.items(), key=lambda item: item[1])) for prefix, run in runs.items()
    }


def _values(table: Table, name: str) -> tuple[Source, dict[str, float], str]:
    """The PDFs, the run of columns that they came from if any, and how to call them."""
    for prefix, run in _runs(table).items():
        if simplify(prefix) == simplify(name) and len(run) > 1:
            first, *_, last = run
            return Source(table, list(run)), run, f"columns {first!r} to {last!r}"
    if len(table.shape(name := table.require(name))) != 2:
        raise InputError(f"In {table.source}, {name!r} does not hold a vector for each galaxy.")
    return Source(table, [name]), {}, f"column {name!r}"


def _are_ids(values: Floats) -> bool:
    """Whether a first column is whole numbers that are not a PDF's zeros."""
    values = values[1:] if values.size > 1 else values  # The first row may be the grid.
    return bool((values == values.round()).all() and np.count_nonzero(values) > values.size / 2)


def _on_grid(values: Floats, z: Floats, skipped: int, are_masses: bool) -> Catalog:
    values = values[:, skipped:]
    if z.shape[-1] == values.shape[1] + 1:
        return Catalog.from_bins(values, z) if are_masses else from_histograms(values, z)
    if are_masses and z.shape[-1] == values.shape[1]:
        with np.errstate(all="ignore"):  # Nodes out of order are found later, and named.
            values = values / np.gradient(z, axis=-1).astype(values.dtype)
    return Catalog.from_grid(values, z)


def _nodes(table: Table, name: str) -> _Nodes:
    shape = table.shape(name)
    is_shared = len(shape) != 2 or 1 in shape
    return np.squeeze(table.numbers(name)) if is_shared else Source(table, [name])


def _head(nodes: _Nodes) -> Floats:
    return nodes.read(_HEAD) if isinstance(nodes, Source) else nodes


def _stated_grid(grid: Grid, tables: Sequence[Table], size: int) -> tuple[_Nodes, str]:
    if not isinstance(grid, str | PathLike):
        z = np.atleast_1d(numbers(grid, "grid"))
        return (np.linspace(z[0], z[1], size) if z.shape == (2,) else z), "as given"
    for table in tables:
        if name := table.find(str(grid)):
            return _nodes(table, name), f"column {name!r}"
    if not Path(grid).exists():
        raise InputError(f"The grid {grid} is neither a file nor a column of {tables[0].source}.")
    return read_redshifts(grid), str(grid)


def _own_grid(
    tables: Sequence[Table], pdf: str, run: dict[str, float], size: int
) -> tuple[_Nodes, str] | None:
    header = {simplify(key): value for key, value in tables[0].header.items()}
    if any(number % 1 for number in run.values()):
        return np.array(list(run.values())), "from the column names"
    if bpz := _BPZ_GRID.search(str(header.get("comments", ""))):
        start, stop, step = map(float, bpz.groups())
        if step <= 0 or size not in (round(steps := (stop - start) / step), np.ceil(steps)):
            raise InputError(
                f"{tables[0].source} has {size} values a row, which does not fit its {bpz[0]}."
            )
        return start + step * np.arange(size), "from the header"
    for table in tables:
        fitting = [n for n in table.named_like("grid") if table.shape(n)[-1] in (size, size + 1)]
        grids = {n: z for n in fitting if (np.diff(_head(z := _nodes(table, n))) > 0).all()}
        if grids:
            name = only(list(grids), table, "grid")
            return grids[name], f"column {name!r}"
    if "zmin" in header and "zmax" in header:
        low, high = float(header["zmin"]), float(header["zmax"])
        spacing = next((header[key] for key in ("deltaz", "zstep", "dz") if header.get(key)), None)
        count = size if spacing is None else round((high - low) / float(spacing)) + 1
        if count in (size, size + 1):
            return np.linspace(low, high, count), "from the header"
    if pdf.upper() == "PHZ_PDF" and size == 601:
        return np.linspace(0, 6, size), "Euclid's grid"
    return None
