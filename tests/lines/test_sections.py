"""Long spectra are fitted in sections, and nothing is doubled or lost at a seam."""

import numpy as np
import pytest
from line_helpers import gaussian, holds, noise

from unsmear import InputError, LineModel, Spectrum, count_lines, load
from unsmear.lines.answers import required_count
from unsmear.lines.points import prepare
from unsmear.lines.windows import cut

PLAIN = {"shape": "gaussian", "noise": "known", "baseline": "constant"}


def spectrum_of(lines, points, seed=0, baseline=0.0):
    x = np.arange(float(points))
    return Spectrum(
        x, sum(gaussian(*line, x) for line in lines) + baseline + noise(seed, points), 1
    )


def positions(features):
    return [feature.position.value for feature in features]


def windows_of(spectrum, **stated):
    return cut(*prepare(spectrum, LineModel(**stated)), None)[1]


def test_widths_may_grow_along_a_long_spectrum():
    rng = np.random.default_rng(10)
    centres = np.arange(50, 3000, 100) + rng.uniform(-20, 20, 30)
    lines = [(centre, rng.uniform(8, 60), 4 + centre / 600) for centre in centres]
    spectrum = spectrum_of(lines, 3000, baseline=20 * np.sin(np.arange(3000) / 400))
    fit = count_lines(spectrum, seed=1, runs=2)
    assert len(fit.sections) > 2
    np.testing.assert_allclose(positions(fit.lines), centres, atol=1.5)
    assert all(holds(line.fwhm, true[2], 5) for line, true in zip(fit.lines, lines, strict=True))
    assert fit.count == required_count(fit.counts) == sum(one.count for one in fit.sections)
    assert fit.curves(3).total.shape == (3, 3000)


@pytest.mark.parametrize("seed", range(4))
def test_lines_on_and_around_a_seam_are_listed_once(seed):
    rng = np.random.default_rng(seed)
    centres = np.sort([*(300 + np.arange(-60, 61, 15)), 597.5, 602.5, 900]) + rng.normal(0, 0.1, 12)
    spectrum = spectrum_of([(centre, 15, 5) for centre in centres], 1200, seed)
    model = LineModel(fwhm=5, seams=[300, 600, 900], **PLAIN)
    fit = count_lines(spectrum, model, seed=seed, draws=200)
    np.testing.assert_allclose(positions(fit.lines), centres, atol=1)
    assert all(line.probability > 0.9 for line in fit.lines)


def test_sections_agree_with_one_piece_and_ignore_threads():
    lines = [(centre, 12, 6) for centre in range(70, 1600, 130)]
    spectrum, stated = spectrum_of(lines, 1600), PLAIN | {"fwhm": 6, "known": [330, 1370]}
    stated |= {"position": (0, 1599), "area": (0, 300)}
    whole = count_lines(spectrum, LineModel(seams=(), **stated), seed=1, upper_limits=[1300, 5])
    fit = count_lines(spectrum, LineModel(**stated), seed=1, upper_limits=[1300, 5])
    assert (len(whole.sections), fit.count) == (1, 12) and len(fit.sections) > 1
    for ours, theirs in zip(fit.lines, whole.lines, strict=True):
        assert abs(ours.area.value - theirs.area.value) < theirs.area.sd
    for ours, theirs in zip(fit.upper_limits, whole.upper_limits, strict=True):
        assert (ours.position, ours.area) == (theirs.position, pytest.approx(theirs.area, rel=0.4))
    again = count_lines(spectrum, fit.model, seed=1, upper_limits=[1300, 5], threads=1)
    assert again.summary() == fit.summary()


def test_a_long_blank_spectrum_requires_no_line():
    fit = count_lines(spectrum_of([], 30_000), LineModel(fwhm=4, **PLAIN), seed=1, draws=100)
    assert len(fit.sections) > 30 and fit.count == 0


def test_a_broad_line_among_narrow_ones_stays_whole():
    lines = [(centre, 30, 4) for centre in range(100, 6000, 250)] + [(3000, 20, 100)]
    windows = windows_of(spectrum_of(lines, 6000))
    assert len(windows) > 2
    assert any(points.x[0] < 2750 and points.x[-1] > 3250 for points, _ in windows)


def test_few_broad_lines_and_stated_counts_are_not_cut():
    assert len(windows_of(spectrum_of([(2000, 20, 300), (4000, 20, 300)], 6000))) == 1
    narrow = spectrum_of([(centre, 30, 4) for centre in range(100, 3000, 250)], 3000)
    assert len(windows_of(narrow, count_prior=(1, 1))) == 1
    with pytest.raises(InputError, match="seams cannot go with count"):
        count_lines(narrow, LineModel(seams=[1000]), count=3)
    with pytest.raises(InputError, match="30 points or more"):
        count_lines(narrow, LineModel(seams=[5000]))


@pytest.mark.parametrize(
    ("stated", "asked"), [({"known": [500]}, {}), ({}, {"upper_limits": [500]})]
)
def test_a_position_far_inside_a_gap_is_refused(stated, asked):
    with pytest.raises(InputError, match="at 500 is in a gap, 101 from"):
        count_lines(spectrum_of([], 900), LineModel(exclude=[(400, 600)], **stated), **asked)


def test_a_result_in_sections_is_saved_and_reported(tmp_path):
    centres = [100, 106, 500, 800, 805]
    spectrum = spectrum_of([(centre, 25, 5) for centre in centres], 900)
    model = LineModel(fwhm=5, seams=[200, 400, 650], **PLAIN)
    fit = count_lines(spectrum, model, seed=1, draws=200, robustness=True)
    assert [blend.lines for blend in fit.blends] == [(0, 1), (3, 4)]
    assert fit.samples()["position 5"].mean() == pytest.approx(805, abs=0.5)
    assert [variant.count for variant in fit.robustness][:2] == [5, 5]
    fit.save(tmp_path / "long.nc")
    saved = load(tmp_path / "long.nc")
    assert saved.summary() == fit.summary()
    parts = saved.arrays("components")
    peaks = [parts["point"][np.argmax(parts["flux"] * (parts["line"] == k))] for k in range(1, 6)]
    np.testing.assert_allclose(peaks, centres, atol=1)
    saved.report(tmp_path / "long.html")
    assert "4 sections" in (tmp_path / "long.html").read_text()
