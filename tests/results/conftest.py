"""One small fit of each kind, with text that a page or a spreadsheet could mistake for code."""

import matplotlib as mpl
import numpy as np
import pytest

from unsmear import Catalog, Spectrum, count_lines, infer_nz

mpl.use("agg")


@pytest.fixture(autouse=True)
def _close_figures():
    from matplotlib import pyplot

    yield
    pyplot.close("all")


@pytest.fixture(scope="session")
def line_fit():
    """Gaussians of height 20 and 10 at 60 and 140, of sd 4, on a level of 5."""
    x = np.arange(200.0)
    peaks = 20 * np.exp(-((x - 60) ** 2) / 32) + 10 * np.exp(-((x - 140) ** 2) / 32)
    y = 5 + peaks + np.random.default_rng(0).normal(0, 0.5, x.size)
    return count_lines(Spectrum(x, y, 0.5, x_unit="nm", y_unit="=$\\no$<b>µ"), seed=1)


@pytest.fixture(scope="session")
def nz_fit():
    rng = np.random.default_rng(0)
    true_z = rng.gamma(6, 0.15, 3000)
    z = rng.normal(true_z, 0.1)
    z[7] = np.nan
    catalog = Catalog.from_gaussians(
        z,
        0.1,
        pdfs="likelihood",
        true_z=true_z,
        groups=np.where(z < 0.9, "=low $\\no$", "<b>high é"),
        weights=rng.uniform(0.5, 1.5, z.size),
        ids=[f"<i>{k}$\\no$" for k in range(z.size)],
    )
    return infer_nz(catalog, edges=np.linspace(0, 3, 31), draws=250, seed=1)


@pytest.fixture(params=["line_fit", "nz_fit"])
def fit(request):
    return request.getfixturevalue(request.param)
