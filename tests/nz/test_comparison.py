"""The methods side by side: each against its closed form, and all against repeated mocks."""

import json

import numpy as np
import pytest
from nz.surveys import observed
from scipy import stats

from unsmear import Catalog, Density, InputError, infer_nz
from unsmear.base.machines import machines_for
from unsmear.cli.app import main
from unsmear.nz import quick
from unsmear.nz.comparison import compare_nz
from unsmear.nz.mock import mock_survey, true_fractions
from unsmear.nz.tabulate import histogram, pdfs_in_bins
from unsmear.report.figures import comparison as figures
from unsmear.report.figures.style import offscreen

EDGES = np.linspace(-1, 8, 46)
STACKS = ["stack, Poisson", "stack, multinomial", "stack, PDF draws"]


def stack_errors(catalog, edges):
    with machines_for(None) as machines:
        sample = infer_nz(catalog, edges=edges, method="stack", draws=10).sample.on(machines)
        return quick.stack_errors(sample, np.random.default_rng(1))


@pytest.fixture(scope="module")
def survey():
    return mock_survey(3000, seed=1)


@pytest.fixture(scope="module")
def fit(survey):
    return infer_nz(survey.catalog(), edges=EDGES, draws=200, seed=1)


@pytest.fixture(scope="module")
def comparison(fit, survey):
    return compare_nz(fit, truth=survey.population)


@pytest.mark.parametrize("drawn_galaxies", [20_000, 2000])
def test_the_quick_error_bars_have_their_closed_forms(drawn_galaxies, monkeypatch):
    monkeypatch.setattr(quick, "_DRAWN_GALAXIES", drawn_galaxies)
    rng, edges = np.random.default_rng(2), np.array([-2, 0.4, 1.2, 9])
    weights = rng.uniform(0.2, 2, 8000)
    catalog = observed(rng.gamma(3, 0.25, 8000), 0.2, rng, weights=weights)
    p, shares = pdfs_in_bins(catalog, edges), weights / weights.sum()
    stack, unit = shares @ p, shares @ shares
    variances = {
        "Poisson": unit * stack,
        "multinomial": unit * stack * (1 - stack),
        "PDF draws": shares**2 @ (p * (1 - p)),
    }
    for name, found in stack_errors(catalog, edges).items():
        draws = found.draws.shape[1]
        np.testing.assert_allclose(found.mean, stack, rtol=1e-6)
        np.testing.assert_array_less(abs(found.draws[0].mean(0) - stack), 4 * found.sd / draws**0.5)
        np.testing.assert_allclose(found.sd, variances[name] ** 0.5, rtol=4 / np.sqrt(2 * draws))


def test_maximum_likelihood_is_the_peak_that_expectation_maximisation_finds(survey, comparison):
    p = pdfs_in_bins(survey.catalog(), EDGES)
    rho = p.mean(axis=0)
    for _ in range(3000):
        rho = rho * ((1 / (p @ rho)) @ p) / len(p)
    found = comparison.methods["maximum likelihood"].mean
    # One standard deviation in a single direction would cost 0.5.
    assert np.log(p @ found).sum() > np.log(p @ rho).sum() - 0.1
    assert np.abs(found - rho).max() < 0.25 * comparison.methods["Dirichlet(1) prior"].sd.max()


def test_over_repeated_mocks_the_quick_error_bars_miss_and_the_posterior_covers(monkeypatch):
    """The share of galaxies from z = 0.4 to 0.8, across the peak."""
    monkeypatch.setattr(quick, "_DRAWN_GALAXIES", 2000)
    mocks, edges = 20, np.array([-1, 0.4, 0.8, 8])
    truth, held = true_fractions(edges)[1], {}
    for seed in range(mocks):
        catalog = mock_survey(20_000, seed=seed).catalog(true_z=None)
        posterior = infer_nz(catalog, edges=edges, chains=2, draws=200, seed=1).result.whole
        for name, found in (stack_errors(catalog, edges) | {"posterior": posterior}).items():
            held.setdefault(name, []).append(abs(found.mean[1] - truth) / found.sd[1])
    scores = np.array(held.pop("posterior"))
    assert np.sum(scores < 1.96) >= stats.binom.ppf(0.001, mocks, 0.95)
    low, high = stats.chi2.interval(0.999, mocks)  # Bars that were too wide would cover too.
    assert low < scores @ scores < high
    assert {name: min(misses) > 1.96 for name, misses in held.items()} == dict.fromkeys(
        ("Poisson", "multinomial", "PDF draws"), True
    )


def test_scores_follow_their_definitions(comparison, fit):
    truth, score = true_fractions(EDGES), comparison.scores["smooth prior"]
    low, high = np.quantile(fit.draws, [0.025, 0.975], axis=(0, 1))
    assert list(comparison.methods)[:3] == STACKS
    assert comparison.methods["smooth prior"] is fit.result.whole
    np.testing.assert_allclose(comparison.truth.mean, truth, atol=1e-4)
    assert score.distance == pytest.approx(abs(fit.result.whole.mean - truth).sum() / 2, abs=2e-4)
    assert score.within_95 == pytest.approx(truth[(low < truth) & (truth < high)].sum(), abs=1e-3)
    assert comparison.scores["maximum likelihood"].within_68 is None
    counted = comparison.counts(comparison.truth, (0.4, 0.7))
    assert counted == pytest.approx(3000 * (truth[7] + truth[8] / 2), rel=1e-3)


def test_true_redshifts_score_the_shape_but_not_the_error_bars(survey):
    true_z = np.where(np.arange(3000) < 1000, survey.true_z, -99)
    unstated = Catalog.from_gaussians(survey.z, survey.z_err, true_z=true_z)
    found = compare_nz(infer_nz(unstated, edges=EDGES, method="stack"))
    assert list(found.methods) == STACKS
    np.testing.assert_allclose(found.truth.mean, histogram(true_z[:1000], EDGES))
    assert found.scores[STACKS[0]].within_95 is None
    assert "histogram of 1,000 redshifts" in found.notes[0]


def test_bad_requests_are_named(fit, survey, comparison):
    with pytest.raises(InputError, match="other edges"):
        compare_nz(fit, others={"coarse": infer_nz(survey.catalog(), method="stack")})
    with pytest.raises(InputError, match="result of infer_nz"):
        compare_nz(survey.catalog())
    with pytest.raises(InputError, match="one curve"):
        compare_nz(fit, truth=Density([0, 1], np.ones((2, 2))))
    with pytest.raises(InputError, match="outside the edges"):
        comparison.counts(comparison.truth, (9, 10))


def test_the_figures_show_the_draws_and_the_truth(comparison, fit, survey):
    with offscreen():
        panels = figures.methods(comparison).axes
        scatter = figures.range_counts(comparison, first=(0.2, 0.6)).axes[5]
        sample = figures.redshift_sample(survey.true_z, edges=EDGES).axes[0]
        shifts = figures.shrinkage(fit).axes[3].collections[0].get_offsets()
    assert [panel.get_title("left") for panel in panels] == list(comparison.methods)
    np.testing.assert_allclose(panels[5].lines[0].get_ydata(), fit.draws[0, 0] / 0.2)
    first_draw = 3000 * np.array([fit.draws[0, 0, 6:8].sum(), fit.draws[0, 0, 8]])
    np.testing.assert_allclose(scatter.collections[0].get_offsets()[0], first_draw)
    assert scatter.lines[0].get_ydata() == pytest.approx(3000 * true_fractions(EDGES)[8], rel=1e-3)
    np.testing.assert_allclose(
        sample.patches[0].get_data()[0], histogram(survey.true_z, EDGES) / 0.2
    )
    # Galaxies move towards the peak, near z = 0.5.
    assert shifts[shifts[:, 0] < 0.2, 1].mean() > 0 > shifts[shifts[:, 0] > 1, 1].mean()


def test_any_galaxies_can_be_updated_on_any_bins(fit):
    rows, everyone = [2500, 7, 7], fit.galaxies().pdfs
    np.testing.assert_allclose(fit.updated_pdfs(rows, EDGES), everyone[rows], atol=1e-12)
    with pytest.raises(InputError, match="0 to 2,999"):
        fit.updated_pdfs([3000], EDGES)


def test_the_command_compares_what_simulate_wrote(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    main(["simulate", "nz", "--galaxies", "800", "--seed", "3", "--out", "m.csv"])
    capsys.readouterr()
    files = "m.csv --pdfs likelihood --reference m.reference.csv --truth m.truth.csv"
    words = f"nz {files} --compare --edges 0 7 14 --draws 100 --seed 1".split()
    main([*words, "--json"])
    printed = json.loads(capsys.readouterr().out)["comparison"]
    main(words)
    table = capsys.readouterr().out

    mock, edges = mock_survey(800, seed=3), np.linspace(0, 7, 15)
    np.testing.assert_allclose(printed["truth"]["mean"], true_fractions(edges), atol=1e-4)
    stack = pdfs_in_bins(mock.catalog(), edges).sum(axis=0)
    np.testing.assert_allclose(
        printed["methods"][STACKS[0]]["mean"], stack / stack.sum(), atol=1e-6
    )
    assert len(printed["methods"]) == 6
    for name, method in printed["methods"].items():
        assert any(
            name in row and f"{method['score']['distance']:.1%}" in row for row in table.split("\n")
        )
