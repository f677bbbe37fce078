"""The lines in many spectra, as users hold them."""

from __future__ import annotations  # or inspect.signature would look for Figure

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from unsmear.base.errors import InputError
from unsmear.batch.outcome import Outcome, Status
from unsmear.batch.tables import Columns, line_columns, maps_of, spectrum_columns
from unsmear.formats.batch.folder import LINES, MAPS, PICTURE, SPECTRA, cell, write_table
from unsmear.formats.batch.maps import write_maps
from unsmear.formats.spectra.grid import Grid
from unsmear.formats.writing import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class BatchResult:
    """The lines in many spectra.

    `spectra` and `lines` are tables: columns by name, ready for pandas or astropy.
    """

    labels: Columns
    outcomes: Sequence[Outcome]
    seed: int
    grid: Grid | None = None

    @cached_property
    def spectra(self) -> Columns:
        """A row for each spectrum, in the order of the input."""
        return spectrum_columns(self.labels, self.outcomes)

    @cached_property
    def lines(self) -> Columns:
        """A row for each required line and each candidate."""
        return line_columns(self.labels, self.outcomes)

    def maps(self) -> Columns:
        """Of a cube: each figure by (y, x), and those of lines by (line, y, x)."""
        return maps_of(self.outcomes, self._cube.shape)

    def plot(self) -> Figure:
        """Of a cube: maps of the count, its probability, and the lines."""
        from unsmear.report.figures.maps import maps

        return maps(self.maps(), self._cube.wcs, *self._units)

    def summary(self) -> dict[str, Any]:
        """The answers as plain values, ready for JSON."""
        statuses = Counter(one.status for one in self.outcomes)
        return {
            "statuses": {status: statuses[status] for status in get_args(Status)},
            "spectra": [
                {name: cell(name, column[k]) for name, column in self.spectra.items()}
                | one.answers()
                for k, one in enumerate(self.outcomes)
            ],
            "seed": self.seed,
        }

    @property
    def file_names(self) -> list[str]:
        """What `out` receives."""
        has_maps = self.grid is not None and self.grid.is_from_fits
        return [SPECTRA, LINES, *[MAPS] * has_maps, *[PICTURE] * (self.grid is not None)]

    def write(self, folder: Path) -> None:
        write_table(self.spectra, folder / SPECTRA)
        write_table(self.lines, folder / LINES)
        if MAPS in self.file_names:
            with replacing(folder / MAPS) as draft:
                write_maps(self.maps(), self._cube, *self._units, draft)
        if PICTURE in self.file_names:
            from unsmear.report.figures.style import offscreen

            with offscreen(), replacing(folder / PICTURE) as draft:
                self.plot().savefig(draft, dpi=150)

    @property
    def _cube(self) -> Grid:
        if self.grid is None:
            raise InputError("Maps need one cube as the input. Use the tables, spectra and lines.")
        return self.grid

    @property
    def _units(self) -> tuple[str, str]:
        return next((one.x_unit, one.y_unit) for one in self.outcomes if one.status == "fitted")

    def __repr__(self) -> str:
        fitted = [one.count for one in self.outcomes if one.count is not None]
        return (
            f"<BatchResult: {len(fitted):,} of {len(self.outcomes):,} spectra fitted, "
            f"{sum(fitted):,} lines required>"
        )
