"""What the tests of many spectra share."""

import numpy as np
from line_helpers import gaussian

from unsmear import LineModel

X = np.arange(64.0)
QUICK = LineModel(shape="gaussian", fwhm=4, baseline="none", noise="white")
QUICK_FLAGS = ["--shape", "gaussian", "--fwhm", "4", "--baseline", "none", "--noise", "white"]


def positions(k):
    """Of the lines in spectrum k: none, one or two."""
    return [12 + k % 20, 50][: k % 3]


def spectra(size):
    """Each line is 20 sigma high, which places it to 0.07."""
    noise = np.random.default_rng(0).standard_normal((size, X.size))
    return noise + [sum((gaussian(x, 20, 4, X) for x in positions(k)), 0 * X) for k in range(size)]


def save_columns(path, ys, names=None):
    header = ",".join(["x", *(names or (f"s{k}" for k in range(len(ys))))])
    np.savetxt(path, np.vstack([X, ys]).T, "%.17g", ",", header=header, comments="")
    return path
