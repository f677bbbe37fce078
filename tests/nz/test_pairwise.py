"""Users' own priors and the pairwise sampler, against exact answers and the fast sampler."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from nz.surveys import assert_mean, observed
from scipy import stats
from scipy.optimize import brentq
from scipy.special import logsumexp

from unsmear import Catalog, Clustering, Dirichlet, InputError, infer_nz, mock_survey
from unsmear.kernels.nz.likelihood import Likelihood
from unsmear.nz import pairwise, search
from unsmear.nz.priors import LogPrior

EDGES = np.arange(4)


@pytest.fixture(scope="module")
def mass():
    return np.random.default_rng(2).dirichlet([2, 1, 0.5], 60)


def fit_of(mass, prior, **options):
    catalog = Catalog.from_bins(mass, EDGES, pdfs="likelihood")
    return infer_nz(catalog, **{"edges": EDGES, "prior": prior, "seed": 1} | options)


@pytest.mark.parametrize("seed", range(5))
def test_a_move_is_in_detailed_balance(seed):
    """The density of each direction's proposal is measured from the moves themselves."""
    rng, pair = np.random.default_rng(seed), np.array([3, 1])
    rows, weights, stiffness = rng.random((30, 4)), rng.random(30), np.ones((2, 4, 4))
    rest = Likelihood(np.zeros((0, 4)), np.zeros(0), np.eye(4), np.zeros((0, 4)), np.zeros(0))
    columns = np.vstack([rows.T, weights]).copy()
    stiffness[0] = 5000

    def move(rho, normal):
        state, proposal = np.r_[rho, rows @ rho, -0.5 * rho @ rho], np.empty(35)
        change = pairwise.propose(columns, rest, stiffness, pair, normal, state, proposal)
        return proposal[:4], change

    def log_flow(start, end):
        """The likelihood at `start`, times the density of proposing `end` from it."""
        normal = brentq(lambda x: move(start, x)[0][3] - end[3], -10, 10, xtol=1e-13)
        slope = (move(start, normal + 1e-5)[0][3] - move(start, normal - 1e-5)[0][3]) / 2e-5
        log_likelihood = weights @ np.log(rows @ start) - 0.5 * start @ start
        return log_likelihood + stats.norm.logpdf(normal) - np.log(slope)

    before = rng.dirichlet([5, 5, 5, 2])
    after, change = move(before, rng.normal())
    assert after.sum() == pytest.approx(1, abs=1e-12)
    assert change == pytest.approx(log_flow(after, before) - log_flow(before, after), abs=1e-6)


def test_exact_redshifts_give_the_conjugate_dirichlet():
    counts, alpha = np.array([300, 40, 0, 3, 1]), np.array([1, 3, 0.7, 1, 2])
    fit = infer_nz(
        Catalog.from_redshifts(np.repeat(np.arange(5) + 0.5, counts)),
        edges=np.arange(6),
        prior=LogPrior(lambda rho: (alpha - 1) @ np.log(rho)),
        draws=2000,
        seed=1,
    )
    exact = stats.dirichlet(alpha + counts)
    assert_mean(fit.draws, exact.mean())
    assert_mean((fit.draws - exact.mean()) ** 2, exact.var())


def test_a_prior_with_a_wall_matches_quadrature(mass):
    def rising(rho):
        return -20 * rho[1] ** 2 if rho[2] > rho[0] else -np.inf

    fit = fit_of(mass, LogPrior(rising, start=[1, 1, 2]))
    # The unit square, folded onto the half of the simplex that the prior allows.
    nodes, weights = np.polynomial.legendre.leggauss(120)
    a, b = (axis.ravel() for axis in np.meshgrid((nodes + 1) / 2, (nodes + 1) / 4))
    rho = np.column_stack([(1 - a) * b, a, (1 - a) * (1 - b)])
    density = np.outer(weights, weights).ravel() * (1 - a) * np.exp(-20 * a**2)
    density *= np.prod(rho @ mass.T, axis=1)
    assert (fit.draws[..., 2] > fit.draws[..., 0]).all()
    assert_mean(fit.draws, density @ rho / density.sum())
    assert_mean(fit.draws**2, density @ rho**2 / density.sum())


@pytest.mark.parametrize("kernel", [None, 0.15])
def test_the_pairwise_sampler_agrees_with_the_fast_one(kernel):
    """With galaxies beyond the edges, groups, a reference sample and a clustering signal."""
    rng, edges = np.random.default_rng(4), np.linspace(0, 2, 9)
    catalog = observed(rng.gamma(3, 0.25, 3000), 0.1, rng, groups=[0.7])
    signal = stats.gamma(3, scale=0.25).pdf(edges[1:] - 0.125) + rng.normal(0, 0.02, 8)
    options = {
        "edges": edges,
        "reference": rng.gamma(3, 0.25, 300),
        "clustering": Clustering(edges, signal, np.full(8, 0.02**2)),
        "seed": 1,
    }
    fast = infer_nz(catalog, prior=Dirichlet(1, kernel), **options)
    slow = infer_nz(catalog, prior=LogPrior(lambda _rho: 0.0, kernel), **options)
    assert_mean(slow.draws - fast.draws, 0)
    assert_mean(
        (slow.draws - slow.draws.mean((0, 1))) ** 2 - (fast.draws - fast.result.whole.mean) ** 2, 0
    )
    assert_mean(slow.groups["1"].moment_draws - fast.groups["1"].moment_draws, 0)
    assert array_stats.ess(np.moveaxis(slow.draws, -1, 0)).min() > 200


@pytest.mark.parametrize("prior", [Dirichlet(3), LogPrior(lambda rho: 2 * np.log(rho).sum())])
def test_each_draw_has_its_log_posterior(mass, prior, monkeypatch):
    monkeypatch.setattr(search, "_FIRST_TOLERANCE", 0.0)  # No galaxy is pooled.
    fit = fit_of(mass, prior, draws=100)
    plain = np.log(fit.draws @ mass.T).sum(axis=-1) + 2 * np.log(fit.draws).sum(axis=-1)
    assert plain.std() > 0.5
    assert np.std(fit.log_posterior - plain) < 1e-9


def test_the_smooth_log_prior_is_a_scale_mixture_of_gaussians(mass):
    run = fit_of(mass, None, draws=10).run.posteriors[0][0]
    prior, draws = run.prior, run.rho[0]
    bends = (np.log(draws) - prior.offset) @ prior.bends.T
    covariance = (prior.parts * prior.variances) @ prior.parts.T
    nodes, weights = np.polynomial.hermite_e.hermegauss(150)
    terms = [
        stats.multivariate_normal(cov=np.exp(0.8 * x) * covariance).logpdf(bends) for x in nodes
    ]
    assert np.std(prior.log_prior(draws) - logsumexp(terms, axis=0, b=weights[:, None])) < 1e-3


@pytest.mark.parametrize(
    ("prior", "words"),
    [
        (LogPrior(lambda rho: np.nan), "must return one number"),
        (LogPrior(lambda rho: rho), "must return one number"),
        (LogPrior(lambda rho: None), "must return one number"),
        (LogPrior(lambda rho: -np.inf), "start="),
        (LogPrior(np.sum, start=[1, 0, 1]), "positive"),
        (LogPrior(3), "takes a function"),
        (np.sum, "LogPrior"),
        (Dirichlet(kernel=0.1), "at least 0.25"),
    ],
)
def test_a_bad_prior_is_named(mass, prior, words):
    with pytest.raises(InputError, match=words):
        fit_of(mass, prior)


def test_a_flat_log_prior_matches_dirichlet_with_strata_and_weights():
    survey = mock_survey(1500, seed=1)
    catalog = survey.catalog(strata=survey.magnitude > 24, weights=1 / (1 + np.abs(survey.z)))
    fits = [
        infer_nz(catalog, edges=np.linspace(0, 5, 11), prior=prior, draws=200, seed=1)
        for prior in (LogPrior(lambda _: 0.0), Dirichlet(1))
    ]
    error = fits[0].mean_z.sd * 1.25 * np.sqrt(sum(1 / fit.diagnostics.min_ess for fit in fits))
    assert abs(fits[0].mean_z.value - fits[1].mean_z.value) < 4 * error
