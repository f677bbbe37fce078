"""Reports, notebooks and the terminal's numbers."""

from html.parser import HTMLParser

import numpy as np
import pytest
from matplotlib import pyplot

import unsmear
from unsmear.base.estimate import Estimate
from unsmear.report.blocks import format_estimate
from unsmear.report.lines import verdict
from unsmear.report.page.strips import strips


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def report(fit, folder):
    fit.report(folder / "report.html")
    return Page((folder / "report.html").read_text(encoding="utf-8"))


@pytest.mark.filterwarnings("error")
def test_a_report_needs_no_network_and_keeps_text_as_text(fit, tmp_path):
    page = report(fit, tmp_path)
    assert all(address.startswith(("data:image/png", "#")) for address in page.addresses)
    assert "<b>" in page.text and not {"b", "i", "script", "link"} & set(page.tags)
    assert all(word in page.text for word in ("R-hat", "Input", "Assumptions", "seed=1"))
    assert page.tags.count("img") >= 4 and not pyplot.get_fignums()


def test_a_notebook_shows_the_answer_first(line_fit, nz_fit):
    lines, nz = Page(line_fit._repr_html_()), Page(nz_fit._repr_html_())
    assert lines.text.index("2 lines are required") < lines.text.index("position")
    assert format_estimate(line_fit.lines[1].area) in lines.text
    assert format_estimate(nz_fit.mean_z) in nz.text and "<i>7" in nz.text
    assert (lines.tags.count("img"), nz.tags.count("img")) == (1, 2)


@pytest.mark.filterwarnings("error")
def test_results_with_little_in_them_still_report(tmp_path):
    noise = unsmear.Spectrum(np.arange(60), np.random.default_rng(1).normal(size=60))
    blank = unsmear.count_lines(noise, seed=1)
    assert "No line is required" in report(blank, tmp_path).text
    for to in ("csv", "ecsv", "fits"):
        blank.export(tmp_path / to, to=to)
    assert "as asked" in report(unsmear.count_lines(noise, count=0, seed=1), tmp_path).text
    lone = unsmear.infer_nz(unsmear.Catalog.from_redshifts([0.5]), method="stack", edges=[0, 1])
    assert "1 of the catalog's 1 rows" in report(lone, tmp_path).text


@pytest.mark.parametrize(("candidates", "words"), [([], "no sign"), ([{}], "weaker candidates")])
def test_the_verdict_does_not_deny_a_candidate(candidates, words):
    counts = [{"count": 60, "probability": 1.0, "log_evidence": None}]
    assert words in verdict({"count": 60, "counts": counts, "candidates": candidates}, fixed=False)


def test_a_report_gives_each_sections_noise(tmp_path):
    x = np.arange(400.0)
    y = np.random.default_rng(1).normal(0, np.where(x < 200, 1, 5))
    model = unsmear.LineModel(shape="gaussian", fwhm=3, baseline="none", noise="white", seams=[200])
    fit = unsmear.count_lines(unsmear.Spectrum(x, y), model, seed=1)
    text = report(fit, tmp_path).text
    first, second = (Estimate(**one["shared"]["noise_scale"]) for one in fit.summary()["sections"])
    assert text.index(format_estimate(first)) < text.index(format_estimate(second))


@pytest.mark.parametrize("seed", range(20))
def test_strips_cover_the_spectrum_and_each_can_be_drawn(seed):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.uniform(0, 1, rng.integers(1300, 9000)).round(rng.integers(2, 9)))
    low, high = np.array(strips(x, rng.uniform(0, 1, seed**2) ** 6)).T
    assert [*low, x[-1]] == [x[0], *high] and low.size <= 8
    assert min(np.searchsorted(x, high) - np.searchsorted(x, low)) >= 20


def test_strips_narrow_where_lines_crowd_and_cut_none():
    positions = np.arange(20.0, 1000, 20)
    ends = np.array(strips(np.arange(8000.0), positions))[1:, 0]
    assert np.histogram(positions, [0, *ends, 8000])[0].max() < positions.size / 2
    assert np.abs(ends[:, None] - positions).min() >= 10
    assert strips(np.arange(1000.0), positions[:5]) == []


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (6696.2041, 0.0953, "6696.204 ± 0.095"),
        (45481.0, 12716.0, "45000 ± 13000"),
        (-0.0001, 0.36, "0.00 ± 0.36"),
        (1.234e-17, 5.6e-19, "(1.234 ± 0.056)e-17"),
        (0.6861, 0.00998, "0.686 ± 0.010"),
        (0.25, 0.0, "0.25"),
    ],
)
def test_an_error_has_two_digits(value, error, text):
    assert format_estimate(Estimate(value, error, value - error, value + error)) == text
