"""Which group, or stratum, each galaxy belongs to."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Bools, Ints
from unsmear.base.errors import InputError

_MOST_LABELS = 100
BLANK = ""


@dataclass
class Labels:
    """The galaxies under each label, and its sort key. The slot after the names is for no label."""

    what: str
    found: dict[str, int] = field(default_factory=dict)
    order: dict[str, tuple[bool, Any]] = field(default_factory=dict)

    def add(self, values: NDArray[Any] | None, size: int) -> dict[str, Bools]:
        """Count these galaxies, and say which of them have each label."""
        distinct, which = _distinct(values, size)
        self._check(distinct.size)
        members: dict[str, Bools] = {}
        for i, label in enumerate(distinct.tolist()):
            name, own = _name(distinct[i]), which == i
            members[name] = members.get(name, False) | own
            self.found[name] = self.found.get(name, 0) + int(np.count_nonzero(own))
            self.order.setdefault(
                name, (True, name) if isinstance(label, str | bytes) else (False, label)
            )
        return members

    def merge(self, other: Self) -> None:
        for name, count in other.found.items():
            self.found[name] = self.found.get(name, 0) + count
        self.order = other.order | self.order
        self._check(len(self.found))

    @property
    def names(self) -> list[str]:
        return sorted(self.found.keys() - {BLANK}, key=self.order.__getitem__)

    @property
    def counts(self) -> Ints:
        return np.array([self.found.get(name, 0) for name in (*self.names, BLANK)])

    @property
    def slots(self) -> int:
        return len(self.names) + 1

    def index(self, values: NDArray[Any] | None, size: int) -> Ints:
        """Each galaxy's slot."""
        distinct, which = _distinct(values, size)
        slots = [*self.names, BLANK]
        if unknown := set(map(_name, distinct)) - set(slots):
            raise InputError(f"The catalog changed while it was read: {unknown.pop()!r} is new.")
        return np.array([slots.index(_name(label)) for label in distinct], np.int64)[which]

    def _check(self, count: int) -> None:
        if count > _MOST_LABELS:
            raise InputError(
                f"{self.what} has {count:,} distinct labels or more; the limit is {_MOST_LABELS}. "
                "Cut a continuous quantity into a few bins first."
            )


def members_of(slots: Ints) -> Iterator[tuple[int, Bools]]:
    """Each slot that is used, and its galaxies."""
    return ((int(slot), slots == slot) for slot in np.flatnonzero(np.bincount(slots)))


def label_text(label: object) -> str:
    """A label or an ID as people write it: no b'' around bytes, no .0 after a whole number."""
    if isinstance(label, bytes):
        return label.decode(errors="replace")
    if isinstance(label, float | np.floating) and float(label).is_integer():
        return str(int(label))
    return str(label)


def _name(label: object) -> str:
    text = label_text(label).strip()
    return BLANK if text in ("nan", "None") else text


def _distinct(values: NDArray[Any] | None, size: int) -> tuple[NDArray[Any], Ints]:
    if values is None:
        return np.array([BLANK]), np.zeros(size, np.int64)
    values = values.astype(str) if values.dtype == object else values
    distinct = np.unique(values)
    return distinct, np.searchsorted(distinct, values)
