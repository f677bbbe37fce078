"""The No-U-Turn Sampler, for any target that `log_density` accepts.

Multinomial sampling along the trajectory (Betancourt 2017), built without recursion (Phan, Pradhan
and Jankowiak 2019). A point is one array with rows for position, gradient, output and velocity.
A span of points has rows for its first velocity, its last, and their sum.
"""

import math

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.jit import kernel
from unsmear.kernels.nz.targets import Target, log_density

POSITION, GRADIENT, OUTPUT, VELOCITY = range(4)
STEPS, DIVERGED = range(2)
_FIRST, _LAST, _SUM = range(3)
MAX_DEPTH = 10
_DIVERGENCE = 1000.0


@kernel
def run_chain(
    target: Target,
    rng: np.random.Generator,
    position: Floats,
    scales: Floats,
    step: float,
    acceptance: float,
    learning_rate: float,
    points: Floats,
    stats: Floats,
) -> float:
    """Advance `position` once per entry of `points` (n, 3, size) and `stats` (n, 2).

    The step size moves towards the one that gives `acceptance`, and is returned.
    """
    size = position.size
    current, ends, proposal = np.zeros((4, size)), np.zeros((2, 4, size)), np.zeros((4, size))
    spans = np.zeros((MAX_DEPTH + 2, 3, size))  # the trajectory so far, then the open subtrees
    for k in range(size):
        current[POSITION, k] = position[k]
    density = log_density(target, current[POSITION], current[GRADIENT], current[OUTPUT])

    for n in range(points.shape[0]):
        start_energy = -density
        for k in range(size):
            current[VELOCITY, k] = rng.standard_normal()
            start_energy += 0.5 * current[VELOCITY, k] ** 2
        _start_span(current[VELOCITY], spans[0])
        _copy(current, ends[0])
        _copy(current, ends[1])
        # Varied steps free a chain from the narrow corners of a target.
        jittered = step * (0.7 + 0.6 * rng.random())
        weight, accepted, steps, diverged, proposed_density = 1.0, 0.0, 0, False, density

        for depth in range(MAX_DEPTH):
            forward = rng.random() < 0.5
            end, other = ends[int(forward)], ends[1 - int(forward)]
            new_weight, stop, top = 0.0, False, 0
            for k in range(size):
                spans[0, _FIRST, k], spans[0, _LAST, k] = other[VELOCITY, k], end[VELOCITY, k]
            for leaf in range(1 << depth):
                end_density = _leapfrog(target, end, scales, jittered if forward else -jittered)
                gain = start_energy + end_density - 0.5 * np.dot(end[VELOCITY], end[VELOCITY])
                steps += 1
                if not gain > -_DIVERGENCE:
                    stop = diverged = True
                    break
                leaf_weight = math.exp(min(gain, 600.0))
                accepted += min(leaf_weight, 1.0)
                new_weight += leaf_weight
                if rng.random() * new_weight < leaf_weight:
                    _copy(end, proposal)
                    proposed_density = end_density
                top += 1
                _start_span(end[VELOCITY], spans[top])
                completed = leaf  # each trailing 1 bit is a subtree that this leaf completes
                while completed % 2 == 1 and not stop:
                    stop = _merge(spans[top - 1], spans[top])
                    top, completed = top - 1, completed // 2
                if stop:
                    break
            if stop:
                break
            if rng.random() * weight < new_weight:
                _copy(proposal, current)
                density = proposed_density
            weight += new_weight
            if _merge(spans[0], spans[1]):
                break

        _copy(current, points[n])
        stats[n, STEPS], stats[n, DIVERGED] = steps, diverged
        step *= math.exp(learning_rate * (accepted / steps - acceptance))
    for k in range(size):
        position[k] = current[POSITION, k]
    return step


@kernel
def _leapfrog(target: Target, point: Floats, scales: Floats, step: float) -> float:
    x, gradient, velocity = point[POSITION], point[GRADIENT], point[VELOCITY]
    for k in range(x.size):
        velocity[k] += 0.5 * step * scales[k] * gradient[k]
        x[k] += step * scales[k] * velocity[k]
    density = log_density(target, x, gradient, point[OUTPUT])
    for k in range(x.size):
        velocity[k] += 0.5 * step * scales[k] * gradient[k]
    return density


@kernel
def _merge(left: Floats, right: Floats) -> bool:
    """Extend the span `left` by `right`, and say whether the whole makes a U-turn.

    Each half is also tested with one leaf of the other: on a nearly Gaussian target a span can
    otherwise go right round and seem not to have turned.
    """
    a = b = c = d = e = f = 0.0
    for k in range(left.shape[1]):
        whole = left[_SUM, k] + right[_SUM, k]
        early, late = left[_SUM, k] + right[_FIRST, k], left[_LAST, k] + right[_SUM, k]
        a, b = a + whole * left[_FIRST, k], b + whole * right[_LAST, k]
        c, d = c + early * left[_FIRST, k], d + early * right[_FIRST, k]
        e, f = e + late * left[_LAST, k], f + late * right[_LAST, k]
        left[_SUM, k], left[_LAST, k] = whole, right[_LAST, k]
    return min(a, b, c, d, e, f) <= 0


@kernel
def _start_span(velocity: Floats, span: Floats) -> None:
    for row in range(3):
        for k in range(velocity.size):
            span[row, k] = velocity[k]


@kernel
def _copy(source: Floats, destination: Floats) -> None:
    for row in range(destination.shape[0]):
        for k in range(destination.shape[1]):
            destination[row, k] = source[row, k]
