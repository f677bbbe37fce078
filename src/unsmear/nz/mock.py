"""A mock survey, drawn from the prior of Benitez (2000, ApJ 536, 571)."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np

from unsmear.base.arrays import Floats, Ints
from unsmear.base.errors import InputError
from unsmear.nz.basis import midpoints
from unsmear.nz.catalog import Catalog, CatalogOptions
from unsmear.nz.density import Density

_MAGNITUDES = np.linspace(14, 25, 1101)
_HIGHEST_REDSHIFT = 6.0
_OUTLIER_RANGE = (0.0, 3.0)
_MOST_GALAXIES = 100_000_000
# For early types, spirals and irregulars, p(z) goes as z^a exp(-(z / (z0 + k (m - 20)))^a).
_A = np.array([2.465, 1.806, 0.906])
_Z0 = np.array([0.431, 0.390, 0.0626])
_K = np.array([0.0913, 0.0636, 0.123])


@dataclass(frozen=True)
class MockSurvey:
    """Galaxies observed at `z` with Gaussian errors, and exact redshifts of others like them."""

    magnitude: Floats
    kind: Ints
    true_z: Floats
    z: Floats
    z_err: Floats
    reference: Floats

    @property
    def population(self) -> Density:
        """The n(z) that the galaxies were drawn from."""
        edges = np.linspace(0, _HIGHEST_REDSHIFT, 601)
        density = true_fractions(edges) / np.diff(edges)
        return Density(np.append(0, midpoints(edges)), np.append(0, density))

    def catalog(self, **options: Unpack[CatalogOptions]) -> Catalog:
        known: CatalogOptions = {"pdfs": "likelihood", "true_z": self.true_z}
        return Catalog.from_gaussians(self.z, self.z_err, **(known | options))


def mock_survey(
    galaxies: int = 20_000,
    *,
    references: int = 1_000,
    errors: tuple[float, float] = (0.05, 0.2),
    outliers: float = 0.0,
    reference_depth: float = 25.0,
    seed: int | None = None,
) -> MockSurvey:
    """Draw a survey to magnitude 25. Each galaxy's error is uniform between the two `errors`.

    A share `outliers` is observed anywhere from z = 0 to 3, with no sign of it in the error. The
    reference sample stops at the magnitude `reference_depth`: below 25 it lies too near.
    """
    if not (1 <= galaxies <= _MOST_GALAXIES and 0 <= references <= _MOST_GALAXIES):
        raise InputError(
            f"A mock survey needs 1 to {_MOST_GALAXIES:,} galaxies, and 0 to as many references."
        )
    if not 0 <= errors[0] <= errors[1] < np.inf:
        raise InputError("errors takes the least and the greatest error, neither negative.")
    if not 0 <= outliers <= 1:
        raise InputError(f"outliers is a share from 0 to 1, not {outliers:g}: write 5% as 0.05.")
    if not 15 <= reference_depth <= 25:
        raise InputError(f"reference_depth is a magnitude from 15 to 25, not {reference_depth:g}.")
    if seed is not None and seed < 0:
        raise InputError("The seed must not be negative.")
    rng = np.random.default_rng(seed)
    magnitude, kind, true_z = _draw_galaxies(rng, galaxies)
    z_err = rng.uniform(*errors, galaxies)
    z = rng.normal(true_z, z_err)
    reference = _draw_galaxies(rng, references, reference_depth)[2]
    failed = rng.random(galaxies) < outliers
    z[failed] = rng.uniform(*_OUTLIER_RANGE, failed.sum())
    return MockSurvey(magnitude, kind, true_z, z, z_err, reference)


def true_fractions(edges: Floats) -> Floats:
    """The share of the mock's population in each bin."""
    from scipy.special import gammainc

    kinds = np.arange(3)[:, None]
    shape, scale = _gamma_form(_MAGNITUDES, kinds)
    weights = _magnitude_density() * _kind_shares(_MAGNITUDES)
    weights /= gammainc(shape, (_HIGHEST_REDSHIFT / scale) ** _A[kinds])
    z = np.clip(edges, 0, _HIGHEST_REDSHIFT)[:, None, None]
    below = np.sum(weights * gammainc(shape, (z / scale) ** _A[kinds]), axis=(1, 2))
    return np.asarray(np.diff(below))


def _draw_galaxies(
    rng: np.random.Generator, count: int, depth: float = 25.0
) -> tuple[Floats, Ints, Floats]:
    density = _magnitude_density()
    cumulative = np.cumsum(density) - density / 2
    reached = np.interp(depth, _MAGNITUDES, cumulative) / cumulative[-1]
    magnitude = np.interp(reached * rng.random(count), cumulative, _MAGNITUDES)
    kind = (rng.random(count) > np.cumsum(_kind_shares(magnitude), axis=0)[:2]).sum(axis=0)
    shape, scale = _gamma_form(magnitude, kind)
    z = np.full(count, np.inf)
    while (redo := np.flatnonzero(z > _HIGHEST_REDSHIFT)).size:
        z[redo] = scale[redo] * rng.standard_gamma(shape[redo]) ** (1 / _A[kind[redo]])
    return magnitude, kind, z


def _magnitude_density() -> Floats:
    """Trapezoid weights on `_MAGNITUDES`."""
    density = _MAGNITUDES**15 * np.exp(-((_MAGNITUDES / 22.1) ** 2))
    density[[0, -1]] /= 2
    return np.asarray(density / density.sum())


def _kind_shares(magnitude: Floats) -> Floats:
    faintness = np.maximum(magnitude - 20, 0)
    early, spiral = 0.35 * np.exp(-0.45 * faintness), 0.5 * np.exp(-0.147 * faintness)
    return np.array([early, spiral, 1 - early - spiral])


def _gamma_form(magnitude: Floats, kind: Ints) -> tuple[Floats, Floats]:
    """(z / scale)^a follows a gamma distribution of this shape."""
    return 1 + 1 / _A[kind], _Z0[kind] + _K[kind] * np.maximum(magnitude - 20, 0)
