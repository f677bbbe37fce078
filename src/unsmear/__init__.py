"""Bayesian deconvolution: redshift distributions and spectral line counts."""

import lazy_loader

# __init__.pyi lists the names. Each is imported on first use, so `unsmear --help` needs no Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
