"""Summarizer stages for RAIL, to stand in for `NaiveStackSummarizer` and its masked form."""

from typing import Any, ClassVar

import numpy as np

from unsmear.base.errors import InputError
from unsmear.formats.catalogs import read_catalog
from unsmear.formats.exports.cosmology import spread_draws
from unsmear.nz.calibration import Calibration
from unsmear.results.nz import NzResult, infer_nz

try:
    import qp
    from ceci.config import StageParameter
    from rail.core.common_params import TOMOGRAPHY_ALL, TOMOGRAPHY_NONE
    from rail.estimation.algos.naive_stack import NaiveStackMaskedSummarizer, NaiveStackSummarizer
except ImportError as error:
    raise ImportError("The RAIL stages need pz-rail-base: pip install pz-rail-base") from error

_CHAINS, _FEWEST_DRAWS = 4, 500
_OPTIONS = {
    "pdfs": 'What the PDFs are: "posterior" or "likelihood".',
    "interim_prior": "A file of the training redshifts, or of the prior's density.",
    "interim_prior_column": "The column of that file to use.",
    "calibration": "A qp file of the PDFs of galaxies of known redshift.",
    "calibration_join": "A second file that holds their true redshifts.",
    "calibration_true_z": "The column of their true redshifts.",
}
_PARAMETERS = {name: StageParameter(str, "", msg=meaning) for name, meaning in _OPTIONS.items()}


class UnsmearSummarizer(NaiveStackSummarizer):  # type: ignore[misc]
    """Infer n(z) from per-galaxy PDFs: `output` holds posterior draws, `single_NZ` their mean.

    After a run, `fit` is the whole result, for `fit.report(path)` or `fit.save(path)`.
    """

    name = "UnsmearSummarizer"
    interactive_function = "unsmear_summarizer"
    parallel = False  # One process fits the whole catalog, on all of its cores.
    config_options: ClassVar[Any] = NaiveStackSummarizer.config_options | _PARAMETERS
    fit: NzResult

    def run(self) -> None:
        labels, wanted = self._tomography()
        self.fit = self._infer(labels)
        for warning in self.fit.warnings:
            self.log.warning(warning)
        if labels is None:
            parts = [self.fit.result.whole]
        elif missing := [k for k in wanted if str(k) not in self.fit.groups]:
            raise InputError(f"No usable galaxy lies in tomographic bin {missing[0]}.")
        else:
            parts = [self.fit.groups[str(k)] for k in wanted]
        number = self.config.n_samples
        self._add_ensemble(
            "output",
            np.concatenate([spread_draws(part, number) for part in parts]),
            bin_idx=np.repeat(wanted, number),
            i_realization=np.tile(np.arange(number), len(parts)),
        )
        self._add_ensemble(
            "single_NZ",
            np.array([part.mean for part in parts]),
            bin_idx=np.array(wanted),
            n_objects=np.array([part.galaxies for part in parts]),
        )

    def _tomography(self) -> tuple[Any, list[int]]:
        """Each galaxy's bin, if there are bins, and those to write."""
        return None, [TOMOGRAPHY_ALL]

    def _infer(self, labels: Any) -> NzResult:
        config = self.config
        stated = {name: config[name] or None for name in _OPTIONS}
        meaning = {name: stated[name] for name in ("pdfs", "interim_prior", "interim_prior_column")}
        calibration = None
        if path := stated["calibration"]:
            join, true_z = stated["calibration_join"], stated["calibration_true_z"]
            calibration = Calibration(read_catalog(path, join=join, true_z=true_z, **meaning))
        return infer_nz(
            read_catalog(self.get_data("input"), groups=labels, **meaning),
            edges=np.linspace(config.zmin, config.zmax, config.nzbins + 1),
            calibration=calibration,
            chains=_CHAINS,
            draws=max(-(-config.n_samples // _CHAINS), _FEWEST_DRAWS),
            seed=config.seed,
        )

    def _add_ensemble(self, tag: str, fractions: Any, **ancil: Any) -> None:
        edges = self.fit.edges
        self.add_data(tag, qp.hist.create_ensemble(edges, fractions / np.diff(edges), ancil=ancil))


class UnsmearMaskedSummarizer(UnsmearSummarizer, NaiveStackMaskedSummarizer):  # type: ignore[misc]
    """The same for tomographic bins, which must be cuts on the photo-z. Their draws are joint.

    The whole catalog is fitted, since a bin by itself is not a fair sample of anything.
    """

    name = "UnsmearMaskedSummarizer"
    interactive_function = "unsmear_masked_summarizer"
    config_options: ClassVar[Any] = NaiveStackMaskedSummarizer.config_options | _PARAMETERS

    def _tomography(self) -> tuple[Any, list[int]]:
        first = self.config.selected_bin
        if first == TOMOGRAPHY_NONE or self.config.tomography_bins in ("none", None):
            return None, [first]
        table = self.get_data("tomography_bins")
        bins = np.ravel(table["class_id"] - 1 if "class_id" in table else table["tomo_bin_index"])
        if first == TOMOGRAPHY_ALL:
            return np.where(bins >= 0, TOMOGRAPHY_ALL, TOMOGRAPHY_NONE), [first]
        return bins, list(range(first, first + self.config.n_tomo_bins))
