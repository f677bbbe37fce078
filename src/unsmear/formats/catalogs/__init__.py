"""Photo-z catalogs from files."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from unsmear.base.errors import InputError
from unsmear.formats.catalogs.gridded import Grid
from unsmear.formats.catalogs.layout import Layout
from unsmear.formats.catalogs.qp import parquet_files, parquet_set
from unsmear.formats.catalogs.side import SideColumns
from unsmear.formats.catalogs.sources import closing_files, open_tables
from unsmear.formats.columns import ColumnName
from unsmear.formats.files import FileName, matching_files
from unsmear.formats.redshifts import read_prior
from unsmear.nz.catalog import Catalog, Meaning
from unsmear.nz.density import Density

_MOST_HELD_BYTES = 16_000_000  # on disk; compressed PDFs can be twenty times that in memory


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
    """Read a catalog from one file, from several, from a pattern, or from a `qp.Ensemble`.

    Files may be qp, BPZ or EAZY output, or any table of PDFs, quantiles, or redshifts with errors.
    Columns need naming only where the file leaves a real choice, and the error then lists the
    candidates. The result's `notes` say what was used. Unusable input raises `InputError`.
    Large HDF5, Parquet and FITS files stay on disk, and each pass reads them a chunk at a time.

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
    sources = _each_once(source)
    streamed = sum(map(_bytes_on_disk, sources)) > _MOST_HELD_BYTES
    layout = Layout(pdf, grid, samples, quantiles, levels, z, z_err, z_low, z_high, block, decimal)
    if isinstance(interim_prior, str | PathLike):
        interim_prior = read_prior(interim_prior, interim_prior_column)
    wanted = {"groups": groups, "weights": weights, "strata": strata, "ids": ids, "true_z": true_z}
    with closing_files():
        parts = [layout.read(one, pdfs, streamed) for one in sources]
        columns = SideColumns(parts, wanted)
        if join is not None:
            columns.join(open_tables(Path(join), decimal, streamed), join_ids)
        beside, arrays = columns.located()
        whole = Catalog.concatenate(
            [part.pdfs.catalog(own) for part, own in zip(parts, beside, strict=True)]
        )
    notes = [*dict.fromkeys(note for part in parts for note in part.notes), *columns.notes]
    arrays |= {"pdfs": whole.pdfs or pdfs, "interim_prior": interim_prior, "notes": notes}
    return whole.described(**arrays)


def _each_once(source: Any) -> list[Any]:
    """A pattern such as *.pq names each of qp's Parquet ensembles three times."""
    sources: dict[object, Any] = {}
    for given in source if isinstance(source, list | tuple) else [source]:
        if not isinstance(given, str | PathLike):
            sources[len(sources)] = given
            continue
        for path in matching_files(Path(given)):
            whole = parquet_set(path)
            sources.setdefault(whole or len(sources), whole or path)
    if not sources:
        raise InputError("The list of files is empty.")
    return list(sources.values())


def _bytes_on_disk(source: object) -> int:
    if not isinstance(source, Path):
        return 0
    files = parquet_files(source).values() or [source]
    return sum(file.stat().st_size for file in files if file.is_file())
