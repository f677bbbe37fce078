"""Histograms, kernel density estimates, and PDFs on grids, in bins and against kernels."""

import numpy as np
import pytest
from scipy import stats

from unsmear import Catalog, InputError
from unsmear.nz.basis import Basis, midpoints
from unsmear.nz.tabulate import histogram, kernel_density, pdfs_in_bins, pdfs_on_grid

RNG = np.random.default_rng(1)
Z, ERRORS, WEIGHTS = RNG.gamma(3, 0.25, 700), RNG.uniform(0.05, 0.2, 700), RNG.random(700)
GRID = np.linspace(-1, 5, 601)
# A cell's mean differs from the value at its middle by up to step^2 / 24 times the curvature.
CELL_ERROR = 0.01**2 / 24 * stats.norm.pdf(0) / 0.05**3


def test_a_histogram_shares_out_the_weight_within_its_edges():
    assert histogram([0.1, 0.6, 0.7, 3], [0, 0.5, 1], weights=[2, 1, 5, 9]).tolist() == [0.25, 0.75]


@pytest.mark.parametrize("width", [0.05, ERRORS])
def test_the_kernel_density_is_a_mean_of_gaussians(width):
    plain = np.average(stats.norm.pdf(GRID[:, None], Z, width), axis=1, weights=WEIGHTS)
    found = kernel_density(Z, GRID, width=width, weights=WEIGHTS)
    np.testing.assert_allclose(found, plain, atol=CELL_ERROR)


def test_gaussians_on_a_grid_and_in_bins():
    catalog, edges = Catalog.from_gaussians(np.r_[-99, Z], np.r_[1, ERRORS]), GRID[::10]
    on_grid, in_bins = pdfs_on_grid(catalog, GRID), pdfs_in_bins(catalog, edges)
    pdfs = stats.norm(Z[:, None], ERRORS[:, None])
    assert np.isnan(on_grid[0]).all()
    assert np.isnan(in_bins[0]).all()
    np.testing.assert_allclose(on_grid[1:], pdfs.pdf(GRID), atol=CELL_ERROR)
    np.testing.assert_allclose(in_bins[1:], np.diff(pdfs.cdf(edges)), atol=1e-5)


def test_a_gaussian_kernel_adds_its_variance_to_a_gaussian_pdf():
    edges, width = np.linspace(-2, 6, 81), 0.08
    basis = Basis.gaussians(edges, np.full(80, width))
    found = pdfs_in_bins(Catalog.from_gaussians(Z, ERRORS), basis.cells) @ basis.heights
    spreads = np.hypot(ERRORS, width)[:, None]
    # Cells add a variance of step^2 / 12, and the PDF's curvature is greatest at its peak.
    error = np.diff(basis.cells).max() ** 2 / 24 * stats.norm.pdf(0) / spreads.min() ** 3
    exact = stats.norm.pdf(midpoints(edges), Z[:, None], spreads)
    # Responses are known up to a factor for each galaxy.
    found *= (exact.sum(axis=1) / found.sum(axis=1))[:, None]
    np.testing.assert_allclose(found, exact, atol=error)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: histogram([0.5, -99], [0, 1]), "sentinels"),
        (lambda: histogram([2.0], [0, 1]), "between the edges"),
        (lambda: histogram([], [0, 1]), "one or more"),
        (lambda: kernel_density(Z, GRID, width=0), "positive"),
        (lambda: kernel_density(Z, GRID, width=[1, 2]), "shape"),
        (lambda: kernel_density(Z, GRID[::-1]), "must increase"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(InputError, match=words):
        call()
