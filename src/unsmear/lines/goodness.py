"""Whether the residuals look like the noise that the model assumes."""

from dataclasses import dataclass

import numpy as np

from unsmear.base.arrays import Floats, median

_MOST_LAGS = 10


@dataclass(frozen=True)
class Goodness:
    """Medians over draws, of residuals standardised and whitened by each draw's noise model.

    Attributes:
        chi2_per_point: Near 1 for a good fit; there by construction if the noise was inferred.
        scatter_p: The chance of a chi-square this high.
        structure_p: The chance of this much correlation between sums of two residuals (Ljung-Box
            test).
    """

    chi2_per_point: float
    scatter_p: float
    structure_p: float


def goodness_of_fit(residuals: Floats) -> Goodness:
    """`residuals` is (draws, points). A draw fits no parameters, so it loses no freedom."""
    points = residuals.shape[1]
    chi2 = median(np.vecdot(residuals, residuals))
    # Smoothed noise leaves a ripple from point to point, which no line would feel.
    pairs = residuals[:, : points - 1 : 2] + residuals[:, 1::2]
    size, power = pairs.shape[1], np.maximum(np.vecdot(pairs, pairs), 1e-300)
    lags = np.arange(1, min(max(size // 5, 1), _MOST_LAGS) + 1)
    products = np.array([np.vecdot(pairs[:, k:], pairs[:, :-k]) for k in lags])
    structure = median(size * (size + 2) * (1 / (size - lags)) @ (products / power) ** 2)
    return Goodness(chi2 / points, _chance_above(chi2, points), _chance_above(structure, lags.size))


def _chance_above(chi2: float, freedom: int) -> float:
    from scipy.special import chdtrc

    return float(chdtrc(freedom, chi2))
