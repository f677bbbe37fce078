"""Galaxies of known redshift, and what they say about the PDFs."""

from concurrent.futures import Executor
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from unsmear.base.arrays import Floats, Ints
from unsmear.base.errors import InputError
from unsmear.base.estimate import Estimate
from unsmear.nz.audit import audit_catalog, chunks
from unsmear.nz.basis import following
from unsmear.nz.catalog import Catalog
from unsmear.nz.correction import Correction
from unsmear.nz.correction_fit import CorrectionFit
from unsmear.nz.coverage import Coverage, stated_coverage
from unsmear.nz.forms import is_known_redshift
from unsmear.nz.preview import Preview, random_subset
from unsmear.nz.validate import column, numbers

_FEWEST, _MOST = 30, 50_000
_CELLS = 200


class Calibration:
    """Galaxies whose PDFs were made like the sample's, and their true redshifts.

    At any given true redshift they must be a fair draw from the sample. They may be chosen by
    redshift, but not by magnitude, colour or photo-z. NaN or -1 marks an unknown redshift. Of
    more than 50,000, a random 50,000 are used.
    """

    def __init__(self, catalog: Catalog, true_z: ArrayLike | None = None) -> None:
        known = catalog.true_z if true_z is None else numbers(true_z, "true_z")
        if known is None:
            raise InputError("A calibration needs the true redshifts of its catalog (true_z).")
        self.catalog = catalog
        self.true_z = column(known, "true_z", len(catalog)).astype(np.float64)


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
    calibration: Calibration, sample: Catalog, draws: int, rng: np.random.Generator, pool: Executor
) -> Calibrated:
    """Fit the correction for the PDFs of `sample`, and draw from its posterior."""
    catalog = _with_prior_of(calibration.catalog, sample)
    audit = audit_catalog(catalog, 0.0, pool)
    rows = audit.rows[is_known_redshift(calibration.true_z[audit.rows])]
    if rows.size < _FEWEST or np.ptp(calibration.true_z[rows]) == 0:
        raise InputError(
            f"A calibration needs {_FEWEST} or more usable galaxies of known, differing "
            f"redshift; this one has {rows.size}."
        )
    left_out, rows = len(catalog) - rows.size, random_subset(rows, _MOST)
    true_z = calibration.true_z.clip(0)
    z = true_z[rows]
    span = Preview.of(catalog.form, rows, min(audit.low, z.min()), max(audit.high, z.max())).cells
    fit = CorrectionFit(catalog, rows, true_z, following(z, span, _CELLS), pool, sample.pdfs)
    best, covariance = fit.maximise()

    def mirrored(size: int) -> Floats:
        """Unit Gaussians in opposite pairs, which keep the draws centred on the best correction."""
        half = rng.standard_normal((-(-draws // 2), size))
        return np.stack([half, -half], axis=1).reshape(-1, size)[:draws]

    points = best + mirrored(best.size) @ np.linalg.cholesky(covariance).T
    weights = rng.standard_exponential((draws, rows.size))
    unseen = fit.unseen_failures(mirrored(fit.knots.size + 1))
    drawn = [
        replace(draw, log_unseen=factors)
        for draw, factors in zip(pool.map(fit.balanced, points, weights), unseen, strict=True)
    ]
    correction = fit.balanced(best, np.ones(rows.size))

    def corrected(chunk: Ints) -> Floats:
        masses = correction(catalog, chunk, fit.cells) * correction.population(fit.cells)
        return Coverage.of(masses, fit.cells, true_z[chunk]).pit

    after = Coverage(np.concatenate(list(pool.map(corrected, chunks(rows)))))
    before = stated_coverage(catalog.form, rows, true_z, pool)
    return Calibrated(correction, drawn, before, after, left_out)


def _with_prior_of(catalog: Catalog, sample: Catalog) -> Catalog:
    """The correction is learnt from PDFs that were treated just as the sample's will be."""
    if catalog.pdfs not in (None, sample.pdfs):
        raise InputError(
            f"The calibration's PDFs are {catalog.pdfs}s, but the sample's are {sample.pdfs}s."
        )
    if sample.interim_prior is None or sample.interim_prior.classes is None:
        return catalog.with_prior(sample.interim_prior)
    if catalog.interim_prior is None:
        raise InputError(
            "The sample has an interim prior per object, so the calibration needs one."
        )
    return catalog
