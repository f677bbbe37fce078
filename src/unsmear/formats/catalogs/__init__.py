"""Photo-z catalogs from files."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from unsmear.base.errors import InputError
from unsmear.formats.catalogs import qp
from unsmear.formats.catalogs.eazy import read_eazy
from unsmear.formats.catalogs.estimates import (
    has_estimates,
    has_quantiles,
    read_estimates,
    read_quantiles,
)
from unsmear.formats.catalogs.gridded import Grid, pdf_candidates, read_gridded
from unsmear.formats.catalogs.side import Join, own_column, own_id_column, unknown_column
from unsmear.formats.catalogs.stored import Stored
from unsmear.formats.columns import ColumnName, Table, choose_block, only
from unsmear.formats.files import FileName
from unsmear.formats.redshifts import read_prior
from unsmear.formats.table import read_tables
from unsmear.nz.catalog import Catalog, Meaning
from unsmear.nz.density import Density

_NUMERIC = {"groups": False, "strata": False, "weights": True, "true_z": True}


def read_catalog(
    source: FileName | Sequence[FileName] | Any,
    *,
    pdfs: Meaning | None = None,
    interim_prior: FileName | Density | ArrayLike | None = None,
    interim_prior_column: ColumnName | None = None,
    groups: str | ArrayLike | None = None,
    weights: str | ArrayLike | None = None,
    strata: str | ArrayLike | None = None,
    ids: str | ArrayLike | None = None,
    true_z: str | ArrayLike | None = None,
    join: FileName | None = None,
    join_ids: str | None = None,
    pdf: str | None = None,
    grid: Grid | None = None,
    samples: str | None = None,
    quantiles: Sequence[str] | None = None,
    levels: Sequence[float] | None = None,
    z: ColumnName | None = None,
    z_err: str | float | None = None,
    z_low: ColumnName | None = None,
    z_high: ColumnName | None = None,
    block: ColumnName | None = None,
    decimal: str | None = None,
) -> Catalog:
    """Read a catalog from one file, from several, or from a `qp.Ensemble`.

    Files may be qp, BPZ or EAZY output, or any table of PDFs, quantiles, or redshifts with errors.
    Columns need naming only where the file leaves a real choice, and the error then lists the
    candidates. The result's `notes` say what was used. Unusable input raises `InputError`.

    Parameters
    ----------
    pdfs, interim_prior
        As for `Catalog`. The prior may also be a file of redshifts, or of a tabulated density.
    interim_prior_column
        The column of that file to use.
    groups, weights, strata, ids, true_z
        As for `Catalog`, or the name of a column in the catalog or in `join`.
    join, join_ids
        A second file of columns, and its ID column if that is named otherwise than the catalog's.
    pdf, grid
        The vector column of PDFs, or the prefix of a run of columns; and their redshifts, as
        (first, last), an array, a column or a file.
    samples
        A vector column of draws from each PDF.
    quantiles, levels
        Columns of quantiles, and their levels between 0 and 1 if the names do not tell.
    z, z_err, z_low, z_high
        A redshift, with its error (a column or a number; 0 for exact redshifts), or with the
        errors or ends of its 68% interval.
    block
        The sheet, HDU, group or ensemble, by name or by position from 0.
    decimal
        "." or ",", for text in which a number such as 1,234 could be read either way.
    """
    layout = _Layout(pdf, grid, samples, quantiles, levels, z, z_err, z_low, z_high, block, decimal)
    sources = source if isinstance(source, list | tuple) else [source]
    parts = [layout.read(one, pdfs) for one in sources]
    whole = parts[0].catalog if len(parts) == 1 else Catalog.concatenate([p.catalog for p in parts])
    notes = list(whole.notes)

    named_ids = ids if isinstance(ids, str) else own_id_column(parts) if ids is None else None
    id_values: Any = ids if named_ids is None else own_column(parts, named_ids, numeric=False)
    stated = {"groups": groups, "weights": weights, "strata": strata, "true_z": true_z}
    second = None
    if join is not None:
        wanted = [name for name in (*stated.values(), join_ids, named_ids) if isinstance(name, str)]
        table = choose_block(
            read_tables(join, decimal), None, *(lambda t, n=n: t.find(n) for n in wanted)
        )
        second = Join(table, len(whole), id_values, join_ids, named_ids)
        notes.append(second.note)

    def column(given: Any, *, numeric: bool) -> Any:
        if not isinstance(given, str):
            return given
        if second is not None and second.table.find(given):
            return second.column(given, numeric=numeric)
        if (values := own_column(parts, given, numeric=numeric)) is None:
            raise unknown_column(given, [*parts[0].beside, *([second.table] if second else [])])
        return values

    if isinstance(interim_prior, str | PathLike):
        interim_prior = read_prior(interim_prior, interim_prior_column)
    if whole.pdfs is not None and interim_prior is not None:
        raise InputError(
            "The file already settles the prior of these PDFs. Leave out the interim prior."
        )
    return Catalog(
        whole.form,
        pdfs=whole.pdfs or pdfs,
        interim_prior=whole.interim_prior or interim_prior,
        ids=column(ids, numeric=False) if id_values is None else id_values,
        notes=notes,
        **{role: column(given, numeric=_NUMERIC[role]) for role, given in stated.items()},
    )


@dataclass(frozen=True)
class _Layout:
    """What the user said about where a file keeps its PDFs."""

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

    def read(self, source: Any, pdfs: Meaning | None) -> Stored:
        if hasattr(source, "build_tables"):
            tables = qp.live_parts(source)
        elif not isinstance(source, str | PathLike):
            raise InputError(f"Give files or a qp.Ensemble, not a {type(source).__name__}.")
        elif (path := Path(source)).suffix.lower() == ".pz":
            return read_eazy(path, pdfs)
        else:
            tables = qp.parquet_parts(path) or read_tables(path, self.decimal)
        if qp.is_ensemble(tables) and self.z is None:
            return qp.read_ensemble(tables, self.block)

        named = self.pdf or self.samples or self.z or next(iter(self.quantiles or ()), None)
        table = choose_block(
            tables,
            self.block,
            lambda table: isinstance(named, str) and table.find(named),
            pdf_candidates,
            has_estimates,
        )
        others = [other for other in tables if other is not table]
        catalog = self._from_table(table, others)
        catalog.notes = (*table.notes, *catalog.notes)
        return Stored(catalog, [table, *others])

    def _from_table(self, table: Table, others: list[Table]) -> Catalog:
        estimate = (self.z, self.z_err, self.z_low, self.z_high)
        asked = {
            "pdf or grid": self.pdf is not None or self.grid is not None,
            "samples": self.samples is not None,
            "quantiles": self.quantiles is not None or self.levels is not None,
            "z and its errors": any(option is not None for option in estimate),
        }
        if sum(asked.values()) > 1:
            ways = " and by ".join(way for way in asked if asked[way])
            raise InputError(f"Describe the PDFs one way, not by {ways}.")
        if asked["quantiles"]:
            return read_quantiles(
                table, self.quantiles or [only([], table, "quantiles")], self.levels
            )
        draws = [n for n in table.named_like("samples") if len(table.shape(n)) == 2]
        if self.samples is not None or (draws and not any(asked.values())):
            name = table.require(self.samples or only(draws, table, "samples"))
            return Catalog.from_samples(table.numbers(name), notes=[f"PDFs: samples in {name!r}."])
        runs = pdf_candidates(table)
        if asked["pdf or grid"] or (
            runs and not any(asked.values()) and not has_quantiles(table, runs)
        ):
            return read_gridded(table, others, self.pdf, self.grid)
        return read_estimates(table.unstacked(), *estimate)
