"""How many lines are there? The whole analysis, with docs/tutorial-lines.md as its commentary.

Usage: python examples/how_many_lines.py [FOLDER FOR THE FIGURES]
"""

import sys
from dataclasses import replace
from pathlib import Path

import unsmear
from unsmear import figures
from unsmear.report.evidence import print_comparison
from unsmear.report.lines import print_lines

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "figures")
folder.mkdir(parents=True, exist_ok=True)

# 1. Two lines of known width on a constant, in known noise. `mock_spectrum` makes others.
spectrum, model = unsmear.textbook_problem(2)

# 2. Suppose that we knew the count. Unless lines are put in order, each mode has a mirror image.
pair = unsmear.count_lines(spectrum, model, count=2, draws=5000, seed=1)
for number, line in enumerate(pair.lines, start=1):
    for name, q in (("position", line.position), ("area", line.area)):
        print(f"{name} {number}: {q.value:.3f}, and {q.low:.3f} to {q.high:.3f} with 68%")
figures.spectrum(pair).savefig(folder / "fit.png")
figures.corner(pair, ordered=False).savefig(folder / "corner_as_sampled.png")
figures.corner(pair).savefig(folder / "corner_ordered.png")

# 3. We do not know it. Find the evidence for each count in four ways.
comparison = unsmear.compare_evidence(spectrum, model, max_lines=4, seed=1)
print_comparison(comparison)
figures.tempering(comparison).savefig(folder / "mean_log_likelihood.png")

# 4. Evidences become probabilities, and those an answer.
fit = unsmear.count_lines(spectrum, model, max_lines=4, precision=0.02, seed=1)
print_lines(fit)
figures.counts(fit).savefig(folder / "counts.png")

# 5. Three lines, two of which coincide. Only the bound on a line's area tells them apart.
spectrum, model = unsmear.textbook_problem(3)
for largest in (1, 3):
    fit = unsmear.count_lines(spectrum, replace(model, area=(0, largest)), max_lines=4, seed=1)
    print(f"With areas up to {largest}, {fit.count} lines are required.", *fit.warnings)
