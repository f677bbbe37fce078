"""What every result can do."""

from __future__ import annotations  # or inspect.signature would look for Figure

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unsmear.base.errors import InputError
from unsmear.formats.files import FileName
from unsmear.formats.results.provenance import Call

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from unsmear.formats.results.record import LineRecord, NzRecord
    from unsmear.report.figures.style import Where

_FIGURES = {
    "lines": ("spectrum", "counts", "positions", "corner"),
    "nz": ("nz", "groups", "correlations", "gallery", "pit", "traces"),
}


class Result:
    """What can be done with any result, fresh or loaded."""

    @property
    def record(self) -> LineRecord | NzRecord:
        """The plain arrays and JSON that result.nc holds."""
        raise NotImplementedError

    def plot(self, figure: str | None = None, /, ax: Where = None, **options: Any) -> Figure:
        """Draw the main figure, or the one of that name in `unsmear.figures`.

        Lines have spectrum, counts, positions and corner. Redshift distributions have nz, groups,
        correlations, gallery, pit and traces.
        """
        from unsmear.report import figures

        names = _FIGURES[self.record.kind]
        if figure is not None and figure not in names:
            raise InputError(f"Choose a figure from {', '.join(names)}, not {figure!r}.")
        drawn: Figure = getattr(figures, figure or names[0])(self.record, ax, **options)
        return drawn

    def save(self, path: FileName) -> None:
        """Write a netCDF file for `unsmear.load` and ArviZ. It replaces only another result."""
        from unsmear.formats.results.netcdf import write_record

        write_record(self.record, Path(path).expanduser())

    def report(self, path: FileName) -> None:
        """Write one self-contained HTML page."""
        from unsmear.report.page import write_page

        write_page(self.record, Path(path).expanduser())

    def export(
        self, path: FileName, *, to: str, draws: int | None = None, overwrite: bool = False
    ) -> None:
        """Write a table (csv, ecsv, fits), or n(z) for qp, sacc, cosmosis or hyperrank.

        `to="covariance"` gives that of the groups' shifts and stretches. `draws` is how many to
        write, in the formats that hold them.
        """
        from unsmear.formats.exports import export

        export(self.record, Path(path).expanduser(), to, draws, overwrite)

    def _repr_html_(self) -> str:
        from unsmear.report.page import notebook_html

        return notebook_html(self.record)


def returning[R: Result, **P](result: type[R], engine: Callable[P, Any]) -> Callable[P, R]:
    """`engine`, with its fit made a `result` that remembers the call."""

    @wraps(engine)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        fit = engine(*args, **kwargs)
        values = {field.name: getattr(fit, field.name) for field in fields(fit)}
        return result(**values | {"call": Call.of(engine, *args, **kwargs)})

    run.__module__ = result.__module__  # where pickle, and so multiprocessing, will look for it
    return run
