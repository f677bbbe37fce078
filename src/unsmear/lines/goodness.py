"""Whether the residuals look like the noise that the model assumes."""

from dataclasses import dataclass

import numpy as np

from unsmear.base.arrays import Floats, median
from unsmear.kernels.lines.statistics import ljung_box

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
    lags = min(max(points // 10, 1), _MOST_LAGS)
    structure = median(ljung_box(np.ascontiguousarray(residuals), lags))
    return Goodness(chi2 / points, _chance_above(chi2, points), _chance_above(structure, lags))


def _chance_above(chi2: float, freedom: int) -> float:
    from scipy.special import chdtrc

    return float(chdtrc(freedom, chi2))
