"""Finding the PDFs in one file."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from unsmear.base.errors import InputError
from unsmear.formats.catalogs import qp
from unsmear.formats.catalogs.eazy import read_eazy
from unsmear.formats.catalogs.estimates import has_estimates, read_estimates
from unsmear.formats.catalogs.gridded import Grid, pdf_candidates, read_gridded
from unsmear.formats.catalogs.quantiles import read_quantiles
from unsmear.formats.catalogs.sources import open_tables
from unsmear.formats.catalogs.stored import Recipe, Source, Stored
from unsmear.formats.choosing import choose_block, only, undecided
from unsmear.formats.columns import ColumnName, Table
from unsmear.nz.catalog import Catalog, Meaning


@dataclass(frozen=True)
class Layout:
    """What the user said about where a file keeps its PDFs; `read_catalog` describes each field."""

    pdf: str | None
    grid: Grid | None
    samples: str | None
    quantiles: Sequence[str] | None
    levels: Sequence[float] | None
    z: ColumnName | None
    z_err: str | float | None
    z_low: ColumnName | None
    z_high: ColumnName | None
    block: ColumnName | None
    decimal: str | None

    def read(self, source: Any, pdfs: Meaning | None, streamed: bool) -> Stored:
        way = self._stated_way()
        if hasattr(source, "build_tables"):
            tables = qp.live_parts(source)
        elif not isinstance(source, str | PathLike):
            raise InputError(f"Give files or a qp.Ensemble, not a {type(source).__name__}.")
        elif (path := Path(source)).suffix.lower() == ".pz":
            return read_eazy(path, pdfs)
        else:
            tables = qp.parquet_parts(path, streamed) or open_tables(path, self.decimal, streamed)
        if way is None and qp.is_ensemble(tables):
            return qp.read_ensemble(tables, self.block)

        named = self.pdf or self.samples or self.z or next(iter(self.quantiles or ()), None)
        table = choose_block(
            tables,
            self.block,
            lambda table: isinstance(named, str) and table.find(named),
            lambda table: pdf_candidates(table) or _sample_vectors(table),
            has_estimates,
        )
        stored = self._read_table(way, table, [other for other in tables if other is not table])
        stored.notes[:0] = table.notes
        return stored

    def _stated_way(self) -> str | None:
        ways = {
            "pdf": (self.pdf, self.grid),
            "samples": (self.samples,),
            "quantiles": (self.quantiles, self.levels),
            "z": (self.z, self.z_err, self.z_low, self.z_high),
        }
        stated = [way for way, options in ways.items() if any(o is not None for o in options)]
        if len(stated) > 1:
            raise InputError(f"Describe the PDFs one way, not by {' and by '.join(stated)}.")
        return stated[0] if stated else None

    def _read_table(self, way: str | None, table: Table, others: list[Table]) -> Stored:
        """Left to itself, this takes the fullest description that the table has."""
        way = way or (
            "pdf" if pdf_candidates(table) else "samples" if _sample_vectors(table) else "z"
        )
        if way == "pdf":
            return read_gridded(table, others, self.pdf, self.grid)
        if way == "samples":
            name = table.require(self.samples or only(_sample_vectors(table), table, "samples"))
            pdfs, note = (
                Recipe(Catalog.from_samples, [Source(table, [name])]),
                f"samples in {name!r}",
            )
        elif way == "z":
            table = table.unstacked()
            pdfs, note = read_estimates(table, self.z, self.z_err, self.z_low, self.z_high)
        elif self.quantiles:
            pdfs, note = read_quantiles(table, self.quantiles, self.levels)
        else:
            raise undecided([], table, "quantiles")
        return Stored(pdfs, [table, *others], [f"PDFs: {note}."])


def _sample_vectors(table: Table) -> list[str]:
    return [name for name in table.named_like("samples") if len(table.shape(name)) == 2]
