"""`count_lines_in_each`: many spectra in, one result out, and a record from which to resume."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

from unsmear.base.cluster import Scheduler
from unsmear.base.errors import InputError
from unsmear.base.progress import progress_bar
from unsmear.base.seeds import chosen_seed
from unsmear.batch.dispatch import fit_each
from unsmear.batch.outcome import InMemory, Outcome, Source
from unsmear.batch.tables import Columns, text_column
from unsmear.formats.batch.folder import open_folder
from unsmear.formats.files import FileName
from unsmear.formats.results.provenance import checksum, plain
from unsmear.formats.spectra.many import Spectra
from unsmear.lines.model import LineModel
from unsmear.lines.priors import as_numbers
from unsmear.lines.settings import check_whole
from unsmear.lines.spectrum import Spectrum
from unsmear.lines.warm_up import FEW_DRAWS
from unsmear.results.batch_result import BatchResult


def count_lines_in_each(
    spectra: Spectra | Mapping[Any, Spectrum] | Iterable[Spectrum],
    model: LineModel | None = None,
    *,
    count: int | None = None,
    max_lines: int | None = None,
    precision: float | None = None,
    upper_limits: Sequence[float] = (),
    robustness: bool = False,
    runs: int = 4,
    draws: int = FEW_DRAWS,
    seed: int | None = None,
    threads: int | None = None,
    scheduler: Scheduler | None = None,
    out: FileName | None = None,
) -> BatchResult:
    """Count the lines in many spectra, each on its own, and gather the answers in two tables.

    A spectrum that is blank, unreadable or fails is recorded, and the rest go on. The other
    keywords are those of `count_lines`.

    Args:
        spectra: What `read_spectra` returns, a list of spectra, or spectra by name.
        model: What is known of them all. Priors that it leaves out are scaled to each spectrum.
        seed: Each spectrum's seed comes from this and its own values, never from its place.
        threads: How many cores of this machine to use; all by default.
        scheduler: The address of a Dask scheduler, or a client, whose workers do the fits.
        out: A folder for the tables and maps. A run that was stopped resumes from it.
    """
    inputs = spectra if isinstance(spectra, Spectra) else _Held(spectra)
    model = model or LineModel()
    options: dict[str, Any] = {
        "count": count,
        "max_lines": max_lines,
        "precision": precision,
        "upper_limits": as_numbers("upper_limits", upper_limits).ravel().tolist(),
        "robustness": robustness,
        "runs": runs,
        "draws": draws,
    }
    folder = None if out is None else Path(out).expanduser()
    journal = open_folder(folder, inputs.paths) if folder else None
    if seed is None and journal and journal.run:
        seed = journal.run["settings"]["seed"]
    seed = chosen_seed(seed)
    check_whole("seed", seed, 0, 2**63 - 1)

    settings = _settings(model, {**options, **inputs.settings, "seed": seed})
    done = journal.resume({"settings": settings, "inputs": inputs.checksums}) if journal else {}
    keys = [key for key, _ in inputs.sources()]
    if done:
        logging.getLogger("unsmear").warning(f"Resuming: {len(done):,} of {len(keys):,} are done.")

    tasks = ((key, source) for key, source in inputs.sources() if key not in done)
    finished = fit_each(tasks, len(keys) - len(done), model, seed, options, threads, scheduler)
    with closing(finished), progress_bar(f"Counting lines in {len(keys):,} spectra") as report:
        for key, outcome in finished:
            done[key] = outcome
            if journal:
                journal.add(key, outcome)
            report(len(done) / len(keys))

    result = BatchResult(inputs.labels(), [done[key] for key in keys], int(seed), inputs.grid)
    _check_any_fitted(result.labels, result.outcomes)
    if folder:
        result.write(folder)
    return result


def _settings(model: LineModel, options: Mapping[str, Any]) -> dict[str, Any]:
    """All that a result depends on, apart from the data."""
    stated = {one.name: getattr(model, one.name) for one in fields(model)}
    return {"unsmear's version": version("unsmear"), **plain(stated | dict(options))}


def _check_any_fitted(labels: Columns, outcomes: Sequence[Outcome]) -> None:
    """Otherwise the fault is most likely in an option."""
    if all(one.status != "fitted" for one in outcomes):
        k = next((k for k, one in enumerate(outcomes) if one.status != "blank"), 0)
        first = f"{labels['spectrum'][k]} is {outcomes[k].status}".replace("is failed", "failed")
        raise InputError(f"No spectrum could be fitted. {first}: {outcomes[k].error}")


class _Held:
    """Spectra in memory, made to look like `Spectra`."""

    paths: Sequence[Path] = ()
    settings: Mapping[str, Any] = {}
    grid = None

    def __init__(self, spectra: Mapping[Any, Spectrum] | Iterable[Spectrum]) -> None:
        wanted = "Give what read_spectra returns, or a list or dict of Spectrum"
        if not isinstance(spectra, Iterable):
            raise InputError(f"{wanted}. For one spectrum, call count_lines.")
        named = list(spectra.items() if isinstance(spectra, Mapping) else enumerate(spectra))
        self.spectra = {str(name): one for name, one in named}
        if not named or not all(isinstance(one, Spectrum) for _, one in named):
            raise InputError(f"{wanted}, with one or more.")
        if len(self.spectra) < len(named):
            raise InputError("The spectra's names must differ as text.")

    @property
    def checksums(self) -> dict[str, str]:
        return {
            name: f"{checksum(one)} {one.x_unit} {one.y_unit} {one.transmittance}"
            for name, one in self.spectra.items()
        }

    def sources(self) -> Iterator[tuple[str, Source]]:
        return ((name, InMemory(one)) for name, one in self.spectra.items())

    def labels(self) -> Columns:
        return {"spectrum": text_column(list(self.spectra))}
