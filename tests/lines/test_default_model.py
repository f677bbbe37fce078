"""What real spectra do, with no tuning."""

import numpy as np
import pytest
from line_helpers import GAUSSIAN_AREA, X, gaussian, holds, lorentzian, noise
from scipy import ndimage, special

from unsmear import LineModel, Spectrum, count_lines
from unsmear.lines.oddities import sparse_count_scale


def fit_of(y, x=X, sigma=None, **options):
    return count_lines(Spectrum(x, y, sigma), seed=1, **options)


def positions(features):
    return [feature.position.value for feature in features]


@pytest.mark.parametrize("smoothing", [0.01, 1.0, 2.0, 3.0])
def test_blank_spectra_show_no_line(smoothing):
    for seed in range(3):
        y = ndimage.gaussian_filter1d(noise(seed), smoothing)
        assert fit_of(y / y.std() + (X / 70) ** 2).count == 0


@pytest.mark.parametrize("rate", [0.1, 0.7, 4])
def test_blank_low_counts_show_no_line(rate):
    for seed in range(3):
        assert fit_of(np.random.default_rng(seed).poisson(rate, X.size)).count == 0


@pytest.mark.parametrize(("zero", "unit"), [(0, 1), (-3, 1 / 600)])
def test_sparse_counts_are_taken_as_counts_in_any_unit(zero, unit):
    fit = fit_of(zero + unit * np.random.default_rng(0).poisson(0.2 + gaussian(80, 5, 8)))
    assert (fit.count, fit.model.noise, fit.warnings) == (1, "poisson", [])
    assert holds(fit.lines[0].height, 5 * unit)


def test_lines_over_orders_of_magnitude():
    truth = [(40, 2000, 5), (90, 8, 5), (150, 90, 5)]
    fit = fit_of(sum(gaussian(*line) for line in truth) + 30 * np.exp(-X / 150) + noise(0))
    assert (fit.count, fit.warnings) == (3, [])
    for line, (position, height, fwhm) in zip(fit.lines, truth, strict=True):
        assert holds(line.position, position) and holds(line.height, height)
        assert holds(line.fwhm, fwhm) and holds(line.area, height * fwhm * GAUSSIAN_AREA)
        assert line.probability > 0.99


@pytest.mark.parametrize(("fwhm", "gap", "height"), [(3, 12, 20), (3, 8, 50), (5, 14, 10)])
def test_a_comb_of_lines_is_not_taken_for_noise(fwhm, gap, height):
    centres = np.arange(15, 190, gap)
    fit = fit_of(sum(gaussian(centre, height, fwhm) for centre in centres) + noise(0))
    np.testing.assert_allclose(positions(fit.lines), centres, atol=1)


def test_widths_differ_when_the_data_say_so():
    fit = fit_of(gaussian(40, 30, 4) + gaussian(120, 20, 30) + noise(1))
    assert fit.count == 2
    assert holds(fit.lines[0].fwhm, 4) and holds(fit.lines[1].fwhm, 30)


def test_a_blend_is_resolved_and_its_area_summed():
    fit = fit_of(gaussian(96, 30, 10) + gaussian(104, 26, 10) + noise(2))
    assert fit.count == 2
    assert fit.blends[0].lines == (0, 1)
    assert holds(fit.blends[0].area, 560 * GAUSSIAN_AREA)
    assert fit.blends[0].area.sd < min(line.area.sd for line in fit.lines)


@pytest.mark.parametrize(
    "profile",
    [
        lorentzian(100, 1, 8),
        ndimage.convolve1d(gaussian(98, 0.3, 7), np.exp(-np.arange(41) / 4), origin=-20),
        gaussian(100, 1, 6) + gaussian(102, 0.04, 25),
        ndimage.uniform_filter1d(gaussian(100, 1.5, 5), 7),
        gaussian(100, 1, 7) + 0.04 * special.erfc((X - 100) / 4),
    ],
    ids=["lorentzian", "tailed", "broad wings", "flat top", "step"],
)
def test_a_strong_line_of_odd_shape_is_one_line(profile):
    counts = np.random.default_rng(3).poisson(300 + 3e4 * profile)
    assert fit_of(counts).count == 1


@pytest.mark.parametrize(("rise", "width"), [(20, 4), (-400, 6), (60, 1)])
def test_an_edge_in_the_baseline_is_no_line(rise, width):
    y = rise / 2 * special.erf((X - 110) / width) + X / 10 + noise(3)
    assert fit_of(y).count == 0
    fit = fit_of(y + gaussian(50, 8, 6) + gaussian(160, 20, 6))
    assert positions(fit.lines) == pytest.approx([50, 160], abs=1)


def test_a_flat_topped_line_is_not_two_edges():
    assert fit_of(10 * (special.erf((X - 80) / 3) - special.erf((X - 120) / 3)) + noise(3)).count


def test_spikes_are_listed_and_not_counted():
    y = gaussian(60, 15, 8) + noise(4)
    y[[20, 150]] += [40, -25]
    fit = fit_of(y)
    assert fit.count == 1
    np.testing.assert_allclose(positions(fit.spikes), [20, 150], atol=0.5)


def test_the_tail_of_a_line_outside_is_not_counted():
    fit = fit_of(gaussian(-4, 80, 12) + gaussian(100, 20, 12) + lorentzian(206, 50, 12) + noise(5))
    assert positions(fit.lines) == pytest.approx([100], abs=1)


def test_a_dip_is_pointed_out_and_not_tiled():
    fit = fit_of(gaussian(50, 15, 7) - gaussian(130, 60, 12) + noise(6))
    assert fit.count == 1
    assert holds(fit.dips[0].position, 130)
    assert any("A dip at" in warning for warning in fit.warnings)


def test_wrong_errors_are_rescaled():
    fit = fit_of(gaussian(50, 45, 7) + 3 * noise(7), sigma=1.0)
    assert fit.count == 1
    assert holds(fit.shared["noise_scale"], 3)


@pytest.mark.parametrize(("low", "high"), [(-np.inf, 3500), (0, np.inf)])
def test_clipped_data_are_flagged(low, high):
    fit = fit_of(np.clip(100 * (gaussian(50, 45, 12) + noise(8)), low, high).round())
    assert any("clipped" in warning for warning in fit.warnings)


def test_units_and_direction_change_no_probability():
    y = gaussian(60, 20, 6) + gaussian(140, 2.3, 6) + X / 40 + noise(9)
    frames = [(X, y), (1e9 - 3e4 * X, y), (1e-7 * X, 1e-17 * y - 3e-15), (-X, 1e12 * y + 1e15)]
    fits = [fit_of(values, x, precision=0.03) for x, values in frames]
    second = [1 - fit.counts[0].probability - fit.counts[1].probability for fit in fits]
    assert 0.3 < second[0] < 0.95
    np.testing.assert_allclose(second, second[0], atol=4 * np.sqrt(2) * 0.015)


def test_padding_at_the_ends_is_left_out():
    y = np.random.default_rng(11).poisson(200 + gaussian(100, 150, 6))
    y[:25] = y[-12:] = 0
    fit = fit_of(y)
    assert (fit.count, len(fit.spectrum), fit.warnings) == (1, 163, [])


def test_a_dead_stretch_of_zeros_is_left_out():
    y = 50 + gaussian(40, 12, 5) + noise(11)
    y[90:130] = 0
    fit = fit_of(y)
    assert (fit.count, len(fit.spectrum), fit.warnings) == (1, 160, [])


def test_lines_are_found_on_both_sides_of_a_vast_gap():
    y = gaussian(40, 12, 4) + gaussian(130, 12, 4) + gaussian(170, 12, 4) + noise(12)
    fit = fit_of(y, X + 1e5 * (X > 90))
    assert positions(fit.lines) == pytest.approx([40, 100_130, 100_170], abs=1)


@pytest.mark.parametrize("edge", [lambda u: np.arctan(u) / np.pi, lambda u: special.expit(-u)])
def test_an_arctangent_or_fermi_edge_is_no_line(edge):
    fit = fit_of(150 * edge((X - 120) / 3) + gaussian(50, 30, 7) + noise(5))
    assert positions(fit.lines) == pytest.approx([50], abs=0.5)


@pytest.mark.parametrize("decimals", [1, 3])
def test_rounding_is_the_noise_of_a_simulated_spectrum(decimals):
    x = np.arange(1400.0)
    fit = fit_of(np.round(lorentzian(300, 1, 8, x) + lorentzian(1100, 2, 8, x), decimals), x)
    first, second = fit.lines
    assert holds(first.position, 300) and holds(second.position, 1100)
    assert (fit.model.noise, fit.dips) == ("auto", [])


@pytest.mark.parametrize("seed", range(20))
def test_sparse_counts_are_told_from_a_rounded_curve(seed):
    rng, x = np.random.default_rng(seed), np.arange(2000.0)
    rate = lorentzian(rng.uniform(200, 1800), rng.uniform(5, 500), rng.uniform(8, 20), x)
    assert sparse_count_scale(0.01 * rng.poisson(rate + rng.uniform(0, 1))) == (0, 0.01)
    assert sparse_count_scale(0.01 * np.round(10 * rate)) is None


MEMBERS = ((-45, 0.43), (-4, 0.43), (0, 1), (6, 0.71), (40, 0.71))


@pytest.mark.parametrize(("opacity", "last_ratio"), [(1e-9, 0.71), (2, 0.71), (1, 0.5)])
def test_a_thick_or_anomalous_multiplet_is_one_line(opacity, last_ratio):
    members = [*MEMBERS[:-1], (40, last_ratio)]
    depth = sum(gaussian(100 + offset, opacity * ratio, 6) for offset, ratio in members)
    flux = 60 * np.expm1(-depth) / np.expm1(-opacity)
    model = LineModel(multiplet=MEMBERS, shape="gaussian", baseline="linear", wings=False)
    fit = count_lines(Spectrum(X, flux + noise(3)), model, seed=0)
    [line] = fit.lines
    assert holds(line.position, 100) and holds(line.fwhm, 6) and holds(line.area, flux.sum())
    for name, truth in (("opacity", opacity), ("ratio_5", last_ratio)):
        assert abs(fit.shared[name].value - truth) <= 4 * fit.shared[name].sd + 1e-9
