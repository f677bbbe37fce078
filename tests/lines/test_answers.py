"""Reading lines from draws that are made up, so that the answer is known."""

import numpy as np
import pytest

from unsmear.kernels.lines.measure import AREA, FWHM, HEIGHT, POSITION
from unsmear.lines.answers import required_lines, split_features
from unsmear.lines.features import Sightings


def sightings_of(draws):
    """Each draw is a list of (position, area), of lines 10 wide."""
    rows = sorted((x, area, k) for k, lines in enumerate(draws) for x, area in lines)
    x, area, draw = np.array(rows).T
    figures = np.empty((x.size, 4))
    figures[:, POSITION], figures[:, AREA] = x, area
    figures[:, HEIGHT], figures[:, FWHM] = area / 10, 10
    return Sightings(len(draws), draw.astype(int), figures, np.zeros(x.size, dtype=bool))


@pytest.mark.parametrize("whole", [0.06, 0.12, 0.5])
def test_a_line_that_may_be_a_blend_keeps_all_its_area(whole):
    rng = np.random.default_rng(1)
    draws = [
        [(50 + shift, 100)] if k < 1000 * whole else [(49 + shift, 20), (54 + shift, 80)]
        for k, shift in enumerate(rng.normal(0, 0.2, 1000))
    ]
    sightings = sightings_of(draws)
    required, _ = split_features(sightings, count=1)
    [(line, _)] = required_lines(sightings, required)
    assert line.area.value == 100
