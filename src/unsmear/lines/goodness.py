"""Whether the residuals look like the noise that the model assumes."""

from dataclasses import dataclass

import numpy as np

from unsmear.base.arrays import Floats

_MOST_LAGS = 20


@dataclass(frozen=True)
class Goodness:
    """Medians over draws, of residuals standardised and whitened by each draw's noise model.

    Attributes:
        chi2_per_point: Near 1 for a good fit; there by construction if the noise was inferred.
        scatter_p: The chance of a chi-square this high.
        structure_p: The chance of this much correlation between residuals (Ljung-Box test).
    """

    chi2_per_point: float
    scatter_p: float
    structure_p: float


def goodness_of_fit(residuals: Floats) -> Goodness:
    """`residuals` is (draws, points). A draw fits no parameters, so it loses no freedom."""
    points = residuals.shape[1]
    chi2 = np.maximum(np.sum(residuals**2, axis=1), 1e-300)
    lags = np.arange(1, min(max(points // 5, 1), _MOST_LAGS) + 1)
    products = np.array([np.sum(residuals[:, k:] * residuals[:, :-k], axis=1) for k in lags])
    structure = points * (points + 2) * (1 / (points - lags)) @ (products / chi2) ** 2
    return Goodness(
        float(np.median(chi2)) / points,
        _chance_above(float(np.median(chi2)), points),
        _chance_above(float(np.median(structure)), lags.size),
    )


def _chance_above(chi2: float, freedom: int) -> float:
    from scipy.special import chdtrc

    return float(chdtrc(freedom, chi2))
