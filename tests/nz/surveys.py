"""Small generated catalogs, shared by the redshift tests."""

import numpy as np
from arviz_stats.base import array_stats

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


def assert_mean(draws, expected):
    """`draws` is (chain, draw, quantity); each mean is within 4 Monte Carlo errors."""
    error = array_stats.mcse(np.moveaxis(draws, -1, 0), method="mean")
    np.testing.assert_array_less(np.abs(draws.mean(axis=(0, 1)) - expected), 4 * error)


def holds(estimate, truth, sigmas=3.5):
    return abs(estimate.value - truth) < sigmas * estimate.sd


def warned(fit, words):
    return any(words in warning for warning in fit.warnings)


def moments(fit):
    each = [fit.result.whole, *fit.groups.values(), *fit.strata.values()]
    return np.concatenate([one.moment_draws for one in each], axis=-1)


def assert_same_posterior(fit, expected):
    ours, theirs = moments(fit), moments(expected)
    assert_mean(ours - theirs, 0)
    # 4 standard errors of the ratio of two deviations, each from an ESS of 800 or more.
    np.testing.assert_allclose(ours.std(axis=(0, 1)), theirs.std(axis=(0, 1)), rtol=0.15)
