"""The compiled filters and statistics against plain NumPy."""

import numpy as np
import pytest
from line_helpers import X, gaussian, noise

from unsmear.base.arrays import evenly, quantiles
from unsmear.kernels.lines.filters import highest_peaks, peakiness
from unsmear.kernels.lines.statistics import ljung_box
from unsmear.lines.convergence import scale_reduction, standard_error
from unsmear.lines.scales import likeliest_peaks, running_quantile


@pytest.mark.parametrize("size", [1, 2, 7, 100])
def test_quantiles_and_even_picks(size):
    values, levels = noise(size, size), (0, 0.16, 0.5, 1)
    np.testing.assert_allclose(quantiles(values, *levels), np.quantile(values, levels))
    for number in range(1, size + 3):
        picks = evenly(number, size)
        assert picks.size == min(number, size)
        assert np.array_equal(picks, (np.arange(picks.size) + 0.5) * size // picks.size)


@pytest.mark.parametrize("level", [0.04, 0.5])
def test_a_running_quantile_joins_those_of_its_blocks(level):
    y, starts = noise(0, 60), np.arange(0, 41, 10)
    each = [np.quantile(y[start : start + 20], level) for start in starts]
    expected = np.interp(np.arange(60), starts + 9.5, each)
    np.testing.assert_allclose(running_quantile(y, 20, level), expected)


@pytest.mark.parametrize("sign", [1.0, -1.0, 0.0])
def test_peakiness_is_a_convolution(sign):
    y, local, boxes = 1e3 + noise(1), 1 + X / 200, np.array([1, 5, 21, 65, 67])
    highest, places = highest_peaks(y, local, boxes, sign)
    assert highest[-1] == 0 and not peakiness(y, 67).any()  # Three of that box do not fit.
    for k, box in enumerate(boxes[:-1].tolist()):
        inside = np.convolve(y, np.repeat([-1, 2, -1], box) / np.sqrt(6 * box), "valid")
        expected = np.pad(inside, 3 * box // 2)
        np.testing.assert_allclose(peakiness(y, box), expected, atol=1e-9)
        best = np.argmax((sign * expected if sign else np.abs(expected)) / local)
        assert highest[k] == pytest.approx(expected[best] / local[best], abs=1e-9)
        assert places[k] == best or not highest[k]


@pytest.mark.parametrize("fwhm", [1.5, 3, 5, 20])
def test_the_likeliest_peak_is_within_the_scatter_of_a_hint(fwhm):
    place, width, height = likeliest_peaks(gaussian(90, -3, fwhm), np.ones(X.size), 0.0, 1)
    assert place == [90] and [*width, *height] == pytest.approx([fwhm, -3], rel=0.25)


def test_split_rhat_and_the_standard_error():
    values = noise(2, 4 * 41).reshape(4, 41) + np.arange(4)[:, None] / 2
    batches = values[:, 1:].reshape(4, 4, 10).mean(axis=-1)
    expected = max(batches.mean(axis=1).std(ddof=1) / 2, batches.std(ddof=1) / 4)
    assert standard_error(values[:, 1:]) == pytest.approx(expected)

    values[0, 2:21] = values[2, ::3] = np.nan
    halves = values[:, 1:].reshape(8, 20)[1:]  # The first has one draw left.
    ratio = np.nanmean(halves, axis=1).var(ddof=1) / np.nanvar(halves, axis=1, ddof=1).mean()
    assert scale_reduction(values) == pytest.approx(np.sqrt(1 + ratio))
    assert scale_reduction(np.full((4, 10), 0.1)) == scale_reduction(np.nan * values) == 1


def test_ljung_box():
    residuals = noise(3, 2 * 61).reshape(2, 61)
    for row, found in zip(residuals, ljung_box(residuals, 4), strict=True):
        pairs = row[:60].reshape(30, 2).sum(axis=1)
        correlations = np.correlate(pairs, pairs, "full")[30:34] / (pairs @ pairs)
        assert found == pytest.approx(30 * 32 * np.sum(correlations**2 / (30 - np.arange(1, 5))))
