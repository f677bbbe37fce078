"""The test behind simulation-based calibration: are the true values' ranks uniform?"""

import numpy as np
from scipy import stats

_DEGREES = 4


def uniformity(ranks, draws):
    """The p value of `ranks`, each the number of `draws` independent draws below a true value.

    This is Neyman's smooth test. Its first polynomial sees a bias, its second errors that are too
    wide or too narrow, and the next two see skew and tails. It needs 30 ranks or more.
    """
    ranks = np.asarray(ranks, int).ravel()
    if ranks.min() < 0 or ranks.max() > draws:
        raise ValueError(f"Ranks run from 0 to {draws}.")
    degrees = min(_DEGREES, draws)
    powers = np.vander(np.linspace(-1, 1, draws + 1), degrees + 1, increasing=True)
    # Under uniform ranks these have means of 0, variances of 1 and no correlation.
    polynomials = np.linalg.qr(powers)[0][:, 1:] * np.sqrt(draws + 1)
    statistic = np.sum(polynomials[ranks].sum(axis=0) ** 2) / ranks.size
    return float(stats.chi2.sf(statistic, degrees))
