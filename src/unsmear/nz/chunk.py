"""Some rows of a catalog, in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Bools, Floats, Ints
from unsmear.nz.density import Density
from unsmear.nz.forms import Form, Rows, join_forms
from unsmear.nz.labels import label_text


@dataclass(frozen=True)
class Chunk:
    """PDFs and the columns beside them, as `Catalog` describes. `rows` count from its first."""

    form: Form
    rows: Ints
    interim_prior: Density | None = None
    groups: NDArray[Any] | None = None
    weights: NDArray[Any] | None = None
    strata: NDArray[Any] | None = None
    ids: NDArray[Any] | None = None
    true_z: NDArray[Any] | None = None

    def __len__(self) -> int:
        return self.rows.size

    @property
    def shares(self) -> Floats:
        """The weights, or ones."""
        return np.ones(len(self)) if self.weights is None else self.weights.astype(np.float64)

    @property
    def names(self) -> NDArray[Any]:
        return self.rows if self.ids is None else self.ids

    def take(self, rows: Rows) -> Self:
        return replace(self, **taken(vars(self), rows))

    def where(self, wanted: Bools) -> Self:
        return self if wanted.all() else self.take(np.flatnonzero(wanted))

    def of_stratum(self, slot: int) -> Self:
        return self.where(np.asarray(self.strata == slot))

    def split(self, size: int) -> Iterator[Self]:
        """The same pieces for any number of threads, so that sums round in the same way."""
        return (self.take(slice(start, start + size)) for start in range(0, len(self), size))

    def lots(self) -> Floats:
        """A random number from 0 to 1 for each row, which its place alone decides (SplitMix64)."""
        mixed = (self.rows.astype(np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
            mixed = (mixed ^ (mixed >> shift)) * np.uint64(factor)
        return np.asarray((mixed >> 11).astype(np.int64) / 2.0**53)

    def random(self, size: int) -> Self:
        """The rows of the lowest lots. Catalogs are often sorted, so a head is no fair sample."""
        if len(self) <= size:
            return self
        return self.take(np.sort(np.argpartition(self.lots(), size)[:size]))

    @classmethod
    def concatenate(cls, chunks: Sequence[Self]) -> Self:
        if len(chunks) == 1:
            return chunks[0]
        fields: dict[str, Any] = {}
        for name, first in vars(chunks[0]).items():
            parts = [getattr(chunk, name) for chunk in chunks]
            if isinstance(first, Form):
                fields[name] = join_forms(parts)
            elif isinstance(first, Density):
                fields[name] = Density.concatenate(parts, list(map(len, chunks)))
            elif first is not None:
                fields[name] = _joined(parts)
        return cls(**fields)


def taken(fields: dict[str, Any], rows: Rows) -> dict[str, Any]:
    """Those rows of each of a chunk's fields."""
    return {
        name: values.take(rows) if isinstance(values, Form | Density) else values[rows]
        for name, values in fields.items()
        if values is not None
    }


def _joined(columns: list[NDArray[Any]]) -> NDArray[Any]:
    """Labels that one file holds as numbers and another as text keep their spelling."""
    kinds = {column.dtype.kind for column in columns}
    if len(kinds) > 1 and not kinds <= set("fiu"):
        return np.array([label_text(label) for column in columns for label in column])
    return np.concatenate(columns)
