"""Results as people read them."""

import lazy_loader

# For `unsmear.figures`. Printing a table must not wait for matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["figures"])
