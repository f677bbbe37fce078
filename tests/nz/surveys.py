"""Small generated catalogs, shared by the redshift tests."""

import numpy as np

import unsmear


def observed(true_z, error, rng, /, **options):
    """Honest Gaussian likelihoods."""
    z = rng.normal(true_z, error)
    return unsmear.Catalog.from_gaussians(z, error, **({"pdfs": "likelihood"} | options))


def gridded(z, error, nodes):
    return np.exp(-0.5 * ((nodes - z[:, None]) / error) ** 2)


def distance(fractions, true_z, edges):
    """Total variation from the histogram of the true redshifts."""
    counts = np.histogram(true_z, edges)[0]
    return 0.5 * np.abs(fractions - counts / counts.sum()).sum()


def holds(estimate, truth, sigmas=3.5):
    return abs(estimate.value - truth) < sigmas * estimate.sd


def warned(fit, words):
    return any(words in warning for warning in fit.warnings)
