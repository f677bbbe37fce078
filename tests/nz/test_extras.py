"""Reference samples and clustering redshifts."""

import numpy as np
import pytest
from nz.surveys import holds, observed, warned
from scipy import stats

from unsmear import Catalog, Clustering, Dirichlet, InputError, Smooth, infer_nz


@pytest.fixture(scope="module")
def vague():
    """PDFs that leave the mean redshift uncertain by 0.02."""
    rng = np.random.default_rng(0)
    return observed(rng.normal(1, 0.2, 300), 0.3, rng)


@pytest.mark.parametrize("weight", [1.0, 0.25])
def test_a_reference_sample_counts_by_its_weight(vague, weight):
    reference = np.append(np.random.default_rng(1).normal(1, 0.2, 2000), [np.nan, -99])
    fit = infer_nz(vague, reference=reference, reference_weight=weight, seed=1)
    information = 300 / (0.2**2 + 0.3**2) + weight * 2000 / 0.2**2
    assert fit.mean_z.sd == pytest.approx(information**-0.5, rel=0.1)
    assert holds(fit.mean_z, 1.0)
    assert warned(fit, "Left out 2 reference redshifts")


@pytest.mark.parametrize("prior", [Smooth(), Dirichlet(1)])
def test_clustering_sharpens_the_fit_whatever_its_amplitude(vague, prior):
    edges = np.linspace(0, 2, 21)
    covariance = 0.03**2 * 0.5 ** np.abs(np.arange(20)[:, None] - np.arange(20))
    density = np.diff(stats.norm.cdf(edges, 1, 0.2)) / 0.1
    signal = np.random.default_rng(2).multivariate_normal(density, covariance)
    options = {"edges": edges, "prior": prior, "seed": 1}
    alone = infer_nz(vague, **options)
    fit = infer_nz(vague, clustering=Clustering(edges, signal, covariance), **options)
    scaled = Clustering(edges[1:] - 0.05, 40 * signal, 40**2 * covariance)
    assert fit.mean_z.sd < alone.mean_z.sd / 2
    assert holds(fit.mean_z, 1.0)
    assert holds(infer_nz(vague, clustering=scaled, **options).mean_z, fit.mean_z.value, 0.2)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"reference": [np.nan]}, "no usable redshift"),
        ({"reference": [1], "reference_weight": 0}, "reference_weight"),
        ({"reference": [1], "method": "stack"}, "A stack uses no"),
        ({"clustering": Clustering([8, 9, 10], [1, 1], [1, 1])}, "outside the redshifts"),
        ({"edges": [8, 9]}, "No galaxy lies between the edges"),
        ({"edges": 70}, "two or more"),
        ({"edges": np.arange(20_000)}, "limit is 10,000"),
        ({"draws": 10**6}, "200,000 draws"),
        ({"prior": Dirichlet(0)}, "alpha must be positive"),
        ({"prior": "smooth"}, r"Smooth\(\)"),
        ({"method": "mcmc"}, "hierarchical"),
    ],
)
def test_bad_requests_are_refused_with_the_cause(vague, options, words):
    with pytest.raises(InputError, match=words):
        infer_nz(vague, **options)


def test_a_bad_covariance_and_a_reference_for_strata_are_refused():
    with pytest.raises(InputError, match="positive definite"):
        Clustering([0, 1, 2], [1, 1], [[1, 2], [2, 1]])
    with pytest.raises(InputError, match="strata are"):
        infer_nz(Catalog.from_redshifts([1, 2], strata=[0, 1]), reference=[1])
