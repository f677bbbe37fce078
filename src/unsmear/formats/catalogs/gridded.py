"""Tables that hold each PDF on a grid of redshifts: as a vector, or as a run of columns."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.formats.catalogs.estimates import has_estimates
from unsmear.formats.catalogs.qp import decode
from unsmear.formats.columns import Table, only
from unsmear.formats.files import FileName
from unsmear.formats.names import means, simplify
from unsmear.formats.redshifts import read_redshifts
from unsmear.nz.catalog import Catalog

Grid = FileName | ArrayLike

_LEAST_NODES = 10
_NUMBERED = re.compile(r"(.*?)(\d+(?:[.,]\d+)?(?:e[-+]\d+)?)[)\]]?")
_BPZ_GRID = re.compile(r"z\s*=\s*arange\(([^,]+),([^,]+),([^,]+)\)")
# Fields by which qp's encodings are known inside a nested column, as in Rubin's HATS catalogs.
_NESTED = {"yvals": "interp", "means": "mixmod", "loc": "norm"}


def numbered_runs(table: Table) -> dict[str, dict[str, float]]:
    """Columns whose names differ only in a final number, by prefix, each with its number."""
    runs: dict[str, dict[str, float]] = defaultdict(dict)
    for name in table.numeric():
        if (match := _NUMBERED.fullmatch(name)) and len(table.shape(name)) == 1:
            runs[match[1]][name] = float(match[2].replace(",", "."))
    return runs


def pdf_candidates(table: Table) -> list[str]:
    """The vectors, nested columns and prefixes of runs that may be PDFs."""
    nested = [
        outer
        for name in table.columns
        for outer, _, inner in [name.rpartition(".")]
        if outer and inner in _NESTED
    ]
    vectors = [
        n for n in table.numeric() if len(shape := table.shape(n)) == 2 and shape[1] >= _LEAST_NODES
    ]
    vectors = [name for name in vectors if not means("grid", name)]
    runs = [prefix for prefix, run in numbered_runs(table).items() if len(run) >= _LEAST_NODES]
    found = vectors + runs
    named = [
        name
        for name in found
        if means("pdf", name) or simplify(name) in ("", "p", "z", "col", "values")
    ]
    return nested or named or ([] if has_estimates(table) else found)


def read_gridded(
    table: Table, others: Sequence[Table], pdf: str | None, grid: Grid | None
) -> Catalog:
    name = only(pdf_candidates(table), table, "pdf") if pdf is None else pdf
    for inner, encoding in _NESTED.items():
        if f"{name}.{inner}" in table.columns:
            catalog = decode(encoding, lambda field: table.numbers(f"{name}.{field}"), table.source)
            catalog.notes = (f"PDFs: the nested column {name!r}.",)
            return catalog

    run = next(
        (
            r
            for p, r in numbered_runs(table).items()
            if simplify(p) == simplify(name) and len(r) > 1
        ),
        {},
    )
    if run:
        columns = list(run)
        # BPZ names no columns: the first is the ID.
        if _BPZ_GRID.search(table.header.get("COMMENTS", "")) and columns[0] == "col0":
            table.roles["id"] = columns.pop(0)
        values, label = table.matrix(columns), f"columns {columns[0]!r} to {columns[-1]!r}"
    else:
        name = table.require(name)
        values, label = table.numbers(name), f"column {name!r}"
        if values.ndim != 2:
            raise InputError(f"In {table.source}, {name!r} does not hold a vector for each galaxy.")

    size = values.shape[1]
    z, origin = (
        _stated_grid(grid, [table, *others], size)
        if grid is not None
        else _own_grid([table, *others], name, run, size)
    )
    notes = [
        f"PDFs: {label}, on {z.shape[-1]} redshifts from {z.min():g} to {z.max():g} ({origin})."
    ]
    # Some codes store densities and some the mass near each node; only masses sum to 1.
    are_masses = bool(np.isclose(np.nanmedian(values[:1000].sum(axis=1)), 1, atol=0.005))
    if z.shape[-1] == size + 1:
        return Catalog.from_bins(values if are_masses else values * np.diff(z), z, notes=notes)
    if are_masses and z.shape[-1] == size and (np.diff(z) > 0).all():
        values = values / np.gradient(z, axis=-1)
    return Catalog.from_grid(values, z, notes=notes)


def _stated_grid(grid: Grid, tables: Sequence[Table], size: int) -> tuple[Floats, str]:
    if isinstance(grid, str | Path):
        for table in tables:
            if name := table.find(str(grid)):
                return np.squeeze(table.numbers(name)), f"column {name!r}"
        if not Path(grid).exists():
            raise InputError(
                f"The grid {str(grid)!r} is neither a file nor a column of {tables[0].source}."
            )
        return read_redshifts(grid), str(grid)
    z = np.asarray(grid, dtype=np.float64)
    return (np.linspace(z[0], z[1], size) if z.shape == (2,) else z), "as given"


def _own_grid(
    tables: Sequence[Table], pdf: str, run: dict[str, float], size: int
) -> tuple[Floats, str]:
    table, header = tables[0], {simplify(key): value for key, value in tables[0].header.items()}
    if any(number % 1 for number in run.values()):
        return np.array(list(run.values())), "from the column names"
    if bpz := _BPZ_GRID.search(str(header.get("comments", ""))):
        start, stop, step = map(float, bpz.groups())
        if abs((stop - start) / step - size) > 1.5:
            raise InputError(
                f"{table.source} has {size} values a row, which does not fit its {bpz[0]}."
            )
        return start + step * np.arange(size), "from the header"
    for other in tables:
        fitting = [
            n
            for n in other.named_like("grid")
            if n != pdf and other.shape(n)[-1] in (size, size + 1)
        ]
        grids = {n: z for n in fitting if (np.diff(z := np.squeeze(other.numbers(n))) > 0).all()}
        if grids:
            name = only(list(grids), other, "grid")
            return grids[name], f"column {name!r}"
    if "zmin" in header and "zmax" in header:
        low, high = float(header["zmin"]), float(header["zmax"])
        step = float(
            header.get("deltaz")
            or header.get("zstep")
            or header.get("dz")
            or (high - low) / (size - 1)
        )
        if (count := round((high - low) / step) + 1) in (size, size + 1):
            return np.linspace(low, high, count), "from the header"
    if pdf.upper() == "PHZ_PDF" and size == 601:
        return np.linspace(0, 6, size), "Euclid's grid"
    raise InputError(
        f"{table.source} does not say at which redshifts its {size} PDF values lie. Give --grid: "
        "the first and last redshift, a column, or a file."
    )
