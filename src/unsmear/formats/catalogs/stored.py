"""What every catalog format is turned into."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.formats.catalogs.sources import closing_files, is_streamed
from unsmear.formats.columns import Table
from unsmear.nz.catalog import Catalog
from unsmear.nz.chunk import Chunk

_PROBED = 16  # rows that show a file's faults, and its width, before any pass
_SPREAD, _RUN = 16, 1024  # runs, and the rows of each


class Source(NamedTuple):
    """One column or several side by side, of which row `offset` is the catalog's first."""

    table: Table
    names: Sequence[str]
    offset: int = 0
    numeric: bool = True

    @property
    def size(self) -> int:
        return self.table.shape(self.names[0])[0] - self.offset

    def read(self, rows: slice) -> NDArray[Any]:
        rows = slice(rows.start + self.offset, rows.stop + self.offset)
        if len(self.names) > 1:
            return self.table.matrix(self.names, rows)
        return (self.table.numbers if self.numeric else self.table.values)(self.names[0], rows)

    def spread(self) -> Floats:
        """Runs of rows from all over: the head of a sorted file is no fair sample."""
        if self.size <= _SPREAD * _RUN:
            return self.read(slice(0, self.size))
        starts = np.linspace(0, self.size - _RUN, _SPREAD).astype(int).tolist()
        return np.concatenate([self.read(slice(start, start + _RUN)) for start in starts])


@dataclass(frozen=True)
class Recipe:
    """`build(*arguments)` is the catalog, with each `Source` read; `beside` are its keywords."""

    build: Callable[..., Catalog]
    arguments: Sequence[Any]
    beside: dict[str, Source] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if len(sizes := {one.size for one in self._sources}) > 1:
            table = self._sources[0].table
            raise InputError(
                f"The PDFs' columns in {table.source} differ in length: {sorted(sizes)}."
            )

    @property
    def size(self) -> int:
        return self._sources[0].size

    def catalog(self, beside: dict[str, Source]) -> Catalog:
        """Read now, unless its tables are streamed."""
        return replace(self, beside=beside)._catalog()

    def _catalog(self) -> Catalog:
        if not is_streamed(self._sources[0].table):
            return self._rows(slice(0, self.size))
        return self._rows(slice(0, min(_PROBED, self.size))).continued(self._chunk, self.size)

    @property
    def _sources(self) -> list[Source]:
        return [one for one in self.arguments if isinstance(one, Source)]

    def _rows(self, rows: slice) -> Catalog:
        with closing_files():
            values = [one.read(rows) if isinstance(one, Source) else one for one in self.arguments]
            columns: Any = {name: one.read(rows).ravel() for name, one in self.beside.items()}
        return self.build(*values).described(**columns)

    def _chunk(self, rows: slice) -> Chunk:
        return self._rows(rows).read()


@dataclass
class Stored:
    """One file's PDFs."""

    pdfs: Recipe
    beside: list[Table]  # Tables of the same galaxies, where groups, weights and IDs may be.
    notes: list[str]
