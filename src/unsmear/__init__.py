"""Bayesian deconvolution: redshift distributions and spectral line counts."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unsmear.base.errors import InputError as InputError
    from unsmear.lines.spectrum import Spectrum as Spectrum

# Imported on first use, so that `unsmear --help` does not wait for NumPy and Numba.
_HOMES = {
    "InputError": "base.errors",
    "Spectrum": "lines.spectrum",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'unsmear' has no attribute {name!r}")
    return getattr(import_module(f"unsmear.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
