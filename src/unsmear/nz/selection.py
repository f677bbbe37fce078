"""Groups or weights that know more about redshift than the PDFs do.

A cut on the photo-z can be read off the PDFs. A label that cannot, and yet follows redshift, marks
galaxies with an n(z) of their own, which the parent's n(z) pulls towards itself.
"""

import numpy as np
from numpy.polynomial.legendre import legvander

from unsmear.base.arrays import Floats
from unsmear.nz.distribution import Distributions
from unsmear.nz.sample import Sample

_REMEDY = "If it depends on magnitude, type or field, give those as strata."
_SHUFFLES = 100  # One harmless weight in this many is taken for a harmful one.


def selection_remarks(sample: Sample, result: Distributions) -> tuple[list[str], list[str]]:
    """Warnings, and notes."""
    preview, chunk = sample.preview, sample.preview.chunk
    assert chunk.groups is not None and chunk.strata is not None
    order = np.lexsort((preview.medians, chunk.strata))
    z, weights = preview.medians[order], chunk.shares[order]
    pull = min(np.mean(preview.widths**2) / max(z.var(), 1e-12), 1.0)

    warnings: list[str] = []
    notes: list[str] = []
    for i, name in enumerate(sample.groups.names):
        size = pull * _unexplained_shift((chunk.groups[order] == i).astype(np.float64), z)
        if name in result.groups and size > result.groups[name].mean_z.sd:
            warnings.append(
                f"Group {name} disagrees with the shared population: it is no cut on the photo-z, "
                f"so its mean may be biased by {size:.1g} or more. {_REMEDY}"
            )
    if (size := pull * _unexplained_shift(weights, z)) <= 2 * result.whole.mean_z.sd:
        return warnings, notes
    if _only_rescaled(weights, z):
        notes.append(
            "The weight looks like a function of the photo-z times noise, which is harmless. If it "
            f"follows the true redshift instead, the mean may be biased by {size:.1g}. {_REMEDY}"
        )
    else:
        warnings.append(
            "The weight may disagree with the shared population: it follows redshift but is not "
            f"set by the PDFs, so the mean may be biased by {size:.1g}. {_REMEDY}"
        )
    return warnings, notes


def _unexplained_shift(x: Floats, z: Floats) -> float:
    """How far weighting by x moves the mean of the sorted `z`, if they do not set x."""
    if x.var() < 1e-12 * x.mean() ** 2 or not x.any():
        return 0.0
    unexplained = 0.5 * np.mean(np.diff(x) ** 2) / x.var()
    terms = (x / x.mean() - 1) * (z - z.mean())
    follows = abs(terms.mean()) > 5 * terms.std() / np.sqrt(x.size)
    return float(abs(terms.mean())) if follows and unexplained > 0.5 else 0.0


def _only_rescaled(weights: Floats, z: Floats) -> bool:
    """Whether the weights, over their trend, have the same distribution at every photo-z.

    Those set by magnitude or type keep their values, and change in how often each occurs.
    """
    place = _ranks(z)
    smooth, rng = np.linalg.qr(legvander(place, 6)).Q, np.random.default_rng(0)

    def trend_of(values: Floats) -> Floats:
        return np.asarray((smooth @ (values @ smooth)).clip(1e-3 * values.mean()))

    def reshaping(values: Floats) -> float:
        shapes = place @ legvander(_ranks(values / trend_of(values)), 4)[:, 1:]
        return float(shapes**2 @ (2 * np.arange(1, 5) + 1))

    trend, found = trend_of(weights), reshaping(weights)
    harmless = (trend * rng.permutation(weights / trend) for _ in range(_SHUFFLES))
    return any(reshaping(one) >= found for one in harmless)


def _ranks(values: Floats) -> Floats:
    """From -1 to 1. Ties share theirs."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((2 * np.cumsum(counts) - counts)[which] / values.size - 1)
