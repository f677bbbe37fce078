"""Every method's n(z) for one catalog, side by side, and scored where the truth is known."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from unsmear.base.arrays import Floats
from unsmear.base.cluster import Scheduler
from unsmear.base.errors import InputError
from unsmear.base.machines import machines_for
from unsmear.nz.chains import Sampling
from unsmear.nz.density import Density
from unsmear.nz.distribution import INSIDE, Distribution
from unsmear.nz.extras import Extras
from unsmear.nz.faults import is_known_redshift
from unsmear.nz.fit import NzFit
from unsmear.nz.forms import Piecewise
from unsmear.nz.hierarchy import fit_hierarchy
from unsmear.nz.priors import MOST_DIRICHLET_BINS, Dirichlet, Smooth
from unsmear.nz.quick import maximum_likelihood, stack_errors
from unsmear.nz.sample import Sample
from unsmear.nz.validate import ascending, numbers


@dataclass(frozen=True)
class Score:
    """`distance` is the total variation from the truth: the share of galaxies in the wrong bin.

    The offsets are the method's value less the true one. `within_68` and `within_95` are the shares
    of galaxies in bins whose true fraction lies in those intervals. They are None without error
    bars, or against a sample of redshifts: the bars describe the population, and a sample scatters.
    """

    distance: float
    mean_z_offset: float
    width_offset: float
    within_68: float | None
    within_95: float | None

    @classmethod
    def of(cls, method: Distribution, truth: Distribution, exact: bool) -> Self:
        def within(level: float) -> float | None:
            if not (exact and method.has_errors):
                return None
            low, high = np.quantile(method.draws, [0.5 - level / 2, 0.5 + level / 2], axis=(0, 1))
            return float(truth.mean @ ((low <= truth.mean) & (truth.mean <= high)))

        return cls(
            distance=float(np.abs(method.mean - truth.mean).sum() / 2),
            mean_z_offset=method.mean_z.value - truth.mean_z.value,
            width_offset=method.width.value - truth.width.value,
            within_68=within(0.6827),
            within_95=within(0.95),
        )


@dataclass(frozen=True, repr=False)
class NzComparison:
    """Each method's distribution of the whole sample, by name, and the `truth` if it is known."""

    edges: Floats
    methods: dict[str, Distribution]
    truth: Distribution | None
    truth_is_exact: bool
    notes: list[str]
    warnings: list[str]

    def __repr__(self) -> str:
        return f"<NzComparison of {'; '.join(self.methods)}>"

    @property
    def scores(self) -> dict[str, Score]:
        """Empty without a truth."""
        if self.truth is None:
            return {}
        return {
            name: Score.of(method, self.truth, self.truth_is_exact)
            for name, method in self.methods.items()
        }

    def counts(self, method: Distribution, between: tuple[float, float]) -> Floats:
        """The number of galaxies in a range of redshift, in each draw. Cut bins count in part."""
        ends = ascending(between, "A range of redshift")
        shares = np.diff(self.edges.clip(ends[0], ends[-1])) / np.diff(self.edges)
        if not shares.any():
            raise InputError(
                f"The range {ends[0]:g} to {ends[-1]:g} lies outside the edges, "
                f"{self.edges[0]:g} to {self.edges[-1]:g}."
            )
        whole = next(iter(self.methods.values()))
        return np.ravel(method.draws @ shares) * whole.galaxies * (1 - method.outside.value)

    def summary(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        scores = self.scores
        return {
            "edges": self.edges.tolist(),
            "methods": {
                name: method.summary() | {"score": asdict(scores[name]) if scores else None}
                for name, method in self.methods.items()
            },
            "truth": self.truth.values() if self.truth else None,
            "notes": self.notes,
            "warnings": self.warnings,
        }


def compare_nz(
    fit: NzFit,
    *,
    truth: Density | ArrayLike | None = None,
    others: Mapping[str, NzFit] | None = None,
    threads: int | None = None,
    scheduler: Scheduler | None = None,
) -> NzComparison:
    """Set a fit beside the other methods, which get its catalog, bins, other data and seed.

    They are the stack with three kinds of error bar, the maximum of the likelihood, and the
    posteriors under `Dirichlet(1)` and `Smooth()`.

    Parameters
    ----------
    truth
        The population's true n(z), or a sample of true redshifts; by default the catalog's.
    others
        Further fits on the same edges, by the names to show them under.
    """
    if not isinstance(fit, NzFit):
        raise InputError("compare_nz needs a result of infer_nz; a saved one holds no PDFs.")
    for name, other in (others or {}).items():
        if other.edges.shape != fit.edges.shape or not np.allclose(other.edges, fit.edges):
            raise InputError(f"The fit {name!r} has other edges. Give every fit the same ones.")
    rng = np.random.default_rng(fit.seed)
    with machines_for(threads, scheduler) as machines:
        sample = fit.sample.on(machines)
        known, notes = _truth(sample, truth)
        methods = {f"stack, {name}": one for name, one in stack_errors(sample, rng).items()}
        fits: dict[str, NzFit] = {}
        if fit.run is None and not sample.catalog.gives_likelihoods:
            notes.append("Only stacks are compared: the rest need --pdfs, and any interim prior.")
        else:
            priors: list[Dirichlet | Smooth] = [Smooth()]
            if fit.edges.size - 1 <= MOST_DIRICHLET_BINS:
                methods["maximum likelihood"] = maximum_likelihood(sample, fit.calibration)
                priors.insert(0, Dirichlet())
            else:
                notes.append("There are too many bins for maximum likelihood or a Dirichlet prior.")
            own = {fit.run.prior.name: fit} if fit.run else {}
            fits = {p.name: _refit(fit, sample, p, rng) for p in priors if p.name not in own} | own

    if taken := [name for name in others or {} if name in fits or name in methods]:
        raise InputError(f"A method is already named {taken[0]!r}. Give your fit another name.")
    fits |= others or {}
    warnings = [
        f"{name}: {warning}"
        for name, one in fits.items()
        for warning in one.warnings
        if warning not in fit.warnings
    ]
    methods |= {name: one.result.whole for name, one in fits.items()}
    return NzComparison(fit.edges, methods, known, isinstance(truth, Density), notes, warnings)


def _refit(
    fit: NzFit, sample: Sample, prior: Smooth | Dirichlet, rng: np.random.Generator
) -> NzFit:
    chains, draws, _ = fit.draws.shape
    extras = fit.run.extras if fit.run else Extras.of(None, 1.0, None)
    sampling = Sampling(rng.spawn(chains), draws)
    return fit_hierarchy(sample, fit.seed, prior, extras, fit.calibration, sampling, rng)


def _truth(
    sample: Sample, truth: Density | ArrayLike | None
) -> tuple[Distribution | None, list[str]]:
    """The truth, and what must be said about it."""
    stack, galaxies = sample.stack, sample.galaxies
    if isinstance(truth, Density):
        if len(truth.values) > 1:
            raise InputError("truth must be one curve: Density(z, values).")
        masses = Piecewise(truth.values, truth.z[None]).masses(stack.cells)[0]
        total, notes = 1.0, []
    else:
        if truth is not None:
            z = numbers(truth, "truth").ravel()
            total = galaxies = int(is_known_redshift(z).sum())
            masses = np.histogram(z[is_known_redshift(z)], stack.cells)[0].astype(np.float64)
        elif "true_z" in sample.catalog.columns:
            masses, total = stack.truth[:, :-1].sum(axis=0), stack.truth.sum()
            galaxies = sample.census.known_galaxies
        else:
            return None, ["Nothing is scored without a truth (--truth or --true-z)."]
        notes = [
            f"The truth is a histogram of {galaxies:,} redshifts, so the scores include its "
            "counting noise, and error bars are not scored."
        ]
    tally = stack.tally(np.append(masses, total - masses.sum()))
    if tally[INSIDE] <= 0:
        return None, ["Nothing is scored: none of the truth lies within the edges."]
    return Distribution.from_tallies(tally[None, None], galaxies), notes
