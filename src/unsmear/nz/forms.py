"""The forms that PDFs come in. Each can inspect, and integrate, any chunk of its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntFlag, auto
from statistics import NormalDist
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Bools, Floats, Ints
from unsmear.kernels.nz.masses import mixture_masses, piecewise_masses, quantile_masses

# Catalogs write -99, -9.9, 99 and the like for "no value".
_PLAUSIBLE = (-9.0, 50.0)


class Fault(IntFlag):
    """What can be odd about a row. The audit decides what follows from each."""

    NOT_FINITE = auto()
    SENTINEL = auto()
    NEGATIVE = auto()
    ALL_ZERO = auto()
    DISORDERED = auto()
    EDGE_SPIKE = auto()
    OFF_GRID = auto()
    BAD_WEIGHT = auto()
    BAD_PRIOR = auto()
    DIPS_BELOW_ZERO = auto()
    CLIPPED = auto()
    RUNS_OFF_GRID = auto()
    INNER_SPIKE = auto()


class Inspection(NamedTuple):
    """Per row: its faults, and the redshifts between which nearly all of its PDF lies."""

    faults: Ints
    low: Floats
    high: Floats


class Form(Protocol):
    """PDFs that can be read a chunk at a time. `rows` are in ascending order."""

    def __len__(self) -> int: ...

    def inspect(self, rows: Ints) -> Inspection: ...

    def masses(self, rows: Ints, edges: Floats) -> Floats:
        """(rows, cells): each PDF's integral over each cell, out of a total of 1."""

    def grid_end(self) -> float:
        """The top of the grid that all rows share; 0 if there is none."""


@dataclass(frozen=True)
class Mixtures:
    """Sums of Gaussians, half Gaussians (`sides` -1 or +1) and points (width 0)."""

    means: NDArray[Any]
    stds: NDArray[Any]
    fractions: NDArray[Any]
    sides: Floats

    def __len__(self) -> int:
        return len(self.means)

    def grid_end(self) -> float:
        return 0.0

    def inspect(self, rows: Ints) -> Inspection:
        means, stds, fractions = self._chunk(rows)
        present = fractions != 0
        faults = _first_fault(
            (Fault.NOT_FINITE, (present & ~np.isfinite(means + stds + fractions)).any(axis=1)),
            (Fault.SENTINEL, (present & (_is_sentinel(means) | _is_sentinel(stds))).any(axis=1)),
            (Fault.NEGATIVE, (present & ((stds < 0) | (fractions < 0))).any(axis=1)),
            (Fault.ALL_ZERO, ~(present & ((means != 0) | (stds != 0))).any(axis=1)),
        )
        matters = fractions > 1e-3 * fractions.max(axis=1, keepdims=True)
        # A nearly flat PDF is no reason to stretch the range for every other galaxy.
        spans = 3 * np.minimum(stds, 1)
        low = np.where(matters, means - spans * (self.sides <= 0), np.inf).min(axis=1)
        high = np.where(matters, means + spans * (self.sides >= 0), -np.inf).max(axis=1)
        # A likelihood may peak well below z = 0 and still belong to a nearby galaxy.
        reach = np.where(matters, means + 5 * stds * (self.sides >= 0), -np.inf).max(axis=1)
        return Inspection(faults, low, np.where(high > 0, high, reach))

    def masses(self, rows: Ints, edges: Floats) -> Floats:
        means, stds, fractions = self._chunk(rows)
        out = np.zeros((rows.size, edges.size - 1))
        fractions /= fractions.sum(axis=1, keepdims=True)
        mixture_masses(means, stds, fractions, self.sides, edges, out)
        return out

    def _chunk(self, rows: Ints) -> tuple[Floats, Floats, Floats]:
        return _take(self.means, rows), _take(self.stds, rows), _take(self.fractions, rows)


@dataclass(frozen=True)
class Piecewise:
    """Densities at nodes, or masses between them. `nodes` has one row, or one per galaxy."""

    nodes: NDArray[Any]
    values: NDArray[Any]

    def __len__(self) -> int:
        return len(self.values)

    def grid_end(self) -> float:
        return float(self.nodes[0, -1]) if len(self.nodes) == 1 else 0.0

    def inspect(self, rows: Ints) -> Inspection:
        nodes, values = self._chunk(rows)
        each, size = np.arange(rows.size), values.shape[1]
        total, least, peak_at = values.sum(axis=1), values.min(axis=1), values.argmax(axis=1)
        peak = values[each, peak_at]
        spike = (peak > 0.98 * total) & (size >= 30)
        at_edge = (peak_at == 0) | (peak_at == size - 1)
        faults = _first_fault(
            (Fault.NOT_FINITE, ~np.isfinite(total + nodes.sum(axis=1))),
            (Fault.SENTINEL, (least <= _PLAUSIBLE[0]) & (least < -peak)),
            (Fault.NEGATIVE, least < -0.2 * peak),
            (Fault.ALL_ZERO, peak == 0),
            (Fault.DISORDERED, (np.diff(nodes) < 0).any(axis=1) | (nodes[:, 0] == nodes[:, -1])),
            (Fault.EDGE_SPIKE, spike & at_edge),
        )
        first, last = first_and_last(values > 1e-4 * peak[:, None])
        before, after = np.maximum(first - 1, 0), np.minimum(last + 1, size - 1)
        # A cut at a share of the peak ends both tails, from about that height, in exact zeros.
        ends = np.maximum(values[each, first], values[each, last]) / peak
        clipped = (values[each, before] == 0) & (values[each, after] == 0) & (last - first > 5)
        faults |= Fault.CLIPPED * (clipped & (ends > 2e-3))
        faults |= Fault.DIPS_BELOW_ZERO * (least < 0)
        faults |= Fault.RUNS_OFF_GRID * (values[:, -1] > 0.2 * peak)
        faults |= Fault.INNER_SPIKE * (spike & ~at_edge)
        nodes = np.broadcast_to(nodes, (rows.size, nodes.shape[1]))
        if nodes.shape[1] > size:
            before, after = first, last + 1
        return Inspection(faults, nodes[each, before], nodes[each, after])

    def masses(self, rows: Ints, edges: Floats) -> Floats:
        out = np.zeros((rows.size, edges.size - 1))
        piecewise_masses(*self._chunk(rows), edges, out)
        return out

    def _chunk(self, rows: Ints) -> tuple[Floats, Floats]:
        node_rows = rows if len(self.nodes) > 1 else np.zeros(1, np.int64)
        return _take(self.nodes, node_rows), _take(self.values, rows)


@dataclass(frozen=True)
class Quantiles:
    """The redshifts at which each CDF reaches `levels`."""

    values: NDArray[Any]
    levels: Floats

    def __len__(self) -> int:
        return len(self.values)

    def grid_end(self) -> float:
        return 0.0

    def inspect(self, rows: Ints) -> Inspection:
        values = _take(self.values, rows)
        faults = _first_fault(
            (Fault.NOT_FINITE, ~np.isfinite(values).all(axis=1)),
            (Fault.SENTINEL, _is_sentinel(values).any(axis=1)),
            (Fault.ALL_ZERO, ~values.any(axis=1)),
            (Fault.DISORDERED, (np.diff(values) < 0).any(axis=1)),
        )
        probits = self._probits()
        below = max(3 + probits[0], 0) / (probits[1] - probits[0])
        above = max(3 - probits[-1], 0) / (probits[-1] - probits[-2])
        low = values[:, 0] - below * (values[:, 1] - values[:, 0])
        return Inspection(faults, low, values[:, -1] + above * (values[:, -1] - values[:, -2]))

    def masses(self, rows: Ints, edges: Floats) -> Floats:
        out = np.zeros((rows.size, edges.size - 1))
        quantile_masses(_take(self.values, rows), self.levels, self._probits(), edges, out)
        return out

    def _probits(self) -> Floats:
        return np.array([NormalDist().inv_cdf(p) for p in self.levels.clip(1e-15, 1 - 1e-15)])


@dataclass(frozen=True)
class Joined:
    """Several forms, one after another."""

    parts: Sequence[Form]

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def grid_end(self) -> float:
        return max(part.grid_end() for part in self.parts)

    def inspect(self, rows: Ints) -> Inspection:
        pieces = [part.inspect(own) for part, own in self._split(rows)]
        return Inspection(*map(np.concatenate, zip(*pieces, strict=True)))

    def masses(self, rows: Ints, edges: Floats) -> Floats:
        return np.concatenate([part.masses(own, edges) for part, own in self._split(rows)])

    def _split(self, rows: Ints) -> Iterator[tuple[Form, Ints]]:
        start = 0
        for part in self.parts:
            first, last = np.searchsorted(rows, [start, start + len(part)])
            if last > first:
                yield part, rows[first:last] - start
            start += len(part)


def _is_sentinel(z: Floats) -> Bools:
    return (z <= _PLAUSIBLE[0]) | (z >= _PLAUSIBLE[1])


def is_known_redshift(z: Floats) -> Bools:
    """Lists of true redshifts also write -1 for "none"."""
    return (z > -0.1) & (z < _PLAUSIBLE[1])


def _take(array: NDArray[Any], rows: Ints) -> Floats:
    return np.ascontiguousarray(array[rows], dtype=np.float64)


def _first_fault(*tests: tuple[Fault, Bools | np.bool_]) -> Ints:
    """Per row, the first fault whose test holds: a row is left out for one reason."""
    faults = [np.int64(fault) for fault, _ in tests]
    return np.select([holds for _, holds in tests], faults, np.int64(0))


def first_and_last(holds: Bools) -> tuple[Ints, Ints]:
    """Per row, the first and the last place that holds."""
    return holds.argmax(axis=1), holds.shape[1] - 1 - holds[:, ::-1].argmax(axis=1)
