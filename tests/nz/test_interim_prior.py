"""Posterior PDFs: dividing out their prior, and what to do when it is imperfect."""

import numpy as np
import pytest
from nz.surveys import distance, gridded, holds, warned
from scipy import stats

from unsmear import Catalog, Density, InputError, Smooth, infer_nz

NODES = np.linspace(0, 3, 301)
EDGES = np.linspace(0, 3, 61)
PRIORS = np.array([NODES * np.exp(-4 * NODES) + 1e-3, NODES**2 * np.exp(-NODES) + 1e-2])


@pytest.fixture(scope="module")
def likelihoods():
    rng = np.random.default_rng(0)
    return gridded(rng.normal(rng.normal(1, 0.2, 4000), 0.15), 0.15, NODES)


def fitted(values, **options):
    return infer_nz(Catalog.from_grid(values, NODES, **options), edges=EDGES, seed=1)


@pytest.mark.parametrize("kind", ["shared", "by class", "by object"])
def test_dividing_out_the_prior_gives_back_the_fit_to_the_likelihoods(likelihoods, kind):
    classes = np.arange(len(likelihoods)) % 3 - 1 if kind != "shared" else 0
    curves = np.vstack([PRIORS, np.ones(NODES.size)])[classes]
    prior = Density(NODES, PRIORS, classes) if kind == "by class" else Density(NODES, curves)
    fit = fitted(likelihoods * curves, pdfs="posterior", interim_prior=prior)
    plain = fitted(likelihoods, pdfs="likelihood")
    # Each median of 4,000 draws is good to 0.02 standard deviations.
    assert holds(fit.mean_z, plain.mean_z.value, sigmas=0.15)
    assert holds(fit.width, plain.width.value, sigmas=0.3)
    assert not holds(fit.mean_z, fit.stack.whole.mean_z.value) or kind != "shared"


@pytest.mark.parametrize("size", [300, 30_000])
def test_a_prior_given_as_a_sample_brings_its_noise_into_the_errors(likelihoods, size):
    posteriors, scores = likelihoods * NODES**2 * np.exp(-NODES / 0.3), []
    for seed in range(8):
        training = np.random.default_rng(seed).gamma(3, 0.3, size)
        catalog = Catalog.from_grid(posteriors, NODES, pdfs="posterior", interim_prior=training)
        fit = infer_nz(catalog, edges=EDGES, draws=100, seed=1)
        scores += [(fit.mean_z.value - 1) / fit.mean_z.sd, (fit.width.value - 0.2) / fit.width.sd]
        assert np.abs(fit.result.whole.mean - np.diff(stats.norm.cdf(EDGES, 1, 0.2))).sum() < 0.2
    # The fits share their galaxies, so these are between 2 and 16 independent unit Gaussians.
    assert np.mean(np.square(scores)) < stats.chi2.ppf(0.99, 2) / 2


def test_ripples_that_all_pdfs_share_do_not_become_spikes():
    rng = np.random.default_rng(2)
    true_z = rng.normal(1.2, 0.3, 20_000)
    ripple = 1 + 0.03 * np.interp(NODES, EDGES, rng.normal(size=EDGES.size))
    values = gridded(rng.normal(true_z, 0.08), 0.08, NODES) * ripple
    catalog = Catalog.from_grid(values, NODES, pdfs="likelihood")
    fit = infer_nz(catalog, edges=EDGES, draws=200, seed=1)
    trusting = infer_nz(catalog, edges=EDGES, prior=Smooth(ripples=False), draws=20, seed=1)
    assert 0.01 < fit.diagnostics.ripples < 0.06
    assert distance(fit.result.whole.mean, true_z, EDGES) < 0.04
    assert distance(trusting.result.whole.mean, true_z, EDGES) > 0.08


def test_blind_ranges_are_reported(likelihoods):
    curve = 1.0 * (NODES <= 2)
    fit = fitted(likelihoods * curve, pdfs="posterior", interim_prior=Density(NODES, curve))
    np.testing.assert_allclose(fit.blind, [(2, 3)], atol=0.03)
    assert warned(fit, "blind from z = 2.01 to 3")


def test_the_user_must_say_what_the_pdfs_are(likelihoods):
    with pytest.raises(InputError, match=r"--pdfs posterior.*--method stack"):
        fitted(likelihoods)
    with pytest.raises(InputError, match=r"--interim-prior.*--calibration.*--method stack"):
        fitted(likelihoods, pdfs="posterior")


def test_joined_catalogs_keep_their_own_priors():
    parts = [
        Catalog.from_gaussians([1, 1], 0.1, pdfs="posterior", interim_prior=Density(NODES, curve))
        for curve in PRIORS
    ]
    prior = Catalog.concatenate(parts).read().interim_prior
    np.testing.assert_allclose(prior.values[prior.classes], PRIORS[[0, 0, 1, 1]])


def test_gaussians_that_only_approximate_posteriors_do_not_pile_up_where_the_prior_vanishes():
    rng = np.random.default_rng(3)
    true_z, curve = rng.gamma(3, 0.2, 10_000), NODES**2 * np.exp(-NODES / 0.25)
    exact = gridded(rng.normal(true_z, 0.12), 0.12, NODES) * curve
    exact /= exact.sum(axis=1, keepdims=True)
    mean, prior = exact @ NODES, Density(NODES, curve)
    sd = np.sqrt(exact @ NODES**2 - mean**2)
    catalog = Catalog.from_gaussians(mean, sd, pdfs="posterior", interim_prior=prior)
    fit = infer_nz(catalog, edges=EDGES, draws=300, seed=1)
    assert holds(fit.mean_z, 0.6)
    assert any("filled in" in note for note in fit.notes)


def test_real_spikes_that_are_plain_to_see_are_not_put_down_to_ripples():
    rng = np.random.default_rng(4)
    z = rng.normal(rng.choice([0.425, 0.925, 1.425], 3000), 0.004)
    means = np.column_stack([z, rng.uniform(0, 3, z.size)])
    options = {"pdfs": "posterior", "interim_prior": rng.gamma(2, 0.6, 200)}
    catalog = Catalog.from_mixtures(means, 0.004, [0.9, 0.1], **options)
    fit = infer_nz(catalog, edges=EDGES, draws=20, seed=1)
    assert distance(fit.result.whole.mean, z, EDGES) < 0.05
