"""What the figures draw, and where."""

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import pyplot

import unsmear
from unsmear import InputError, figures
from unsmear.report.figures.pairs import enclosing_levels
from unsmear.report.figures.spectra import _extremes

FIGURES = {
    "line_fit": {"spectrum": 2, "counts": 1, "positions": 1},
    "nz_fit": {"nz": 1, "groups": 1, "correlations": 2, "gallery": 12, "pit": 1, "traces": 3},
}


def curve(figure, label):
    (found,) = [one for one in figure.axes[0].lines if one.get_label().startswith(label)]
    return found.get_xydata().T


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("kind", "name"), [(k, name) for k in FIGURES for name in FIGURES[k]])
def test_a_figure_keeps_to_the_axes_that_it_is_given(request, kind, name):
    figure, (mine, given) = pyplot.subplots(2)
    before = dict(mpl.rcParams)
    assert request.getfixturevalue(kind).plot(name, ax=given) is figure
    figure.canvas.draw()  # Users' dollar signs would fail here, as mathematics.
    assert not mine.has_data()
    assert sum(one.has_data() for one in figure.axes) == FIGURES[kind][name]
    assert dict(mpl.rcParams) == before


def test_lines_are_probable_only_where_they_are(line_fit):
    x, probability = figures.positions(line_fit).axes[0].lines[0].get_xydata().T
    assert np.interp([60, 140], x, probability).min() > 0.99
    assert probability[np.minimum(abs(x - 60), abs(x - 140)) > 6].max() < 0.2


def test_n_of_z_is_a_density_on_its_own_bins(nz_fit):
    figure = nz_fit.plot()
    z, stack = curve(figure, "stack")
    np.testing.assert_allclose(z, np.arange(0.05, 3, 0.1))
    np.testing.assert_allclose(stack * 0.1, nz_fit.stack.whole.mean)
    z, median = curve(figure, "fit")
    np.testing.assert_array_equal(z[::2], nz_fit.edges[:-1])
    np.testing.assert_allclose(median[::2] * 0.1, np.median(nz_fit.draws, axis=(0, 1)))


def test_the_unordered_corner_plot_spans_both_lines(line_fit):
    columns = ["position 1", "position 2"]
    low, high = line_fit.plot("corner", columns=columns).axes[0].get_xlim()
    assert 59 < low < high < 61
    low, high = line_fit.plot("corner", columns=columns, ordered=False).axes[0].get_xlim()
    assert low < 61 and high > 139


def test_tempering_draws_each_counts_ladder():
    comparison = unsmear.compare_evidence(*unsmear.textbook_problem(), max_lines=1, seed=1)
    lines = figures.tempering(comparison).axes[0].lines
    for line, row in zip(lines, comparison.rows, strict=True):
        assert list(line.get_xdata()) == row.tempering.betas
        assert np.ptp(line.get_ydata() - row.tempering.mean_log_likelihood) < 1e-6


def test_nothing_is_drawn_across_an_excluded_range(line_fit):
    model = unsmear.LineModel(exclude=[(90, 110)], shape="gaussian", noise="known")
    figure = unsmear.count_lines(line_fit.spectrum, model, seed=1).plot()
    for x, y in (curve(figure, "fit"), curve(figure, "data")):
        assert np.nanmax(np.diff(x)) == 1 and np.isfinite(x + y).sum() == 179


def test_thinning_a_long_spectrum_keeps_its_spikes():
    y = np.random.default_rng(0).normal(size=1_000_000)
    y[[123_456, 654_321]] = 9, -9
    shown = _extremes(np.arange(y.size), y)
    assert shown.size <= 4000 and {123_456, 654_321} <= set(shown)


def test_a_figure_that_cannot_be_drawn_says_why(line_fit, nz_fit):
    for draw, cause in [
        (lambda: line_fit.plot("pit"), "Choose a figure from spectrum"),
        (lambda: line_fit.plot("corner", columns=["mass"]), "no column 'mass'"),
        (lambda: line_fit.plot(between=(500, 600)), "holds 0 points"),
        (lambda: line_fit.plot(ax=pyplot.subplots(3)[1]), "one subplot or 2"),
        (lambda: nz_fit.plot("groups", strata=True), "no strata"),
        (lambda: nz_fit.plot(truth=[1.0]), "each of the 30 bins"),
    ]:
        with pytest.raises(InputError, match=cause):
            draw()


def test_corner_contours_enclose_their_shares():
    """A share p of a round Gaussian lies above 1 - p of its peak."""
    x = np.linspace(-6, 6, 601)
    density = np.exp(-(x**2 + x[:, None] ** 2) / 2)
    np.testing.assert_allclose(enclosing_levels(density, (0.95, 0.68)), [0.05, 0.32], rtol=0.01)


def test_the_legend_of_five_groups_fits_the_figure():
    survey = unsmear.mock_survey(500, seed=1)
    catalog = unsmear.Catalog.from_gaussians(
        survey.z, survey.z_err, groups=[0.3, 0.6, 1, 2], true_z=survey.true_z, pdfs="likelihood"
    )
    figure = unsmear.infer_nz(catalog, draws=100, seed=1).plot("groups")
    figure.canvas.draw()
    assert figure.axes[0].get_legend().get_window_extent().x1 < figure.bbox.x1
    pyplot.close(figure)
