"""Large catalogs whose PDFs share errors, or repeat themselves."""

from collections import Counter

import numpy as np
import pytest
from nz.surveys import assert_same_posterior, gridded, moments

from unsmear import Catalog, Smooth, infer_nz
from unsmear.base.workers import workers
from unsmear.kernels.nz.likelihood import log_likelihood
from unsmear.nz import census
from unsmear.nz.compress import Responses, compress, values_at
from unsmear.nz.mode import curvature
from unsmear.nz.pools import Exact, Expansion, of_rows
from unsmear.nz.ripples import Ripples

NODES = np.linspace(0, 3, 101)
RIPPLE = 1 + 0.04 * np.random.default_rng(0).normal(size=NODES.size)
SIZE, COPIES = 25_000, 6


@pytest.fixture(autouse=True)
def pool():
    with workers(1) as threads:
        yield threads


def rippled(seed):
    rng = np.random.default_rng(seed)
    z = rng.normal(3 * rng.beta(2.5, 6, SIZE), 0.1)
    return Catalog.from_grid(gridded(z, 0.1, NODES) * RIPPLE, NODES, pdfs="likelihood")


def fitted(make, chunks, seed):
    catalog = Catalog.from_chunks(make, [SIZE] * chunks, groups=[0.6, 1.1])
    # An adaptive prior can have two peaks, between which any rounding decides.
    return infer_nz(catalog, edges=NODES[::10], prior=Smooth(adaptive=False), draws=400, seed=seed)


@pytest.mark.parametrize("distinct", [1, COPIES])
def test_shared_ripples_take_three_passes_and_give_the_answer_in_memory(distinct, monkeypatch):
    reads, chunks = Counter(), [rippled(seed) for seed in range(distinct)]

    def make(i):
        reads[i] += 1
        return chunks[i % distinct]

    fit = fitted(make, COPIES, seed=1)
    assert reads[1] == 3
    assert fit.diagnostics.ripples > 0.005 and fit.diagnostics.compression_error < 0.25
    monkeypatch.setattr(census, "SUBSAMPLE", COPIES * SIZE)
    assert_same_posterior(fit, fitted(make, COPIES, seed=2))


def test_copies_of_a_catalog_narrow_no_error_bar():
    catalog = rippled(0)
    one, many = (moments(fitted(lambda _: catalog, count, count)) for count in (1, COPIES))
    # The excess is measured to a factor of 1.5. Left out, it would give 1 / sqrt(6) = 0.41.
    ratios = many.std(axis=(0, 1)) / one.std(axis=(0, 1))
    assert np.all(np.abs(np.log(ratios)) < np.log(1.5))


def honest_rows(size, galaxies, error, rng):
    """Responses to even functions, and the fractions that they were drawn from."""
    rho = rng.dirichlet(np.full(size, 30))
    z = rng.normal(rng.choice(size, galaxies, p=rho), error)
    return gridded(z, np.reshape(error, (-1, 1)), np.arange(size)) + 1e-12, rho


@pytest.mark.parametrize("copies", [1, 8, 100])
def test_the_excess_counts_the_copies_of_each_galaxy(copies):
    rng = np.random.default_rng(copies)
    # With PDFs all of one width, a ripple could mimic the excess.
    rows, rho = honest_rows(100, 60_000, 6 ** rng.random(60_000), rng)
    found = Ripples().measured(of_rows(rows, np.full(len(rows), float(copies))), rho)
    # Only the score's terms that are too fine for a population, yet hold some galaxies, tell.
    posteriors = rows * rho / (rows @ rho)[:, None]
    powers = np.linalg.eigvalsh(posteriors.T @ posteriors)
    terms = np.sum((powers > 0.02) & (powers < 100))
    # Half a step of the search, and 3 standard errors of a variance.
    assert abs(np.log(found.worth * copies)) < 0.5 * np.log(1.5) + 3 * np.sqrt(2 / terms)
    assert bool(found) == (copies > 1)


def test_an_excess_undoes_the_copies_even_of_lone_galaxies():
    rng = np.random.default_rng(0)
    rows, rho = honest_rows(12, 300, 1.5, rng)
    weights, draws = rng.choice([1.0, 400.0], len(rows)), rng.dirichlet(2000 * rho, 20)
    once = Ripples(0.03).discount(of_rows(rows, weights), rho)
    copied = Ripples(0.03, excess=99).discount(of_rows(rows, 100 * weights), rho)
    np.testing.assert_allclose(values_at(copied, draws), values_at(once, draws), rtol=1e-6)


def test_an_excess_alone_divides_the_slope_of_the_likelihood():
    rows, rho = honest_rows(12, 300, 1.5, np.random.default_rng(0))
    slope = np.empty(rho.size)
    log_likelihood(Ripples(1e-9, excess=3).discount(of_rows(rows, np.ones(300)), rho), rho, slope)
    expected = (rows / (rows @ rho)[:, None]).sum(axis=0) / 4
    np.testing.assert_allclose(np.diff(slope), np.diff(expected), atol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_a_discount_stays_concave_though_the_pools_are_rounded_and_off_centre(seed, pool):
    rng = np.random.default_rng(seed)
    rows, centre = honest_rows(40, 20_000, rng.uniform(3, 5, 20_000), rng)
    rows = rows.astype(np.float32)  # as in a pass
    responses = Responses(len(rows), Exact(rows, np.zeros(len(rows), int), np.ones(len(rows))))
    pooled = compress(responses, Expansion(centre, np.zeros((40, 40)), 1.0), pool).likelihood
    along = np.diff(np.eye(40), axis=0)
    for rho in rng.dirichlet(400 * centre, 20):
        bends = along @ curvature(Ripples(0.2, 4.0).discount(pooled, rho), rho) @ along.T
        assert np.linalg.eigvalsh(bends)[0] > -1e-9 * np.abs(bends).max()
