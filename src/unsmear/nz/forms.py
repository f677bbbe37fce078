"""The forms that PDFs come in. Each can inspect its rows, and integrate them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import NormalDist
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Floats, Ints
from unsmear.kernels.nz.masses import mixture_masses, piecewise_masses, quantile_masses
from unsmear.kernels.nz.outlines import outline_rows
from unsmear.nz.faults import PLAUSIBLE, Fault, Inspection, first_fault, is_sentinel

type Rows = Ints | slice  # in ascending order


class Form(ABC):
    """PDFs in memory. The first field has a row per galaxy; the others may have one for all."""

    @abstractmethod
    def inspect(self) -> Inspection: ...

    @abstractmethod
    def masses(self, edges: Floats, precision: type = np.float64) -> Floats:
        """(row, cell): each PDF's integral over each cell, out of a total of 1."""

    def __len__(self) -> int:
        return len(self.arrays[0])

    @property
    def arrays(self) -> list[NDArray[Any]]:
        return list(vars(self).values())

    @property
    def width(self) -> int:
        """The numbers that a row holds, at most."""
        return sum(array.shape[1] for array in self.arrays if len(array) == len(self))

    def grid_end(self) -> float:
        """The top of the grid that all rows share; 0 if there is none."""
        return 0.0

    def take(self, rows: Rows) -> Self:
        first, *others = self.arrays
        fields = [first[rows], *(one if len(one) == 1 else one[rows] for one in others)]
        return type(self)(*fields)


@dataclass(frozen=True)
class Mixtures(Form):
    """Sums of Gaussians, half Gaussians (`sides` -1 or +1) and points (width 0)."""

    means: NDArray[Any]
    stds: NDArray[Any]
    fractions: NDArray[Any]
    sides: Floats

    def inspect(self) -> Inspection:
        means, stds, fractions, sides = map(_doubles, self.arrays)
        present = fractions != 0
        faults = first_fault(
            (Fault.NOT_FINITE, (present & ~np.isfinite(means + stds + fractions)).any(axis=1)),
            (Fault.SENTINEL, (present & (is_sentinel(means) | is_sentinel(stds))).any(axis=1)),
            (Fault.NEGATIVE, (present & ((stds < 0) | (fractions < 0))).any(axis=1)),
            (Fault.ALL_ZERO, ~(present & ((means != 0) | (stds != 0))).any(axis=1)),
        )
        matters = fractions > 1e-3 * fractions.max(axis=1, keepdims=True)
        # A nearly flat PDF is no reason to stretch the range for every other galaxy.
        spans = 3 * np.minimum(stds, 1)
        low = np.where(matters, means - spans * (sides <= 0), np.inf).min(axis=1)
        high = np.where(matters, means + spans * (sides >= 0), -np.inf).max(axis=1)
        # A likelihood may peak well below z = 0 and still belong to a nearby galaxy.
        reach = np.where(matters, means + 5 * stds * (sides >= 0), -np.inf).max(axis=1)
        return Inspection(faults, low, np.where(high > 0, high, reach))

    def masses(self, edges: Floats, precision: type = np.float64) -> Floats:
        out: Floats = np.zeros((len(self), edges.size - 1), precision)
        mixture_masses(*map(_doubles, self.arrays), edges, out)  # type: ignore[call-arg]
        return out


@dataclass(frozen=True)
class Piecewise(Form):
    """Densities at nodes, or masses between them."""

    values: NDArray[Any]
    nodes: NDArray[Any]

    def grid_end(self) -> float:
        return float(self.nodes[0, -1]) if len(self.nodes) == 1 else 0.0

    def inspect(self) -> Inspection:
        nodes, outlines = _doubles(self.nodes), outline_rows(self.native_values())
        each, size = np.arange(len(self)), self.values.shape[1]
        total, least, peak, first, last, ends, zeros_beyond, bottom, top = (
            outlines[name].copy() for name in outlines.dtype.fields or ()
        )
        spike = (peak > 0.98 * total) & (size >= 30)
        at_edge = (bottom == peak) | (top == peak)
        faults = first_fault(
            (Fault.NOT_FINITE, ~np.isfinite(total + nodes.sum(axis=1))),
            (Fault.SENTINEL, (least <= PLAUSIBLE[0]) & (least < -peak)),
            (Fault.NEGATIVE, least < -0.2 * peak),
            (Fault.ALL_ZERO, peak == 0),
            (Fault.DISORDERED, (np.diff(nodes) < 0).any(axis=1) | (nodes[:, 0] == nodes[:, -1])),
            (Fault.EDGE_SPIKE, spike & at_edge),
        )
        before, after = np.maximum(first - 1, 0), np.minimum(last + 1, size - 1)
        # A cut at a share of the peak ends both tails, from about that height, in exact zeros.
        faults |= Fault.CLIPPED * (zeros_beyond & (last - first > 5) & (ends > 2e-3 * peak))
        faults |= Fault.DIPS_BELOW_ZERO * (least < 0)
        faults |= Fault.RUNS_OFF_GRID * (top > 0.2 * peak)
        faults |= Fault.INNER_SPIKE * (spike & ~at_edge)
        nodes = np.broadcast_to(nodes, (len(self), nodes.shape[1]))
        if nodes.shape[1] > size:
            before, after = first, last + 1
        return Inspection(faults, nodes[each, before], nodes[each, after])

    def masses(self, edges: Floats, precision: type = np.float64) -> Floats:
        out = np.zeros((len(self), edges.size - 1))  # The values may be of any size.
        piecewise_masses(_doubles(self.nodes), _doubles(self.values), edges, out)
        return out.astype(precision, copy=False)

    def native_values(self) -> NDArray[Any]:
        """As a kernel takes them. Files mostly hold single precision, which is then not copied."""
        return _laid_out(self.values, np.float32 if self.values.itemsize <= 4 else np.float64)


@dataclass(frozen=True)
class Quantiles(Form):
    """The redshifts at which each CDF reaches `levels`, of which there is one row."""

    values: NDArray[Any]
    levels: Floats

    def inspect(self) -> Inspection:
        values = _doubles(self.values)
        faults = first_fault(
            (Fault.NOT_FINITE, ~np.isfinite(values).all(axis=1)),
            (Fault.SENTINEL, is_sentinel(values).any(axis=1)),
            (Fault.ALL_ZERO, ~values.any(axis=1)),
            (Fault.DISORDERED, (np.diff(values) < 0).any(axis=1)),
        )
        probits = self._probits()
        below = max(3 + probits[0], 0) / (probits[1] - probits[0])
        above = max(3 - probits[-1], 0) / (probits[-1] - probits[-2])
        low = values[:, 0] - below * (values[:, 1] - values[:, 0])
        return Inspection(faults, low, values[:, -1] + above * (values[:, -1] - values[:, -2]))

    def masses(self, edges: Floats, precision: type = np.float64) -> Floats:
        out: Floats = np.zeros((len(self), edges.size - 1), precision)
        quantile_masses(_doubles(self.values), self.levels[0], self._probits(), edges, out)
        return out

    def _probits(self) -> Floats:
        return np.array([NormalDist().inv_cdf(p) for p in self.levels[0].clip(1e-15, 1 - 1e-15)])


@dataclass(frozen=True)
class Joined(Form):
    """Unlike forms, one after another."""

    parts: Sequence[Form]

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def inspect(self) -> Inspection:
        pieces = [part.inspect() for part in self.parts]
        return Inspection(*map(np.concatenate, zip(*pieces, strict=True)))

    def masses(self, edges: Floats, precision: type = np.float64) -> Floats:
        return np.concatenate([part.masses(edges, precision) for part in self.parts])

    @property
    def width(self) -> int:
        return max(part.width for part in self.parts)

    def grid_end(self) -> float:
        return max(part.grid_end() for part in self.parts)

    def take(self, rows: Rows) -> Self:
        wanted, starts = np.arange(len(self))[rows], np.cumsum([0, *map(len, self.parts)])
        shares = np.split(wanted, np.searchsorted(wanted, starts[1:-1]))
        parts = zip(self.parts, shares, starts, strict=False)
        taken = [part.take(own - start) for part, own, start in parts if own.size]
        return type(self)(taken or [self.parts[0].take(wanted)])


def join_forms(forms: Sequence[Form]) -> Form:
    """Their rows in order. Neighbours that are alike become one."""
    parts = [part for form in forms for part in getattr(form, "parts", [form])]
    runs = [_stacked(list(run)) for _, run in groupby([*filter(len, parts)] or parts[:1], _kind)]
    return runs[0] if len(runs) == 1 else Joined(runs)


def _kind(form: Form) -> object:
    """The fields that kernels take as one row must be equal."""
    shared = form.arrays[-1].tobytes() if isinstance(form, Mixtures | Quantiles) else None
    return type(form), [array.shape[1] for array in form.arrays], shared


def _stacked(forms: list[Form]) -> Form:
    if len(forms) == 1:
        return forms[0]
    fields: list[NDArray[Any]] = []
    for arrays in zip(*(form.arrays for form in forms), strict=True):
        if fields and all(len(one) == 1 and np.array_equal(one, arrays[0]) for one in arrays):
            fields.append(arrays[0])
        else:
            shapes = [(len(form), arrays[0].shape[1]) for form in forms]
            fields.append(np.concatenate(list(map(np.broadcast_to, arrays, shapes, strict=True))))
    return type(forms[0])(*fields)


def _doubles(array: NDArray[Any]) -> Floats:
    return _laid_out(array, np.float64)


def _laid_out(array: NDArray[Any], precision: type) -> NDArray[Any]:
    """One layout, so that each kernel compiles once."""
    return array.astype(precision, "C", copy=not array.flags.carray)
