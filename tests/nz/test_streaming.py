"""Catalogs that are not held in memory: the same answer in three passes."""

import tracemalloc
from collections import Counter

import numpy as np
import pytest
from nz.surveys import assert_mean, assert_same_posterior, holds, moments, observed, warned

from unsmear import (
    Calibration,
    Catalog,
    Density,
    Dirichlet,
    InputError,
    compare_nz,
    continue_nz,
    infer_nz,
)
from unsmear.nz import census, checks, parts, streaming, validate

SIZE, CHUNK = 30_000, 2500
EDGES = np.linspace(0, 3, 7)
rng = np.random.default_rng(0)
TRUE_Z = rng.gamma(3, 0.25, SIZE)
Z = rng.normal(TRUE_Z, 0.12)
Z[::1000] = -99
WEIGHTS, FIELD = 1e-25 * rng.uniform(0.5, 1, SIZE) / (1 + Z**2), rng.random(SIZE) < 0.1


def galaxies(rows, **options):
    columns = {"weights": WEIGHTS[rows], "true_z": TRUE_Z[rows], "groups": [0.5, 1.0]} | options
    return Catalog.from_gaussians(Z[rows], 0.12, pdfs="likelihood", **columns)


def in_chunks(order, reads=None, **columns):
    def make(i):
        if reads is not None:
            reads[i] += 1
        rows = order[i * CHUNK : (i + 1) * CHUNK]
        return galaxies(rows, **{name: values[rows] for name, values in columns.items()})

    return Catalog.from_chunks(make, [CHUNK] * (SIZE // CHUNK))


@pytest.fixture(scope="module")
def held():
    """All in memory, with no pooling before the sampler's own."""
    return infer_nz(galaxies(slice(None)), edges=EDGES, draws=400, seed=1)


@pytest.fixture
def small_subsample(monkeypatch):
    monkeypatch.setattr(parts, "MOST_ROWS", 2 * CHUNK)
    monkeypatch.setattr(census, "SUBSAMPLE", 2048)


@pytest.mark.parametrize("order", [np.argsort(Z), np.argsort(-Z), rng.permutation(SIZE)])
def test_three_passes_in_any_order_give_the_answer_in_memory(
    held, small_subsample, order, tmp_path
):
    reads = Counter()
    catalog = in_chunks(order, reads)
    reads.clear()
    fit = infer_nz(catalog, edges=EDGES, draws=400, seed=2)
    continue_nz(fit, draws=10)
    fit.save(tmp_path / "result.nc")
    assert reads == dict.fromkeys(range(SIZE // CHUNK), 3)
    assert_same_posterior(fit, held)
    assert fit.diagnostics.compression_error < 0.25
    assert fit.findings[0].rows.tolist() == np.flatnonzero(Z[order] == -99).tolist()
    for name, group in held.stack.groups.items():
        assert fit.groups[name].galaxies == group.galaxies
        np.testing.assert_allclose(fit.stack.groups[name].mean, group.mean, atol=1e-9)
    truths = [one.record.arrays("truth")["group_fraction"] for one in (fit, held)]
    np.testing.assert_allclose(*truths)


def test_strata_share_their_passes(monkeypatch):
    options = {"edges": np.linspace(0, 4, 17), "prior": Dirichlet(), "draws": 400}
    expected = infer_nz(galaxies(slice(None), strata=FIELD), seed=1, **options)
    monkeypatch.setattr(census, "SUBSAMPLE", 2048)
    reads = Counter()
    fit = infer_nz(in_chunks(np.argsort(FIELD), reads, strata=FIELD), seed=2, **options)
    assert reads[1] == 3
    assert_same_posterior(fit, expected)


def test_corrections_share_their_passes(monkeypatch):
    known = Calibration(galaxies(slice(300)))
    options = {"edges": EDGES, "calibration": known, "chains": 8, "draws": 20, "seed": 1}
    expected = infer_nz(galaxies(slice(None)), **options)
    monkeypatch.setattr(census, "SUBSAMPLE", 2048)
    reads = Counter()
    fit = infer_nz(in_chunks(np.argsort(Z), reads), **options)
    assert reads[1] == 3
    # The seed gives both the same corrections, so only the draws within each differ.
    assert_mean(moments(fit) - moments(expected), 0)


def test_a_failed_check_is_reported_and_costs_neither_a_pass_nor_a_galaxy(
    held, small_subsample, monkeypatch
):
    for module in (streaming, checks):
        monkeypatch.setattr(module, "MAX_COMPRESSION_ERROR", 0)
    reads = Counter()
    fit = infer_nz(in_chunks(np.argsort(Z), reads), edges=EDGES, draws=400, seed=2)
    pooling_error = fit.run.populations[0].readings[0].responses.error
    assert reads[1] == 3
    assert 0 < pooling_error <= fit.diagnostics.compression_error
    assert warned(fit, "The compressed likelihood differs")
    assert_same_posterior(fit, held)


def test_the_other_methods_and_the_galaxies_stream(held, small_subsample, monkeypatch):
    fit = infer_nz(in_chunks(np.arange(SIZE)), edges=EDGES, draws=50, seed=1)
    ours, theirs = (compare_nz(one).methods for one in (fit, held))
    for name in ("stack, Poisson", "maximum likelihood"):
        assert abs(ours[name].mean_z.value - theirs[name].mean_z.value) < 0.1 * held.mean_z.sd
    means = np.concatenate([chunk.mean for chunk in fit.galaxy_chunks()])
    assert np.array_equal(np.isnan(means), Z == -99)
    assert np.nanmean(np.abs(means - held.galaxies().mean)) < 0.01 * 0.12
    monkeypatch.setattr(validate, "_MOST_VALUES", SIZE)
    with pytest.raises(InputError, match="galaxy_chunks"):
        fit.galaxies()


def generated(number):
    rng = np.random.default_rng(number)
    true_z = rng.gamma(3, 0.25, 20_000).clip(max=3)
    weights = np.where(rng.random(true_z.size) < 0.1, np.nan, 2.0)
    return observed(true_z, 0.2, rng, true_z=true_z, groups=[1.0], weights=weights, ids=true_z)


def test_memory_does_not_grow_with_the_catalog(small_subsample):
    def peak(chunks):
        catalog = Catalog.from_chunks(generated, [20_000] * chunks)
        tracemalloc.start()
        fit = infer_nz(catalog, edges=EDGES, prior=Dirichlet(), draws=20, threads=1, seed=1)
        assert fit.record
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)
    # One more number per galaxy would add 11 MB.
    assert peak(80) - peak(10) < 3e6


def test_the_rows_that_stay_exact_are_capped(held, small_subsample, monkeypatch):
    monkeypatch.setattr(streaming, "_TOLERANCE", 1e-4)
    monkeypatch.setattr(streaming, "_MOST_EXACT_VALUES", 0)
    monkeypatch.setattr(streaming, "_FEWEST_EXACT", 1000)
    fit = infer_nz(in_chunks(np.argsort(Z)), edges=EDGES, draws=400, seed=2)
    assert 250 < fit.run.populations[0].readings[0].responses.exact_galaxies <= 1000
    assert_same_posterior(fit, held)


def test_the_subsample_is_fair_to_rare_strata_and_rare_true_redshifts(small_subsample, monkeypatch):
    monkeypatch.setattr(parts, "MOST_ROWS", 1000)
    rare = np.arange(SIZE) % 100 == 1
    catalog = galaxies(np.argsort(Z), strata=rare, true_z=np.where(rare, 1.0, np.nan))
    sample = infer_nz(catalog, method="stack", draws=10).sample
    assert len(sample.subsample(1)) == len(sample.census.of_known_redshift()) == rare.sum() - 1
    drawn = sample.random(2000)
    assert len(drawn) == 2000
    assert abs(drawn.rows.mean() / SIZE - 0.5) < 4 / np.sqrt(12 * 2000)
    assert abs(drawn.strata.sum() - 20) < 4 * np.sqrt(20)


def test_chunks_of_bad_rows_and_priors_by_object_stream(monkeypatch):
    monkeypatch.setattr(parts, "MOST_ROWS", 1000)
    nodes, classes = np.linspace(0, 6, 61), np.arange(SIZE) % 3 - 1
    prior = Density(nodes, np.exp(np.outer([-1, 1], nodes)), classes)
    # A prior exp(k z) moves a Gaussian by k sigma^2.
    z = np.where(np.arange(SIZE) < 2000, -99, Z + np.array([0, -1, 1])[classes + 1] * 0.12**2)
    catalog = Catalog.from_gaussians(z, 0.12, pdfs="posterior", interim_prior=prior, groups=[1.0])
    options = {"edges": EDGES, "draws": 400}
    expected = infer_nz(galaxies(slice(2000, None), weights=None, groups=[1.0]), seed=1, **options)
    monkeypatch.setattr(census, "SUBSAMPLE", 2048)
    fit = infer_nz(catalog, seed=2, **options)
    # The fits differ in their knots, and so a little in their priors.
    assert holds(fit.mean_z, expected.mean_z.value, sigmas=0.3)
    assert fit.result.whole.galaxies == expected.result.whole.galaxies


def test_chunks_that_break_their_promise_are_refused():
    with pytest.raises(InputError, match="Chunk 1 must have 20,001 galaxies"):
        infer_nz(Catalog.from_chunks(generated, [20_000, 20_001]))
