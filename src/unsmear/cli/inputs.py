"""The options that say how to read a file, shared by every command that reads one."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from cyclopts import Parameter

from unsmear.base.errors import InputError, SeveralSpectra
from unsmear.cli.kinds import Flag, Numbers, Words

if TYPE_CHECKING:
    from unsmear.formats.spectra.many import Spectra
    from unsmear.lines.spectrum import Spectrum
    from unsmear.nz.catalog import Catalog


@Parameter(group="Reading the file")
@dataclass(kw_only=True)
class SpectrumInput:
    range: tuple[float, float] | None = None
    """The lowest and highest x to use."""
    x: str | None = None
    """The column of x, by name or by position from 0."""
    y: str | None = None
    """The column of y, by name or by position from 0; with --each column, a pattern."""
    sigma: str | None = None
    """The errors: a column, one number, or "none" to ignore the file's."""
    ivar: str | None = None
    """The errors as inverse variance: a column or one number."""
    variance: str | None = None
    """The errors as variance: a column or one number."""
    block: str | None = None
    """The sheet, HDU, group or scan, by name or by position from 0."""
    row: int | None = None
    """One spectrum of a table or image that holds several, from 0."""
    pixel: tuple[int, int] | None = None
    """One spectrum of a cube: its x and y, from 0."""
    each: Literal["column", "row", "block"] | None = None
    """Fit every column, row or block of a table as a spectrum of its own."""
    ids: str | None = None
    """The column that names each spectrum. Rows of single points that share an ID are one."""
    pool: Flag = False
    """Take all rows as scans of one spectrum, though a column tells several apart."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where 1,234 could be read either way."""

    def read(self, *paths: Path) -> Spectrum | Spectra:
        """One spectrum, if that is all there is."""
        from unsmear.formats.spectra import read_spectrum

        options = asdict(self)
        window, each, ids = map(options.pop, ("range", "each", "ids"))
        if len(paths) == 1 and not (each or ids):
            with suppress(SeveralSpectra):
                spectrum = read_spectrum(paths[0], **options)
                return spectrum if window is None else spectrum.between(*window)
        from unsmear.formats.spectra.many import read_spectra

        return read_spectra(paths, **asdict(self))


@Parameter(group="Reading the catalog")
@dataclass(kw_only=True)
class CatalogInput:
    pdfs: Literal["likelihood", "posterior"] | None = None
    """What the PDFs are. Files do not record it."""
    interim_prior: Path | None = None
    """The prior inside posterior PDFs: a file of redshifts, or a table of z and density."""
    interim_prior_column: str | None = None
    """The column of that file to use."""
    groups: Words = None
    """Tomographic bins: a column, or the edges of cuts on the photo-z."""
    weights: str | None = None
    """The column of weights."""
    strata: str | None = None
    """A column of labels, such as type or field, each of which gets its own n(z)."""
    ids: str | None = None
    """The column of IDs."""
    true_z: str | None = None
    """The column of true redshifts."""
    join: Path | None = None
    """A second file of columns, joined on ID where there is one."""
    join_ids: str | None = None
    """That file's ID column."""
    pdf: str | None = None
    """The vector column of PDFs, or the prefix of a run of columns."""
    grid: Words = None
    """The PDFs' redshifts: the first and last, a column, or a file."""
    samples: str | None = None
    """A vector column of draws from each PDF."""
    quantiles: Words = None
    """The columns of quantiles."""
    levels: Numbers = None
    """Their levels, between 0 and 1."""
    z: str | None = None
    """The column of redshift estimates."""
    z_err: str | None = None
    """Their errors: a column, or one number (0 for exact redshifts)."""
    z_low: str | None = None
    """The column of lower errors, or of the lower ends of 68% intervals."""
    z_high: str | None = None
    """The column of upper errors, or of the upper ends of 68% intervals."""
    block: str | None = None
    """The sheet, HDU, group or ensemble, by name or by position from 0."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where 1,234 could be read either way."""

    def read(self, paths: Path | Sequence[Path], **overrides: Any) -> Catalog:
        from unsmear.formats.catalogs import read_catalog

        words: dict[str, Any] = {
            "groups": _name_or_numbers("groups", self.groups),
            "grid": _name_or_numbers("grid", self.grid),
        }
        return read_catalog(paths, **(asdict(self) | words | overrides))


def _name_or_numbers(option: str, words: list[str] | None) -> str | list[float] | None:
    if not words or len(words) == 1:
        return words[0] if words else None
    try:
        return [float(word) for word in words]
    except ValueError:
        raise InputError(
            f"--{option} takes one name or several numbers, not {' '.join(words)}."
        ) from None
