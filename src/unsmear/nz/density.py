"""A tabulated density in redshift, such as an interim prior."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from unsmear.base.arrays import Floats, Ints
from unsmear.base.errors import InputError
from unsmear.nz.faults import is_known_redshift
from unsmear.nz.validate import ascending, numbers

_KDE_NODES = 1024
_SMOOTHING = 0.5  # half of Silverman's rule: a trained code keeps its sample's fine structure


class Density:
    """Values at the redshifts `z`, joined by straight lines. They need no normalisation.

    `values` is (K,) for one shared curve, (N, K) for a curve per object, or (C, K) with `classes`
    giving each object's row. Class -1 stands for a flat density.
    """

    def __init__(self, z: ArrayLike, values: ArrayLike, classes: ArrayLike | None = None) -> None:
        self.z = ascending(z, "A density's redshifts")
        self.values = np.atleast_2d(numbers(values, "A density's values"))
        if self.values.ndim != 2 or self.values.shape[1] != self.z.size:
            raise InputError(
                f"A density needs one value at each of its {self.z.size} redshifts, "
                f"but its values have shape {np.shape(values)}."
            )
        curves = len(self.values)
        self.classes: Ints | None = np.arange(curves) if curves > 1 else None
        if classes is not None:
            labels = numbers(classes, "A density's classes").ravel()
            if not np.isin(labels, np.arange(-1, curves)).all():
                raise InputError(f"A density's classes must be integers from -1 to {curves - 1}.")
            self.classes = labels.astype(np.int64)
        with np.errstate(invalid="ignore"):
            self.valid = (self.values.min(axis=1) >= 0) & np.isfinite(self.values.sum(axis=1))
            self.valid &= self.values.max(axis=1) > 0
        if not self.valid.any():
            raise InputError("A density's values must be finite, not negative and not all zero.")
        # The share of the peak below which a curve says nothing.
        self.floor = 1e-5
        # For an estimate from a sample: z, the galaxies per unit z, and the kernels' width.
        self._kernels: Floats | None = None

    @classmethod
    def from_redshifts(cls, z: ArrayLike) -> Self:
        """A kernel density estimate, whose kernels widen where the sample is sparse."""
        sample = numbers(z, "A sample of redshifts").astype(np.float64).ravel()
        if not is_known_redshift(sample).all():
            raise InputError(
                "A sample of redshifts holds NaN, or sentinels such as -99: remove them."
            )
        if np.unique(sample).size < 10:
            raise InputError("A sample needs 10 or more distinct redshifts to give a density.")
        low, high = np.quantile(sample, [0.25, 0.75])
        scale = min(sample.std(), (high - low) / 1.349) or sample.std()
        width = _SMOOTHING * scale * sample.size**-0.2
        nodes = np.linspace(0, sample.max() + 12 * width, _KDE_NODES)
        step = nodes[1]
        counts = np.bincount(np.rint(sample.clip(0) / step).astype(int), minlength=nodes.size)
        centres, counts = nodes[counts > 0], counts[counts > 0]

        def smoothed(widths: Floats) -> Floats:
            spread = np.maximum(widths, step)
            bumps = sum(
                np.exp(-0.5 * ((nodes[:, None] - s * centres) / spread) ** 2) for s in (1, -1)
            )
            return np.asarray(bumps @ (counts / spread))

        pilot = np.interp(centres, nodes, smoothed(np.full(centres.size, width)))
        typical = np.exp(np.average(np.log(pilot), weights=counts))
        widths = width * np.sqrt(typical / pilot).clip(max=4)
        density = cls(nodes, smoothed(widths) / np.sqrt(2 * np.pi))
        density._kernels = np.array([nodes, density.values[0], np.interp(nodes, centres, widths)])
        # Below about one galaxy per kernel the estimate is a guess.
        density.floor = min(0.5 * scale / (4 * width * sample.size), 0.05)
        return density

    def take(self, rows: Ints | slice) -> Self:
        """That of these objects, without the curves of the others."""
        if self.classes is None:
            return self
        taken, classes = copy.copy(self), self.classes[rows]
        used = np.unique(np.append(classes.clip(0), 0))
        taken.values, taken.valid = self.values[used], self.valid[used]
        taken.classes = np.where(classes < 0, -1, np.searchsorted(used, classes))
        return taken

    def raised(self, z: Floats, least: Floats) -> Self:
        """A shared curve with no value below `least`, which is given at `z`."""
        raised = copy.copy(self)
        raised.z = np.union1d(self.z, z[least > np.interp(z, self.z, self.values[0])])
        own = np.interp(raised.z, self.z, self.values[0])
        raised.values = np.maximum(own, np.interp(raised.z, z, least, left=0, right=0))[None]
        return raised

    def relative_covariance(self, z: Floats) -> Floats | None:
        """That of the fractional errors at `z`, if the density was estimated from a sample."""
        if self._kernels is None:
            return None
        density, width = (np.interp(z, self._kernels[0], values) for values in self._kernels[1:])
        sd = (2 * np.sqrt(np.pi) * width * density + 10) ** -0.5
        squares = width[:, None] ** 2 + width**2
        overlap = np.sqrt(2 * np.outer(width, width) / squares)
        return np.asarray(
            np.outer(sd, sd) * overlap * np.exp(-0.5 * (z[:, None] - z) ** 2 / squares)
        )

    @classmethod
    def concatenate(cls, densities: Sequence[Self], sizes: Sequence[int]) -> Self:
        """One density for the objects of several catalogs, which have `sizes` objects each."""
        first = densities[0]
        if all(first._is_shared_with(density) for density in densities):
            return first
        joined = copy.copy(first)
        joined.z = np.unique(np.concatenate([density.z for density in densities]))
        classes, curves = [], 0
        for density, size in zip(densities, sizes, strict=True):
            own = np.zeros(size, np.int64) if density.classes is None else density.classes
            classes.append(np.where(own < 0, -1, own + curves))
            curves += len(density.values)
        joined.values = np.concatenate([density._at(joined.z) for density in densities])
        joined.valid = np.concatenate([density.valid for density in densities])
        joined.classes, joined._kernels = np.concatenate(classes), None
        joined.floor = max(density.floor for density in densities)
        return joined

    def _is_shared_with(self, other: Self) -> bool:
        is_same = np.array_equal(self.z, other.z) and np.array_equal(self.values, other.values)
        return is_same and self.classes is None and other.classes is None

    def _at(self, z: Floats) -> Floats:
        if np.array_equal(z, self.z):
            return self.values
        return np.array([np.interp(z, self.z, row, left=0, right=0) for row in self.values])
