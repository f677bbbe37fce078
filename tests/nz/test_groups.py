"""Tomography, weights and strata."""

import numpy as np
import pytest
from nz.surveys import holds, observed, warned
from scipy import stats

from unsmear import Catalog, Dirichlet, InputError, infer_nz
from unsmear.base.workers import workers
from unsmear.nz.diagnostics import ess_and_rhat
from unsmear.nz.distribution import Distribution

CUTS = [0.8, 1.2]


@pytest.fixture(scope="module")
def population():
    """True and observed redshifts, far more of them than any catalog here holds."""
    rng = np.random.default_rng(0)
    true_z = rng.normal(1, 0.25, 2_000_000)
    return true_z, rng.normal(true_z, 0.15)


def catalog_of(z, **options):
    return Catalog.from_gaussians(z, 0.15, pdfs="likelihood", **options)


def test_groups_hold_the_population_of_each_cut_and_add_up_to_the_whole(population):
    true_z, z = population
    fit = infer_nz(catalog_of(z[:10_000], groups=CUTS), seed=1)
    plain = infer_nz(catalog_of(z[:10_000]), seed=1)
    for label in range(3):
        members, group = true_z[np.digitize(z, CUTS) == label], fit.groups[str(label)]
        assert group.galaxies == np.sum(np.digitize(z[:10_000], CUTS) == label)
        assert holds(group.mean_z, members.mean())
        assert holds(group.width, members.std())
    # The same seed draws the same parent, so the sum of the groups must follow it draw by draw.
    gap = fit.result.whole.moment_draws - plain.result.whole.moment_draws
    assert gap[..., 0].std() < 0.1 * plain.mean_z.sd
    sds = [getattr(group, name).sd for name in ("mean_z", "width") for group in fit.groups.values()]
    np.testing.assert_allclose(np.sqrt(np.diag(fit.group_covariance())), sds, rtol=1e-3)
    assert not fit.warnings


def test_errors_of_groups_match_the_scatter_between_catalogs(population):
    true_z, z = population
    weights, labels, scores = 1 / (1 + z**2), np.digitize(z, CUTS), []
    truth = [np.average(true_z, weights=weights * (labels == label)) for label in range(3)]
    for seed, rows in enumerate(np.arange(40_000).reshape(40, -1)):
        catalog = catalog_of(z[rows], groups=labels[rows], weights=weights[rows])
        groups = infer_nz(catalog, edges=[0, 4], draws=100, seed=seed).groups.values()
        scores += [(g.mean_z.value - t) / g.mean_z.sd for g, t in zip(groups, truth, strict=True)]
    # The rms of 120 unit Gaussians has a standard deviation of 0.065.
    assert np.sqrt(np.mean(np.square(scores))) == pytest.approx(1, abs=0.2)


def test_weights_change_the_distribution_and_not_the_likelihood(population):
    true_z, z = population
    weights = np.exp(-2 * z)
    fit, scaled = (
        infer_nz(catalog_of(z[:5000], weights=scale * weights[:5000]), draws=300, seed=1)
        for scale in (1, 1e6)
    )
    assert holds(fit.mean_z, np.average(true_z, weights=weights))
    assert holds(scaled.mean_z, fit.mean_z.value, sigmas=0.2)
    assert scaled.mean_z.sd == pytest.approx(fit.mean_z.sd, rel=0.12)


def test_labels_that_know_the_redshift_are_right_as_strata_and_flagged_as_groups():
    rng = np.random.default_rng(1)
    faint = rng.random(8000) < 0.3
    true_z, labels = rng.normal(0.9 + 0.25 * faint, 0.15), np.where(faint, b"faint", b"bright")
    fit = infer_nz(observed(true_z, 0.15, rng, strata=labels, groups=labels), draws=500, seed=1)
    for parts in (fit.strata, fit.groups):
        assert holds(parts["faint"].mean_z, 1.15)
        assert holds(parts["bright"].mean_z, 0.9)
    assert holds(fit.mean_z, 0.975)
    assert not fit.warnings
    wrong = infer_nz(observed(true_z, 0.15, rng, groups=labels, weights=1 + 3 * faint), seed=1)
    assert not holds(wrong.groups["faint"].mean_z, 1.15)
    assert warned(wrong, "Group faint disagrees")
    assert warned(wrong, "The weight may disagree")


@pytest.mark.parametrize("seed", range(3))
def test_a_weight_set_by_magnitude_is_flagged_and_a_noisy_one_of_the_photo_z_is_not(seed):
    rng = np.random.default_rng(seed)
    true_z = rng.normal(1, 0.15, 20_000)
    z, magnitude = rng.normal(true_z, 0.1), rng.normal(3 * (true_z - 1), 1)
    lensing, noisy = 1 / (1 + np.exp(magnitude)), rng.uniform(0.5, 1.5, z.size) / (1 + z**2)
    for weights, sound in ((lensing, False), (noisy, True)):
        catalog = Catalog.from_gaussians(z, 0.1, pdfs="likelihood", weights=weights)
        fit = infer_nz(catalog, draws=100, seed=1)
        assert holds(fit.mean_z, np.average(true_z, weights=weights)) == sound
        assert warned(fit, "The weight may disagree") != sound
        assert any("photo-z times noise" in note for note in fit.notes) == sound


def test_a_pre_cut_bin_is_recognised(population):
    z = population[1][:20_000]
    fit = infer_nz(catalog_of(z[(z > 0.8) & (z < 1.4)]), draws=100, seed=1)
    assert warned(fit, "pre-cut tomographic bin")


def test_pdfs_that_no_population_could_produce_are_flagged():
    z = np.random.default_rng(2).normal(1, 0.1, 3000)
    assert warned(infer_nz(catalog_of(z), draws=100, seed=1), "No population could have produced")


def test_blank_labels_and_weightless_groups_are_named(population):
    labels = np.resize([1.0, 2.0, np.nan], 300)
    catalog = catalog_of(population[1][:300], groups=labels, weights=labels != 2)
    fit = infer_nz(catalog, draws=100, seed=1)
    assert list(fit.groups) == ["1"]
    assert warned(fit, "100 galaxies have a blank group label")
    assert warned(fit, "no weight within the edges: 2")


def test_a_continuous_column_is_no_grouping(population):
    z = population[1][:500]
    with pytest.raises(InputError, match="500 distinct labels"):
        infer_nz(catalog_of(z, groups=z))


def test_bins_that_are_often_exactly_zero_do_not_look_unconverged():
    draws = np.random.default_rng(3).normal(0.3, 1, (4, 1000, 7)).clip(0)
    draws[..., -4:] = 1
    with workers() as pool:
        ess, rhat = ess_and_rhat(Distribution.from_tallies(draws, 1), [1000], pool)
    assert ess > 3000
    assert rhat < 1.005


def test_the_noise_of_a_sampled_prior_does_not_move_the_groups(population):
    truths = [population[0][np.digitize(population[1], CUTS) == k].mean() for k in range(3)]
    pulls = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        z = rng.normal(rng.normal(1, 0.25, 4000), 0.15)
        # Posteriors under a normal prior of width 0.3, which is known only from a sample.
        catalog = Catalog.from_gaussians(
            1 + 0.8 * (z - 1),
            0.15 * 0.8**0.5,
            pdfs="posterior",
            interim_prior=np.abs(rng.normal(1, 0.3, 20_000)),
            groups=np.digitize(z, CUTS),
        )
        means = [group.mean_z for group in infer_nz(catalog, draws=300, seed=1).groups.values()]
        pulls += [(mean.value - truth) / mean.sd for mean, truth in zip(means, truths, strict=True)]
    assert np.sum(np.square(pulls)) < stats.chi2.ppf(0.999, len(pulls))


def test_groups_add_up_to_the_parent_even_where_no_galaxy_was_seen():
    rng = np.random.default_rng(0)
    catalog = observed(rng.gamma(3, 0.1, 500), 0.1, rng)
    options = {"edges": np.linspace(0, 4, 21), "prior": Dirichlet(0.5), "draws": 50, "seed": 1}
    split = infer_nz(catalog.described(groups=[0.3]), **options)
    np.testing.assert_allclose(split.draws, infer_nz(catalog, **options).draws, rtol=1e-5)
    assert split.groups["0"].mean[-1] < 0.01 * split.groups["1"].mean[-1]
