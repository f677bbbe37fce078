"""The sampler and the compression, against exact answers."""

import numpy as np
import pytest
from nz.surveys import assert_mean, observed
from scipy import stats

from unsmear import Catalog, Dirichlet, infer_nz
from unsmear.base.workers import workers
from unsmear.kernels.nz import nuts
from unsmear.kernels.nz.likelihood import Likelihood, log_likelihood
from unsmear.kernels.nz.targets import SmoothTarget
from unsmear.nz import posterior
from unsmear.nz.basis import Basis
from unsmear.nz.chains import Chains, Sampling
from unsmear.nz.compress import Responses, compress, compression_error
from unsmear.nz.diagnostics import effective_size, split_rhat
from unsmear.nz.pools import Exact, Expansion


@pytest.mark.parametrize("alpha", [0.5, 1.0, 4.0])
def test_exact_redshifts_give_the_conjugate_dirichlet(alpha):
    counts, extra = np.array([300, 40, 0, 3, 1]), np.array([0, 10, 0, 2, 6])
    centres = np.arange(5) + 0.5
    fit = infer_nz(
        Catalog.from_redshifts(np.repeat(centres, counts)),
        edges=np.arange(6),
        prior=Dirichlet(alpha),
        reference=np.repeat(centres, extra),
        reference_weight=0.5,
        draws=4000,
        seed=1,
    )
    exact = stats.dirichlet(alpha + counts + 0.5 * extra)
    assert_mean(fit.draws, exact.mean())
    assert_mean((fit.draws - exact.mean()) ** 2, exact.var())


def test_three_bins_match_quadrature():
    rng = np.random.default_rng(2)
    mass = rng.dirichlet([2, 1, 0.5], 150)
    fit = infer_nz(
        Catalog.from_bins(mass, [0, 1, 2, 3], pdfs="likelihood"),
        edges=[0, 1, 2, 3],
        prior=Dirichlet(),
        draws=4000,
        seed=1,
    )
    # The unit square, folded onto the simplex.
    nodes, weights = np.polynomial.legendre.leggauss(120)
    a, b = (axis.ravel() for axis in np.meshgrid((nodes + 1) / 2, (nodes + 1) / 2))
    rho = np.column_stack([a, (1 - a) * b, (1 - a) * (1 - b)])
    density = np.outer(weights, weights).ravel() * (1 - a) * np.prod(rho @ mass.T, axis=1)
    assert_mean(fit.draws, density @ rho / density.sum())
    assert_mean(fit.draws**2, density @ rho**2 / density.sum())


def test_the_smooth_target_without_data_is_its_prior():
    size, sd = 5, 0.4
    nothing = Likelihood(np.ones((1, size)), np.zeros(1), *np.zeros((2, size, size)), np.zeros(0))
    # The change of variables expects data that are not there: it must not alter the answer.
    precision, pull = np.array([0.0, 0.5, 1, 2]), np.array([0.3, -0.5, 0, 1])
    target = SmoothTarget(nothing, np.zeros(size), np.eye(size, size - 1), precision, pull, sd)
    with workers() as pool:
        sampling = Sampling(np.random.default_rng(3).spawn(4), 0)
        chains = Chains.started(target, np.ones(size), sampling, pool)
        chains.warm_up()
        trace = chains.run(8000)
    log_tau = trace.points[:, :, nuts.POSITION, -1:]
    c = np.log(trace.outputs[..., :-1] / trace.outputs[..., -1:])
    standard = np.concatenate([c / np.exp(log_tau), log_tau / sd], axis=-1)
    assert_mean(standard, 0)
    assert_mean(standard**2, 1)


def test_compression_is_exact_to_second_order():
    rng = np.random.default_rng(4)
    catalog, basis = observed(rng.uniform(0, 2, 3000), 0.2, rng), Basis.tents(np.linspace(0, 2, 9))
    rho, direction = rng.dirichlet(np.full(9, 30)), rng.normal(size=9)
    direction -= direction.mean()
    dense = catalog.read().form.masses(basis.cells) @ basis.heights
    responses = Responses(3000, Exact(dense, np.zeros(3000, int), np.ones(3000)))
    with workers() as pool:
        pooled = compress(responses, Expansion(rho, np.eye(9), np.inf), pool).likelihood
        exact = compress(responses, Expansion(rho, np.eye(9), 0.0), pool).likelihood
        draws = rho + np.outer(np.linspace(-0.02, 0.02, 9), direction)
        full = responses.log_likelihoods(draws, pool)
    reported = [compression_error(full, one, one, draws) for one in (pooled, exact)]

    def error(point):
        return np.log(dense @ point).sum() - log_likelihood(pooled, point, np.empty(9))

    small, large = (error(rho + step * direction) - error(rho) for step in (1e-4, 2e-4))
    assert len(pooled.rows) <= 9
    assert large / small == pytest.approx(8, rel=0.05)
    assert reported == pytest.approx([np.std([error(point) for point in draws]), 0], abs=1e-8)


def test_more_galaxies_stay_exact_until_the_check_passes(monkeypatch):
    rng = np.random.default_rng(5)
    catalog = observed(rng.gamma(3, 0.25, 2000), rng.uniform(0.03, 0.2, 2000), rng)
    options = {"edges": np.linspace(0, 4, 21), "prior": Dirichlet(), "draws": 200, "seed": 1}
    loose = infer_nz(catalog, **options).diagnostics
    monkeypatch.setattr(posterior, "MAX_COMPRESSION_ERROR", loose.compression_error / 4)
    strict = infer_nz(catalog, **options).diagnostics
    assert strict.compression_error < loose.compression_error / 4
    assert strict.exact_galaxies > loose.exact_galaxies


def test_the_seed_alone_decides_the_draws():
    rng = np.random.default_rng(6)
    catalog = observed(rng.gamma(3, 0.25, 5000), 0.1, rng, groups=[0.5, 1.0])
    first = infer_nz(catalog, draws=100, threads=1)
    again = infer_nz(catalog, draws=100, threads=3, seed=first.seed)
    other = infer_nz(catalog, draws=100, seed=first.seed + 1)
    assert first.summary() == again.summary()
    assert not np.array_equal(first.draws, other.draws)


@pytest.mark.parametrize("shape", [(4, 1000), (2, 301), (8, 60)])
def test_ess_and_rhat_are_those_of_arviz(shape):
    from arviz_stats.base import array_stats
    from scipy.signal import lfilter

    noise = np.random.default_rng(7).normal(size=shape)
    series = np.array([lfilter([1], [1, -memory], noise) for memory in (-0.7, -0.3, 0, 0.3, 0.6)])
    np.testing.assert_allclose(split_rhat(series), array_stats.rhat(series, method="split"))
    np.testing.assert_allclose(effective_size(series), array_stats.ess(series, method="mean"))
