"""Every move must leave its target alone: the prior, when the likelihood is switched off."""

import numpy as np
import pytest
from line_helpers import X, gaussian, noise, problem_of, tuned_ladder
from scipy import stats

from unsmear import LineModel, LogUniform, Spectrum, count_lines
from unsmear.kernels.lines import layout as at
from unsmear.lines.start import free_parameters

SPECTRUM = Spectrum(X[:60], gaussian(30, 200, 3, X[:60]) + noise(0, 60))
COUNT_PRIOR = np.array([0.15, 0.25, 0.35, 0.25])
RUNS = 24
OF_GROUPS = (at.GLIDE, at.RESIZE, at.JOIN)
PLAIN = {"position": (0, 59), "noise": "white", "baseline": "linear", "shape": "gaussian"}
MODELS = {
    "one width": LineModel(fwhm=(15, 30), widths="shared", area=(0, 900), **PLAIN),
    "free widths": LineModel(fwhm=(8, 40), height=LogUniform(3, 90), sign="both", **PLAIN),
}


def assert_means(values, expected):
    """`values` is (runs, ..., quantities); the error comes from the scatter of the runs."""
    means = values.reshape(RUNS, -1, values.shape[-1]).mean(axis=1)
    limit = stats.t.isf(2e-5, RUNS - 1) * stats.sem(means) + 1e-12
    assert (np.abs(means.mean(axis=0) - expected) <= limit).all(), (means.mean(axis=0), expected)


def sample(problem, model, moves, log_prior, sweeps=3000, guide_beta=0.0):
    with tuned_ladder(problem, model, log_prior, beta=0.0, runs=RUNS) as ladder:
        low, high = problem.setup["size_low"], problem.setup["size_high"]
        sizes = np.maximum([high / 3, high / 1.2], low)
        hints = [(at.LINE, at.NOBODY, 20, 20, sizes[0]), (at.LINE, at.NOBODY, 55, 16, sizes[1])]
        ladder.problem = problem._replace(hints=np.array(hints, at.PART))
        if moves:
            ladder.set_rungs(moves=[moves.get(move, 0) for move in range(at.MOVES)])
        if guide_beta:  # proposals behave as if the data counted, though they hardly do
            ladder.set_rungs(beta=1e-30)
            ladder.runs.guide_weights[:] = 1e30 * guide_beta
            ladder.runs.guide_factors[:] = 0
            ladder.runs.guide_factors[..., 0] = np.sqrt(guide_beta * 300)
        return ladder.advance(sweeps, 5).snapshots


def per_draw(parts, kind, *columns):
    """Sums over the parts of one kind, less what uniform ranks would give: zero on average."""
    chosen = parts["kind"] == kind
    with np.errstate(all="ignore"):
        terms = [term for rank in columns for term in (rank - 1 / 2, rank**2 - 1 / 3)]
    return np.stack([np.where(chosen, term, 0).sum(-1) for term in terms], -1)


@pytest.mark.parametrize("guide_beta", [0.0, 0.003])
@pytest.mark.parametrize("move", [at.NUDGE, at.TRADE, at.RELOCATE, at.JUMP, at.SPLIT, *OF_GROUPS])
@pytest.mark.parametrize("name", MODELS)
def test_each_line_move_returns_the_prior(name, move, guide_beta):
    problem, model = problem_of(SPECTRUM, MODELS[name])
    # Few births and deaths, which only make the chain irreducible: the move under test dominates.
    draws = sample(
        problem, model, {at.JUMP: 1, move: 12}, np.log(COUNT_PRIOR), guide_beta=guide_beta
    )
    parts = draws.parts
    assert_means(draws.states["number"][..., [at.LINE]] == np.arange(4), COUNT_PRIOR)
    if name == "one width":
        ranks = (parts["fwhm"] - 15) / 15, parts["size"] / 900
    else:
        size = np.log(np.maximum(np.abs(parts["size"]), 1) / 3) / np.log(30)
        ranks = (parts["fwhm"] - 8) / 32, 0.5 + np.sign(parts["size"]) * size / 2
    assert_means(per_draw(parts, at.LINE, parts["position"] / 59, *ranks), 0)
    low, high = problem.setup["level_low"], problem.setup["level_high"]
    level = (draws.coefficients - low) / (high - low)
    assert_means(np.concatenate([level, level**2], -1), [1 / 2, 1 / 2, 1 / 3, 1 / 3])


@pytest.mark.parametrize("move", [at.TRADE, at.SPLIT, at.GLIDE])
@pytest.mark.parametrize("size", [{"height": 30}, {"area": 300}])
def test_each_move_returns_the_prior_of_a_fixed_size(size, move):
    problem, model = problem_of(SPECTRUM, LineModel(fwhm=(8, 40), **size, **PLAIN))
    draws = sample(problem, model, {at.JUMP: 1, move: 12}, np.log(COUNT_PRIOR))
    assert_means(draws.states["number"][..., [at.LINE]] == np.arange(4), COUNT_PRIOR)
    assert_means(per_draw(draws.parts, at.LINE, (draws.parts["fwhm"] - 8) / 32), 0)


def test_default_model_returns_the_prior_of_shared_parameters_and_strays():
    problem, model = problem_of(SPECTRUM, LineModel(wings=False))
    problem.setup["rate"][[at.OUTSIDE, at.DIP, at.SWELL, at.SPIKE]] = rates = [0.5, 0.3, 0.6, 0.4]
    problem.setup["rate"][at.EDGE], problem.setup["longest_correlation"] = 0.8, np.inf
    draws = sample(problem, model, None, np.log(COUNT_PRIOR))
    number, unit = draws.states["number"], draws.states["unit"][..., free_parameters(problem)]
    assert_means(number[..., [at.LINE]] == np.arange(4), COUNT_PRIOR)
    assert_means(number[..., [at.OUTSIDE, at.DIP, at.SWELL, at.SPIKE]], rates)
    assert_means(number[..., [at.EDGE]], 0.8 * np.exp(0.4) / (2 * np.exp(0.4) - 1))  # all one way
    assert_means(unit, 1 / 2)
    assert_means(unit**2, 1 / 3)

    assert_means(per_draw(draws.parts, at.LINE, rank_in_pool(problem, draws)), 0)
    bend = draws.states["shared"][..., [at.BEND]]
    assert_means((np.diff(draws.coefficients, 3) / bend) ** 2, 1)


def rank_in_pool(problem, draws):
    shared = draws.states["shared"][..., None]
    pool = stats.t(2, np.log(shared[..., at.WIDTH, :]), shared[..., at.SPREAD, :])
    low, high = (pool.cdf(np.log(problem.setup[end])) for end in ("fwhm_low", "fwhm_high"))
    return (pool.cdf(np.log(np.maximum(draws.parts["fwhm"], 1e-9))) - low) / (high - low)


@pytest.mark.parametrize("guide_beta", [0.0, 0.003])
@pytest.mark.parametrize("move", [at.NUDGE, at.TRADE, at.JUMP, at.SPLIT, *OF_GROUPS])
def test_each_move_returns_the_prior_of_pooled_widths(move, guide_beta):
    model = LineModel(fwhm=LogUniform(12, 40), area=(0, 900), **PLAIN)
    problem, model = problem_of(SPECTRUM, model)
    moves, log_prior = {at.JUMP: 1, move: 12}, np.log(COUNT_PRIOR)
    draws = sample(problem, model, moves, log_prior, guide_beta=guide_beta)
    is_count = draws.states["number"][..., [at.LINE]] == np.arange(4)
    assert_means(is_count, COUNT_PRIOR)
    for which in (at.WIDTH, at.SPREAD):
        assert_means(is_count * (draws.states["unit"][..., [which]] - 1 / 2), 0)
    assert_means(per_draw(draws.parts, at.LINE, rank_in_pool(problem, draws)), 0)


@pytest.mark.parametrize(("move", "kind"), [(at.SHARPEN, at.SPIKE), (at.SUBSIDE, at.SWELL)])
def test_recasting_a_line_returns_the_prior(move, kind):
    stated = PLAIN | {"noise": "auto", "wings": False, "area": LogUniform(5, 500)}
    problem, model = problem_of(SPECTRUM, LineModel(fwhm=(1.5, 3), **stated))
    problem.setup["rate"][at.DIP :] = 0
    problem.setup["rate"][kind], problem.setup["stray_fwhm"][kind] = 0.8, (2, 4)
    problem.setup["stray_height"] = 100
    draws = sample(problem, model, {at.JUMP: 1, at.STRAY_JUMP: 2, move: 12}, np.log(COUNT_PRIOR))
    assert_means(draws.states["number"][..., [at.LINE]] == np.arange(4), COUNT_PRIOR)
    assert_means(draws.states["number"][..., [kind]], 0.8)
    assert_means(per_draw(draws.parts, at.LINE, (draws.parts["fwhm"] - 1.5) / 1.5), 0)


def test_no_line_is_recast_out_of_a_stated_size():
    model = LineModel(fwhm=(1.5, 3), height=30, **PLAIN | {"noise": "auto"})
    problem, model = problem_of(SPECTRUM, model)
    kinds = [at.SWELL, at.SPIKE]
    problem.setup["rate"][at.DIP :], problem.setup["rate"][kinds] = 0, 0.8
    problem.setup["stray_fwhm"][at.SWELL], problem.setup["stray_height"] = (2, 4), 100
    problem.setup["quantiles"][at.WING_RATE] = 0.7
    moves = dict.fromkeys([at.RELABEL, at.SHARPEN, at.SUBSIDE], 8)
    moves |= dict.fromkeys([at.JUMP, at.WING_JUMP, at.STRAY_JUMP, at.GLIDE], 2)
    number = sample(problem, model, moves, np.zeros(2)).states["number"]
    assert_means(number[..., [at.LINE, at.WING, *kinds]], [0.5, 0.35, 0.8, 0.8])


@pytest.mark.parametrize("stated", [{"fwhm": 8}, {"widths": "shared"}])
def test_a_broad_shoulder_does_not_become_a_line_of_another_width(stated):
    y = gaussian(100, 40, 8) + gaussian(112, 12, 22) + noise(0)
    fit = count_lines(Spectrum(X, y), LineModel(**stated), seed=1)
    draws = fit.sections[0].draws
    widths = draws.parts["fwhm"] / draws.states["shared"][..., [at.WIDTH]]
    np.testing.assert_allclose(widths[draws.parts["kind"] == at.LINE], 1)
    assert fit.lines[0].position.value == pytest.approx(100, abs=1)


def narrowest(offset):
    return np.minimum(0.8 * np.maximum(offset, 1), 0.3 + 1.5 * offset)


def two_line_room(rng, size=400_000):
    """The prior mean of the factor on two lines of which one could be the other's wing."""
    position, fwhm = rng.uniform(0, 59, (2, size)), rng.uniform(8, 40, (2, size))
    height = 3 * 30 ** rng.random((2, size))
    offset = np.abs(position[0] - position[1])
    share = np.where(offset < 0.63 * fwhm, 1, np.minimum(0.25, 0.25 * (fwhm / offset) ** 2))
    shadowed = (fwhm[::-1] >= fwhm * narrowest(offset / fwhm)) & (height[::-1] < share * height)
    return np.exp(-5.0 * shadowed.any(axis=0)).mean()


@pytest.mark.parametrize("guide_beta", [0.0, 0.003])
@pytest.mark.parametrize("move", [at.NUDGE, at.TRADE, at.WING_JUMP, at.RELABEL, *OF_GROUPS])
def test_each_wing_move_returns_the_prior(move, guide_beta):
    model = LineModel(fwhm=(8, 40), height=LogUniform(3, 90), wings=True, **PLAIN)
    problem, model = problem_of(SPECTRUM, model)
    problem.setup["quantiles"][at.WING_RATE] = 0.7
    moves = {at.JUMP: 2, at.WING_JUMP: 2, move: 12}
    draws = sample(problem, model, moves, np.zeros(3), guide_beta=guide_beta)
    number, parts = draws.states["number"], draws.parts
    room = np.array([1, 1, two_line_room(np.random.default_rng(0))])
    assert_means(number[..., [at.LINE]] == np.arange(3), room / room.sum())
    assert_means(number[..., [at.WING]] - 0.7 * number[..., [at.LINE]], 0)

    line = np.take_along_axis(parts, np.maximum(parts["parent"], 0), -1)
    with np.errstate(all="ignore"):
        offset = (parts["position"] - line["position"]) / line["fwhm"]
        spread = stats.t(2, scale=0.7)
        share = np.where(abs(offset) < 0.63, 1, np.minimum(0.25, 0.25 / offset**2))
        least, most = narrowest(abs(offset)), 5.6 * np.maximum(abs(offset), 1)
        ranks = (
            (spread.cdf(offset) - spread.cdf(-6)) / (1 - 2 * spread.cdf(-6)),
            np.log(parts["fwhm"] / line["fwhm"] / least) / np.log(most / least),
            -np.log(parts["size"] / line["size"] / share) / np.log(50),
        )
    assert_means(per_draw(parts, at.WING, *ranks), 0)


def test_gliding_alone_turns_wings_into_lines_and_back():
    model = LineModel(fwhm=(8, 40), height=LogUniform(3, 90), wings=True, **PLAIN)
    problem, model = problem_of(SPECTRUM, model)
    problem.setup["quantiles"][at.WING_RATE] = 0.7
    draws = sample(problem, model, {at.GLIDE: 4}, np.zeros(3), sweeps=500)
    lines, wings = (draws.states["number"][..., kind] for kind in (at.LINE, at.WING))
    assert not np.diff(lines + wings).any()
    assert {-1, 1} <= set(np.diff(lines).ravel())
    np.testing.assert_array_equal((draws.parts["kind"] == at.LINE).sum(-1), lines)
