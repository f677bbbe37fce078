"""Photo-z catalogs from files."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from unsmear.formats.catalogs.gridded import Grid
from unsmear.formats.catalogs.layout import Layout
from unsmear.formats.catalogs.qp import parquet_set
from unsmear.formats.catalogs.side import SideColumns
from unsmear.formats.columns import ColumnName
from unsmear.formats.files import FileName
from unsmear.formats.redshifts import read_prior
from unsmear.formats.table import read_tables
from unsmear.nz.catalog import Catalog, Meaning
from unsmear.nz.density import Density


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
    layout = Layout(pdf, grid, samples, quantiles, levels, z, z_err, z_low, z_high, block, decimal)
    parts = [layout.read(one, pdfs) for one in _each_once(source)]
    whole = parts[0].catalog if len(parts) == 1 else Catalog.concatenate([p.catalog for p in parts])
    if isinstance(interim_prior, str | PathLike):
        interim_prior = read_prior(interim_prior, interim_prior_column)

    columns = SideColumns(parts, ids)
    if join is not None:
        columns.join(read_tables(join, decimal), join_ids, [groups, weights, strata, true_z])
    return Catalog(
        whole.form,
        pdfs=whole.pdfs or pdfs,
        interim_prior=whole.interim_prior if interim_prior is None else interim_prior,
        groups=columns.get(groups),
        weights=columns.get(weights, numeric=True),
        strata=columns.get(strata),
        ids=columns.get(ids) if columns.ids is None else columns.ids,
        true_z=columns.get(true_z, numeric=True),
        notes=[*dict.fromkeys(note for part in parts for note in part.notes), *columns.notes],
    )


def _each_once(source: Any) -> list[Any]:
    """A pattern such as *.pq names each of qp's Parquet ensembles three times."""
    sources: dict[object, Any] = {}
    for number, one in enumerate(source if isinstance(source, list | tuple) else [source]):
        is_path = isinstance(one, str | PathLike)
        sources.setdefault((parquet_set(Path(one)) if is_path else None) or number, one)
    return list(sources.values())
