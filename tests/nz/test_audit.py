"""Bad rows are counted, named and left out; the stack of the rest is exact."""

import json

import numpy as np
import pytest
from nz.surveys import gridded, warned

from unsmear import Catalog, InputError, infer_nz

NODES = np.linspace(0, 3, 101)


def audited(fit):
    return {entry["fault"]: (entry["rows"], entry["left_out"]) for entry in fit.summary()["audit"]}


def test_bad_gaussians_change_nothing_and_are_named():
    z = np.random.default_rng(0).uniform(0.5, 1.5, 200)
    bad = [(np.nan, 0.1, 1), (-99, 0.1, 1), (1, 99, 1), (1, -0.1, 1), (-3, 0.1, 1), (1, 0.1, -1)]
    bad += [(0, 0, 1)]
    table = np.vstack([np.column_stack([z, np.full(200, 0.1), np.ones(200)]), bad])

    def fitted(rows):
        means, errors, weights = table[:rows].T
        options = {"pdfs": "likelihood", "weights": weights, "ids": 1000 + np.arange(rows)}
        return infer_nz(Catalog.from_gaussians(means, errors, **options), draws=100, seed=1)

    fit = fitted(207)
    np.testing.assert_array_equal(fit.draws, fitted(200).draws)
    assert audited(fit) == {
        "not_finite": ([200], True),
        "sentinel": ([201, 202], True),
        "negative": ([203], True),
        "off_grid": ([204], True),
        "bad_weight": ([205], True),
        "all_zero": ([206], True),
    }
    assert warned(fit, "Left out 2 rows with a sentinel such as -99 (ID 1201, 1202)")
    json.dumps(fit.summary(), allow_nan=False)


def test_bad_gridded_rows():
    values = gridded(np.full(12, 1.0), 0.15, NODES)
    values[0, 5], values[1], values[2], values[3] = np.inf, 0, -99, NODES == 0
    values[4] *= -1
    values[5, 90] = -1e-4
    values[6, values[6] < 0.01] = 0
    values[7] = gridded(np.array([2.95]), 0.15, NODES)
    assert audited(infer_nz(Catalog.from_grid(values, NODES), method="stack")) == {
        "not_finite": ([0], True),
        "all_zero": ([1], True),
        "sentinel": ([2], True),
        "edge_spike": ([3], True),
        "negative": ([4], True),
        "dips_below_zero": ([5], False),
        "clipped": ([6], False),
        "runs_off_grid": ([7], False),
    }


def test_a_narrow_pdf_in_the_first_bin_is_kept_among_others_like_it():
    fit = infer_nz(Catalog.from_bins(np.eye(100), NODES), method="stack")
    assert fit.result.whole.galaxies == 100
    assert fit.mean_z.value == pytest.approx(1.5)


def test_masked_values_and_disordered_quantiles():
    values = np.ma.array([[1, 2, 3], [2, 1, 3], [1, 2, 3.0]], mask=np.eye(3, k=-2))
    fit = infer_nz(Catalog.from_quantiles(values, [0.1, 0.5, 0.9]), method="stack")
    assert audited(fit) == {"disordered": ([1], True), "not_finite": ([2], True)}


def test_a_catalog_of_nothing_but_bad_rows_says_why():
    with pytest.raises(InputError, match="2 rows with negative errors"):
        infer_nz(Catalog.from_gaussians([1, 2], -0.1), method="stack")


def test_the_stack_has_the_moments_of_its_pdfs_even_in_one_wide_bin():
    z, error, weights = np.random.default_rng(1).uniform([1, 0.02, 0], [2, 0.1, 1], (500, 3)).T
    catalog = Catalog.from_gaussians(z, error, weights=weights, groups=z > 1.5)
    fit = infer_nz(catalog, edges=[0, 5], method="stack", seed=1)
    mean = np.average(z, weights=weights)
    width = np.sqrt(np.average((z - mean) ** 2 + error**2, weights=weights))
    assert (fit.mean_z.value, fit.width.value) == pytest.approx((mean, width), rel=1e-4)
    effective = weights.sum() ** 2 / np.sum(weights**2)
    assert fit.mean_z.sd == pytest.approx(width / np.sqrt(effective), rel=0.06)
    upper = np.average(z, weights=weights * (z > 1.5))
    assert fit.groups["True"].mean_z.value == pytest.approx(upper, rel=1e-4)


@pytest.mark.parametrize("bad", [1000, 1001, 1500])
def test_bad_rows_are_left_out_whether_or_not_they_are_few_enough_to_list(bad):
    z = np.r_[np.full(bad, np.nan), 1.0, -99.0, 2.0]
    fit = infer_nz(Catalog.from_gaussians(z, 0.05), method="stack")
    assert fit.mean_z.value == pytest.approx(1.5)
