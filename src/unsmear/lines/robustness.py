"""Whether the count survives other priors, another shape and another baseline."""

from dataclasses import dataclass, replace
from typing import Any

from unsmear.lines.answers import required_count
from unsmear.lines.model import LineModel
from unsmear.lines.priors import LogUniform, Prior, bounds
from unsmear.lines.sections import sample_sections
from unsmear.lines.settings import Settings
from unsmear.lines.windows import Window

_FACTOR = 3.0


@dataclass(frozen=True)
class Variant:
    """A change of the model, and the count that it requires."""

    change: str
    count: int


def try_variants(windows: list[Window], settings: Settings) -> list[Variant]:
    variants = []
    for change in _changes(windows[0].model):
        others = [Window(at, replace(model, **_changes(model)[change])) for at, model in windows]
        _, counts = sample_sections(others, settings.for_probabilities())
        variants.append(Variant(change, required_count(counts)))
    return variants


def _changes(model: LineModel) -> dict[str, dict[str, Any]]:
    assert model.size is not None and model.fwhm is not None
    measure, size = model.size
    shape = "voigt" if model.shape == "auto" else "auto"
    baseline = "cubic" if model.baseline == "smooth" else "smooth"
    return {
        f"priors three times {name}": {
            measure: _stretched(size, factor),
            "fwhm": _stretched(model.fwhm, factor),
        }
        for name, factor in (("wider", _FACTOR), ("narrower", 1 / _FACTOR))
    } | {f"shape {shape}": {"shape": shape}, f"baseline {baseline}": {"baseline": baseline}}


def _stretched(prior: Prior, factor: float) -> Prior:
    """A uniform range stretches from its lower end, and a log-uniform one at both ends."""
    low, high = bounds(prior)
    if isinstance(prior, LogUniform):
        each = max(factor**0.5, (low / high) ** 0.4)
        return LogUniform(low / each, high * each)
    return (low, low + factor * (high - low)) if low < high else prior
