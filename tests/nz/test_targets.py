"""The compiled log densities and their gradients, against plain NumPy."""

import numpy as np
import pytest
from scipy import special, stats

from unsmear.kernels.nz.likelihood import Likelihood
from unsmear.kernels.nz.targets import DirichletTarget, SmoothTarget, log_density

SIZE = 6


def random_likelihood(rng):
    root = rng.normal(size=(SIZE, SIZE))
    rows, weights = rng.random((9, SIZE)), rng.uniform(1, 5, 9)
    return Likelihood(rows, weights, root @ root.T, rng.random((4, SIZE)), rng.normal(2, 1, 4))


def plain_likelihood(likelihood, rho):
    model = likelihood.design @ rho
    (_,), (misfit,), *_ = np.linalg.lstsq(model[:, None], likelihood.signal)
    pooled = likelihood.weights @ np.log(likelihood.rows @ rho)
    return pooled - rho @ likelihood.scatter @ rho / 2 - misfit / 2


def smooth(rng):
    offset, modes = rng.normal(size=SIZE), rng.normal(size=(SIZE, SIZE - 1))
    precision, pull = rng.uniform(0, 9, SIZE - 1), rng.normal(size=SIZE - 1)
    target = SmoothTarget(random_likelihood(rng), offset, modes, precision, pull, 0.7)

    def plain(x):
        tau = np.exp(x[-1])
        s = (precision + tau**-2) ** -0.5
        c = (pull * s + x[:-1]) * s
        rho = special.softmax(offset + modes @ c)
        prior = stats.norm.logpdf(c, 0, tau).sum() + stats.norm.logpdf(x[-1], 0, 0.7)
        return plain_likelihood(target.likelihood, rho) + prior + np.log(s).sum(), rho

    return target, plain


def dirichlet(rng):
    alpha, scale = np.array([1, 1, 0.3, 2, 5, 1.0]), rng.uniform(0.005, 0.1, SIZE)
    centre, mixing = np.array([40, 0, -3, 2, 5, -1.0]), rng.normal(size=(SIZE, SIZE))
    target = DirichletTarget(random_likelihood(rng), alpha, scale, centre, mixing, 30.0)

    def plain(x):
        y = centre + mixing @ x
        masses = scale * np.logaddexp(0, y)
        total, rho = masses.sum(), masses / masses.sum()
        prior = stats.dirichlet.logpdf(rho, alpha) + stats.gamma.logpdf(total, 30, scale=1 / 30)
        jacobian = special.log_expit(y).sum() - (SIZE - 1) * np.log(total)
        return plain_likelihood(target.likelihood, rho) + prior + jacobian, rho

    return target, plain


@pytest.mark.parametrize("build", [smooth, dirichlet])
def test_value_fractions_and_gradient(build):
    rng = np.random.default_rng(0)
    target, plain = build(rng)
    offsets = []
    for x in rng.normal(size=(5, SIZE)):
        gradient, rho = np.empty(SIZE), np.empty(SIZE)
        offsets.append(log_density(target, x, gradient, rho) - plain(x)[0])
        numeric = [(plain(x + step)[0] - plain(x - step)[0]) / 2e-5 for step in 1e-5 * np.eye(SIZE)]
        np.testing.assert_allclose(rho, plain(x)[1], rtol=1e-10)
        np.testing.assert_allclose(gradient, numeric, rtol=1e-6, atol=1e-6)
    assert np.ptp(offsets) < 1e-9
