"""Which group, or stratum, each galaxy belongs to."""

from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Floats, Ints
from unsmear.base.errors import InputError
from unsmear.nz.audit import chunks, label_text
from unsmear.nz.catalog import Catalog

_MOST_LABELS = 100


@dataclass(frozen=True)
class Labels:
    """`index` gives each row of the catalog its place in `names`; one past the end is no label."""

    names: list[str]
    index: NDArray[np.int16]

    @classmethod
    def of(cls, values: NDArray[Any] | None, rows: Ints, size: int, what: str) -> Self:
        index = np.zeros(size, np.int16)
        if values is None:
            return cls([], index)
        own = values[rows]
        distinct, which = np.unique(
            own.astype(str) if own.dtype == object else own, return_inverse=True
        )
        if distinct.size > _MOST_LABELS:
            raise InputError(
                f"{what} has {distinct.size:,} distinct labels; the limit is {_MOST_LABELS}. "
                "Cut a continuous quantity into a few bins first."
            )
        texts = [label_text(label).strip() for label in distinct]
        names = [text for text in dict.fromkeys(texts) if text not in ("", "nan", "None")]
        index[rows] = np.array([names.index(t) if t in names else len(names) for t in texts])[which]
        return cls(names, index)

    @property
    def slots(self) -> int:
        return len(self.names) + 1

    def counts(self, rows: Ints) -> Ints:
        return np.bincount(self.index[rows], minlength=self.slots)


def group_labels(catalog: Catalog, rows: Ints, pool: Executor) -> Labels:
    """The catalog's groups. Edges cut on each PDF's median, with np.digitize's numbers."""
    values = catalog.groups
    if catalog.group_edges is not None:
        cells = np.concatenate([[-1e3], catalog.group_edges, [1e3]])

        def bins(chunk: Ints) -> Ints:
            below = np.cumsum(catalog.form.masses(chunk, cells), axis=1)[:, :-1]
            return np.asarray((below <= 0.5).sum(axis=1))

        values = np.zeros(len(catalog), np.int64)
        values[rows] = np.concatenate(list(pool.map(bins, chunks(rows, 16_384))))
    return Labels.of(values, rows, len(catalog), "groups")


def weights_of(catalog: Catalog, rows: Ints) -> Floats:
    return (
        np.ones(rows.size) if catalog.weights is None else catalog.weights[rows].astype(np.float64)
    )
