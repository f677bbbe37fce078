"""Galaxies of known redshift, and what they say about the PDFs."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.base.estimate import Estimate
from unsmear.nz.basis import following
from unsmear.nz.catalog import Catalog
from unsmear.nz.census import take_census
from unsmear.nz.chunk import Chunk
from unsmear.nz.correction import Correction
from unsmear.nz.correction_fit import CorrectionFit
from unsmear.nz.coverage import Coverage, coverage_of, stated_coverage
from unsmear.nz.preview import Preview
from unsmear.nz.sample import Sample

_FEWEST, _MOST = 30, 50_000
_CELLS = 200


class Calibration:
    """Galaxies whose PDFs were made like the sample's, and their true redshifts.

    At any given true redshift they must be a fair draw from the sample. They may be chosen by
    redshift, but not by magnitude, colour or photo-z. NaN or -1 marks an unknown redshift. Of
    more than 50,000, a random 50,000 are used.
    """

    def __init__(self, catalog: Catalog, true_z: ArrayLike | None = None) -> None:
        self.catalog = catalog.described(true_z=true_z)
        if "true_z" not in self.catalog.columns:
            raise InputError("A calibration needs the true redshifts of its catalog (true_z).")


@dataclass(frozen=True)
class Calibrated:
    """The best correction, draws of it, and the coverage of the PDFs without and with it."""

    best: Correction
    draws: list[Correction]
    before: Coverage
    after: Coverage
    left_out: int

    def summary(self) -> dict[str, Any]:
        def estimate(name: str) -> dict[str, float]:
            draws = np.array([getattr(draw, name) for draw in self.draws])
            return asdict(Estimate.from_draws(draws))

        names = "power", "shift", "wings", "wing_scale", "outliers"
        prior = np.exp(self.best.log_prior - self.best.log_prior.max())
        return {
            "galaxies": self.before.pit.size,
            **{name: estimate(name) for name in names},
            "implied_prior": {"z": self.best.knots.tolist(), "density": prior.tolist()},
            "before": self.before.summary(),
            "after": self.after.summary(),
        }


def calibrate(
    calibration: Calibration, sample: Sample, draws: int, rng: np.random.Generator
) -> Calibrated:
    """Fit the correction for the PDFs of `sample`, and draw from its posterior."""
    catalog, pool = calibration.catalog, sample.pool
    _check_like(catalog, sample)
    census = take_census(catalog, 0.0, _MOST, sample.machines)[1]
    known = census.of_known_redshift()
    z = np.zeros(0) if known is None else np.asarray(known.true_z, np.float64).clip(0)
    if known is None or z.size < _FEWEST or np.ptp(z) == 0:
        raise InputError(
            f"A calibration needs {_FEWEST} or more usable galaxies of known, differing "
            f"redshift; this one has {z.size}."
        )
    # The correction is learnt from PDFs that were treated just as the sample's will be.
    prior = known.interim_prior if _has_prior_per_object(sample) else sample.sieve.prior
    known = replace(known, true_z=z, interim_prior=prior)
    ends = min(census.low, z.min()), max(census.high, z.max()), census.grid_end
    span = Preview.of(known, z.size, *ends).cells
    fit = CorrectionFit(known, following(z, span, _CELLS), pool, sample.catalog.pdfs)
    best, covariance = fit.maximise()

    def mirrored(size: int) -> Floats:
        """Unit Gaussians in opposite pairs, which keep the draws centred on the best correction."""
        half = rng.standard_normal((-(-draws // 2), size))
        return np.stack([half, -half], axis=1).reshape(-1, size)[:draws]

    points = best + mirrored(best.size) @ np.linalg.cholesky(covariance).T
    weights = rng.standard_exponential((draws, z.size))
    unseen = fit.unseen_failures(mirrored(fit.knots.size + 1))
    drawn = [
        replace(draw, log_unseen=factors)
        for draw, factors in zip(pool.map(fit.balanced, points, weights), unseen, strict=True)
    ]
    correction = fit.balanced(best, np.ones(z.size))

    def corrected(piece: Chunk) -> Floats:
        return correction(piece, fit.cells) * correction.population(fit.cells)

    before, after = stated_coverage(known, pool), coverage_of(known, fit.cells, corrected, pool)
    return Calibrated(correction, drawn, before, after, len(catalog) - census.known_galaxies)


def _check_like(catalog: Catalog, sample: Sample) -> None:
    if catalog.pdfs not in (None, pdfs := sample.catalog.pdfs):
        raise InputError(
            f"The calibration's PDFs are {catalog.pdfs}s, but the sample's are {pdfs}s."
        )
    if _has_prior_per_object(sample) and "interim_prior" not in catalog.columns:
        raise InputError(
            "The sample has an interim prior per object, so the calibration needs one."
        )


def _has_prior_per_object(sample: Sample) -> bool:
    return "interim_prior" in sample.catalog.columns and sample.sieve.prior is None
