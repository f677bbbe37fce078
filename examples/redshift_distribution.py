"""What is a survey's n(z)? The whole analysis, with docs/tutorial-redshifts.md as its commentary.

Usage: python examples/redshift_distribution.py [FOLDER FOR THE FIGURES]
"""

import sys
from pathlib import Path

import numpy as np

import unsmear
from unsmear import figures
from unsmear.report.nz_comparison import print_nz_comparison

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "figures")
folder.mkdir(parents=True, exist_ok=True)

# 1. A survey of 20,000 galaxies. With exact redshifts, we could just count them.
survey = unsmear.mock_survey(20_000, references=1_000, seed=1)
edges = np.linspace(-1, 7, 81)
figures.redshift_sample(survey.true_z, edges=edges, width=0.05).savefig(folder / "exact.png")

# 2. Each has only a PDF. The PDFs are honest, and yet their stack is too broad.
catalog = survey.catalog()
stack = unsmear.infer_nz(catalog, edges=edges, method="stack", seed=1)
figures.gallery(stack).savefig(folder / "pdfs.png")
figures.pit(stack).savefig(folder / "pit.png")
figures.nz(stack).savefig(folder / "stack.png")

# 3. Ask instead which populations would give these PDFs. Exact redshifts of others can help.
fit = unsmear.infer_nz(catalog, edges=edges, seed=1)
figures.nz(fit).savefig(folder / "posterior.png")
helped = unsmear.infer_nz(
    catalog, edges=edges, prior=unsmear.Dirichlet(1), reference=survey.reference, seed=1
)


# 4. Any function can be the prior. This one expects neighbouring bins to be alike.
def alike(fractions):
    steps = np.diff(np.sqrt(fractions))
    return -0.5 * (steps @ steps) / 0.02**2


prior = unsmear.LogPrior(alike)
own = unsmear.infer_nz(catalog, edges=edges, prior=prior, chains=2, draws=500, seed=1)
print(f"Under our own prior, the log posterior scatters by {own.log_posterior.std():.1f}.")

# 5. All methods, against the population that the galaxies were drawn from.
others = {"Dirichlet(1) + reference": helped, "our own prior": own}
comparison = unsmear.compare_nz(fit, truth=survey.population, others=others)
print_nz_comparison(comparison)
figures.methods(comparison).savefig(folder / "methods.png")
figures.range_counts(comparison, first=(0.4, 0.6), second=(0.6, 0.8)).savefig(
    folder / "two_ranges.png"
)

# 6. The population is in turn a prior for each of its galaxies.
before, after = survey.z - survey.true_z, fit.galaxies().mean - survey.true_z
print(f"A galaxy's error falls from {before.std():.4f} to {after.std():.4f}.")
figures.shrinkage(fit).savefig(folder / "shrinkage.png")
