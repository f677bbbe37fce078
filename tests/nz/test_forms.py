"""Each form's integrals, against SciPy and quadrature."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from unsmear import Catalog, InputError
from unsmear.nz.basis import Basis
from unsmear.nz.integrals import Integrals

EDGES = np.array([-0.5, 0.0, 0.13, 0.5, 0.52, 1.0, 1.7, 4.0])
CDF_ERROR = 1e-7  # twice that of the polynomial for the normal CDF


def masses(catalog, edges=EDGES):
    return catalog.read().form.masses(edges)


def quadrature(density, points):
    def part(low, high):
        return integrate.quad(density, low, high, points=np.clip(points, low, high))[0]

    return np.array(list(map(part, EDGES[:-1], EDGES[1:], strict=True))) / part(-5, 10)


def test_mixtures():
    rng = np.random.default_rng(0)
    means, stds, fractions = rng.uniform([0, 0.001, 0], [2, 0.5, 5], (20, 3, 3)).transpose(2, 0, 1)
    cdfs = stats.norm.cdf(EDGES, means[..., None], stds[..., None])
    expected = np.einsum("gc,gck->gk", fractions, np.diff(cdfs)) / fractions.sum(1)[:, None]
    found = masses(Catalog.from_mixtures(means, stds, fractions))
    np.testing.assert_allclose(found, expected, atol=CDF_ERROR)


def test_two_sided_errors():
    expected = quadrature(lambda z: np.exp(-0.5 * ((z - 0.6) / (0.1, 0.4)[z > 0.6]) ** 2), [0.6])
    found = masses(Catalog.from_two_sided([0.6], [0.1], [0.4]))
    np.testing.assert_allclose(found[0], expected, atol=2 * CDF_ERROR)


def test_an_uneven_grid_is_integrated_between_its_nodes():
    nodes, values = np.array([0.05, 0.2, 0.9, 1.0, 2.5]), np.array([1, 3, 0.2, 2, 0.5])
    expected = quadrature(lambda z: np.interp(z, nodes, values, left=0, right=0), nodes)
    for grid in (nodes, [nodes, nodes]):
        found = masses(Catalog.from_grid([values, 7 * values], grid))
        np.testing.assert_allclose(found, [expected, expected], atol=1e-9)


def test_histograms():
    edges, mass = np.array([0, 0.3, 0.4, 2.0]), np.array([2.0, 5, 3])
    expected = np.diff(stats.rv_histogram((mass, edges), density=False).cdf(EDGES))
    np.testing.assert_allclose(masses(Catalog.from_bins([mass], edges))[0], expected, atol=1e-12)


def test_three_quantiles_of_a_gaussian_give_its_tails_too():
    levels, truth = [0.16, 0.5, 0.84], stats.norm(0.6, 0.3)
    found = masses(Catalog.from_quantiles([truth.ppf(levels)], levels))
    np.testing.assert_allclose(found[0], np.diff(truth.cdf(EDGES)), atol=CDF_ERROR)


def test_quantiles_0_and_1_end_the_pdf():
    found = masses(Catalog.from_quantiles([[0.2, 0.7, 1.2]], [0, 0.5, 1]))
    np.testing.assert_allclose(found[0], np.diff(stats.uniform(0.2, 1).cdf(EDGES)), atol=1e-12)


def test_samples_are_counted_and_nan_pads():
    found = masses(Catalog.from_samples([[0.1, 0.6, 0.7, np.nan], [0.2, 0.2, 0.2, 3.0]]))
    np.testing.assert_allclose(found * [[3], [4]], [[0, 1, 0, 0, 2, 0, 0], [0, 0, 3, 0, 0, 0, 1]])


def every_form(rng):
    z, error = rng.uniform(0, 2, 4), rng.uniform(0.01, 0.5, 4)
    nodes = np.sort(rng.uniform(0, 3, (4, 9)))
    return [
        Catalog.from_gaussians(z.astype(">f4"), error),
        Catalog.from_two_sided(z, error, error[::-1]),
        Catalog.from_grid(rng.random((4, 9)).astype(">f8"), nodes),
        Catalog.from_bins(rng.integers(1, 9, (4, 8)), nodes[0]),
        Catalog.from_quantiles(nodes, np.linspace(0.1, 0.9, 9)),
        Catalog.from_samples(nodes),
        Catalog.from_redshifts(z),
    ]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**32))
def test_fine_cells_add_up_to_coarse_ones_and_to_one(seed):
    rng = np.random.default_rng(seed)
    fine = np.concatenate([[-90], np.sort(rng.uniform(-1, 4, 29)), [90]])
    parts = every_form(rng)
    joined = masses(Catalog.concatenate(parts), fine)
    coarse = np.concatenate([masses(part, fine[::5]) for part in parts])
    assert joined.min() >= 0
    np.testing.assert_allclose(joined.reshape(-1, 6, 5).sum(2), coarse, atol=1e-10)
    np.testing.assert_allclose(joined.sum(1), 1, atol=1e-10)


@pytest.mark.parametrize(
    "basis", [Basis.tents(EDGES), Basis.top_hats(np.linspace(-0.5, 4, 41), 0.05)]
)
def test_banded_projection_is_the_matrix_product(basis):
    cells = np.random.default_rng(0).random((5, basis.cells.size - 1))
    found = Integrals(basis.cells, basis.heights).of_masses(cells)
    np.testing.assert_allclose(found, cells @ basis.heights)
    np.testing.assert_allclose(basis.masses(EDGES).sum(1), 1)


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: Catalog.from_gaussians([], []), "no galaxies"),
        (lambda: Catalog.from_gaussians([1, 2], [1, 2, 3]), "z_err has shape"),
        (lambda: Catalog.from_gaussians(["a"], [1]), "array of numbers"),
        (lambda: Catalog.from_gaussians([1], [1], pdfs="pdf"), "likelihood"),
        (lambda: Catalog.from_gaussians([1, 2], 1, weights=[1, 2, 3]), "one entry per galaxy"),
        (lambda: Catalog.from_bins([[1, 2]], [0, 1]), "need 3 edges"),
        (lambda: Catalog.from_grid([[1, 2]], [1, 0]), "must increase"),
        (lambda: Catalog.from_quantiles([[1, 2]], [16, 84]), "0.16"),
        (
            lambda: Catalog.from_gaussians([1], 1, pdfs="likelihood", interim_prior=[1]),
            "posteriors",
        ),
    ],
)
def test_bad_arrays_are_refused_with_the_cause(build, words):
    with pytest.raises(InputError, match=words):
        build()


@pytest.mark.parametrize("build", [Catalog.from_grid, Catalog.from_bins])
def test_the_shortcut_for_a_shared_grid_gives_the_same_integrals(build):
    rng, basis = np.random.default_rng(1), Basis.tents(np.linspace(0.2, 3, 50))
    values = rng.uniform(-0.1, 1, (30, 70)).astype(np.float32)
    integrals = Integrals(basis.cells, basis.heights)
    for top in (2, 4):  # The second grid must not be taken for the first.
        nodes = np.sort(rng.uniform(0, top, 70 + (build == Catalog.from_bins)))
        form = build(values, nodes).read().form
        expected = form.masses(basis.cells) @ basis.heights
        np.testing.assert_allclose(integrals(form), expected, atol=1e-12)
        weights, places = rng.random(30), rng.integers(3, size=30)
        sums = [weights[places == place] @ expected[places == place] for place in range(4)]
        np.testing.assert_allclose(integrals.summed(form, weights, places, 4), sums, atol=1e-11)


def test_far_tails_of_a_gaussian_keep_their_digits():
    edges = np.linspace(-6.5, -1, 200)
    found = masses(Catalog.from_gaussians([0.0], 1.0), edges)[0]
    np.testing.assert_allclose(found, np.diff(stats.norm.cdf(edges)), rtol=1e-5)


def test_a_matrix_that_only_has_the_shape_of_tents_is_multiplied_in_full():
    rng = np.random.default_rng(0)
    heights, cells = rng.random((12, 5)), rng.random((3, 12))
    np.testing.assert_allclose(
        Integrals(np.arange(13.0), heights).of_masses(cells), cells @ heights
    )
