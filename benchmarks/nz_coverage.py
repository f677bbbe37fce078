"""How often the 68% intervals of the default n(z) fit hold the generating population's values.

Each mock has its own shape, size and photo-z errors, and three groups cut on the photo-z. Every
other mock is weighted, and every third gives posteriors under a prior that is not the population.
"""

import argparse
from collections import defaultdict

import numpy as np

import unsmear
from unsmear.nz.mock import mock_survey

POPULATION = 1_000_000


def draw_population(shape, rng):
    luck, centre = rng.random(POPULATION), rng.uniform(0.5, 1.1)
    broad = rng.gamma(rng.uniform(2.5, 6), centre / 4, POPULATION)
    match shape:
        case "magnitude-limited":
            return mock_survey(POPULATION, references=0, seed=rng.integers(2**32)).true_z
        case "gamma":
            return broad
        case "narrow":
            return rng.normal(centre, rng.uniform(0.04, 0.1), POPULATION).clip(0)
        case "top hat":
            return centre * (0.5 + luck)
        case "bimodal":
            near = rng.normal(0.4, 0.07, POPULATION).clip(0)
            return np.where(luck < 0.4, near, rng.normal(centre + 0.5, 0.15, POPULATION))
        case "spike":
            return np.where(luck < 0.15, rng.normal(centre, 0.01, POPULATION), broad)


SHAPES = ("magnitude-limited", "gamma", "narrow", "top hat", "bimodal", "spike")


def one_mock(index, draws):
    """Its shape and size, whether each interval holds the truth, and the fit."""
    rng = np.random.default_rng(index)
    shape, size = SHAPES[index // 6 % len(SHAPES)], round(np.exp(rng.uniform(*np.log([200, 5e4]))))
    true_z = draw_population(shape, rng)
    error = rng.uniform(0.03, 0.12) * rng.uniform(0.5, 1.5, POPULATION)
    z = rng.normal(true_z, error)
    group = np.digitize(z, np.quantile(z, [1 / 3, 2 / 3]))
    weight = np.ones(POPULATION) if index % 2 else rng.uniform(0.5, 1.5, z.size) / (1 + z**2)

    seen = rng.integers(POPULATION, size=size)
    means, stds, options = z[seen], error[seen], {"pdfs": "likelihood"}
    if index % 3 == 0:
        nodes, centre, spread = np.linspace(0, 8, 1601), 1.0, 1.5
        prior = unsmear.Density(nodes, np.exp(-0.5 * ((nodes - centre) / spread) ** 2))
        variance = 1 / (stds**-2 + spread**-2)
        means, stds = variance * (means / stds**2 + centre / spread**2), np.sqrt(variance)
        options = {"pdfs": "posterior", "interim_prior": prior}
    weights = None if index % 2 else weight[seen]
    catalog = unsmear.Catalog.from_gaussians(
        means, stds, groups=group[seen], weights=weights, **options
    )
    fit = unsmear.infer_nz(catalog, draws=draws, seed=index)

    parts = [("whole", fit.result.whole, slice(None))]
    parts += [("groups", fit.groups[str(label)], group == label) for label in range(3)]
    scores = []
    for part, fitted, members in parts:
        mean = np.average(true_z[members], weights=weight[members])
        width = np.average((true_z[members] - mean) ** 2, weights=weight[members]) ** 0.5
        for name, found, truth in (("mean", fitted.mean_z, mean), ("width", fitted.width, width)):
            scores.append((f"{part}, {name}", found.low <= truth <= found.high))
    return shape, size, scores, fit


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mocks", type=int, default=216)
    parser.add_argument("--draws", type=int, default=1000)
    arguments = parser.parse_args()
    held, mocks, warned = defaultdict(lambda: defaultdict(list)), defaultdict(int), []
    for index in range(arguments.mocks):
        shape, size, scores, fit = one_mock(index, arguments.draws)
        for row in ("all", shape, "under 3,000 galaxies" if size < 3000 else "3,000 or more"):
            mocks[row] += 1
            for column, holds in scores:
                held[row][column].append(holds)
        warned += [f"mock {index} ({shape}, {size:,}): {warning}" for warning in fit.warnings]

    columns = sorted(held["all"], key=lambda column: ("width" in column, "groups" in column))
    print("| mocks | count |", " | ".join(columns), "|\n" + "|---" * (len(columns) + 2) + "|")
    for row in ("all", *SHAPES, "under 3,000 galaxies", "3,000 or more"):
        if mocks[row]:
            shares = (f"{np.mean(held[row][column]):.0%}" for column in columns)
            print(f"| {row} | {mocks[row]} |", " | ".join(shares), "|")
    print(f"\n{len(warned)} warnings", *warned, sep="\n")


if __name__ == "__main__":
    main()
